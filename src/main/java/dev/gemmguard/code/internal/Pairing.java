package dev.gemmguard.code.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.internal.values.Contents;
import dev.gemmguard.code.internal.values.Lambda;
import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Which of the kernel's results is held to which of the plain code's. A variable that both captured is compared wherever either
 * changed it. Arrays that only one of them captured are paired in order.
 */
public final class Pairing {
    /** One lambda's run. */
    public record Side(CodeRuns runs, Outputs before, Outputs after) {
        public static Side of(CodeRuns runs) {
            return new Side(runs, runs.before(), runs.asItIs());
        }

        /** For code that is compared with other code. */
        public static Side leavingNoTrace(CodeRuns runs) {
            return new Side(runs, runs.before(), runs.leavingNoTrace());
        }

        private Lambda.Variable variable(int place) {
            return runs.variables.get(place);
        }

        private BitSet changed(int variable) {
            return ResultPlaces.changedParts(before, after, variable);
        }

        private Optional<Integer> placeOf(Lambda.Variable other) {
            return places().filter(place -> variable(place).value() == other.value())
                    .findFirst();
        }

        /** A variable that holds the same object as an earlier one is left out. */
        private Stream<Integer> places() {
            return IntStream.range(0, runs.variables.size())
                    .filter(place -> IntStream.range(0, place)
                            .noneMatch(earlier ->
                                    variable(earlier).value() == variable(place).value()))
                    .boxed();
        }

        /** Those that it has changed, and that the other side did not capture. */
        private List<Integer> own(Side other) {
            return places().filter(place -> other.placeOf(variable(place)).isEmpty()
                            && !changed(place).isEmpty())
                    .toList();
        }

        private boolean isArrayOrList(int place) {
            return variable(place).value().getClass().isArray()
                    || variable(place).value() instanceof List;
        }

        private String names(List<Integer> places) {
            return places.isEmpty()
                    ? "none"
                    : places.stream().map(place -> variable(place).name()).collect(Collectors.joining(", "));
        }
    }

    /** What is wrong with the kernel's results, whatever their values are. */
    public final List<String> faults = new ArrayList<>();

    /** The objects whose changes were not judged. */
    public final List<String> notes = new ArrayList<>();

    private final Side kernel;
    private final Side plain;
    private final List<ResultPlaces.Place> ofKernel = new ArrayList<>();
    private final List<ResultPlaces.Place> ofPlain = new ArrayList<>();

    public Pairing(Side kernel, Side plain) {
        this.kernel = kernel;
        this.plain = plain;
        pairReturned();
        plain.places()
                .forEach(place -> kernel.placeOf(plain.variable(place)).ifPresent(own -> pairVariables(own, place)));
        pairOwnArrays();
        pairOwnObjects();
        if (ofPlain.isEmpty() && faults.isEmpty()) {
            throw new GemmGuardException(
                    "neither lambda returns a number or writes into an array that it captured, so there is nothing to check");
        }
    }

    public ResultPlaces ofKernel() {
        return new ResultPlaces(ofKernel);
    }

    public ResultPlaces ofPlain() {
        return new ResultPlaces(ofPlain);
    }

    private void pairReturned() {
        if (agree("returns", kernel.after().returned(), plain.after().returned())) {
            ofKernel.addAll(ResultPlaces.returned(kernel.after()));
            ofPlain.addAll(ResultPlaces.returned(plain.after()));
        }
    }

    private boolean agree(String how, Contents own, Contents wanted) {
        if (!own.hasShapeOf(wanted)) {
            String other = own.shape().equals(wanted.shape()) ? "as many in rows of other lengths" : wanted.shape();
            faults.add("the kernel " + how + " " + own.shape() + ", where the plain code has " + other);
            return false;
        }
        int first = Arrays.mismatch(own.words().toArray(), wanted.words().toArray());
        if (first >= 0) {
            faults.add(
                    "the kernel " + how + " " + word(own, first) + ", where the plain code has " + word(wanted, first));
        }
        return first < 0;
    }

    private static String word(Contents contents, int at) {
        return at < contents.words().size() ? Text.quote(contents.words().get(at)) : "nothing more";
    }

    private void pairVariables(int own, int wanted) {
        BitSet changed = kernel.changed(own);
        changed.or(plain.changed(wanted));
        boolean hasOtherWords = !kernel.after()
                .variable(own)
                .words()
                .equals(plain.after().variable(wanted).words());
        if ((changed.isEmpty() && !hasOtherWords)
                || !agree(
                        "leaves in " + kernel.variable(own).name(),
                        kernel.after().variable(own),
                        plain.after().variable(wanted))) {
            return;
        }
        if (plain.changed(wanted).isEmpty()
                && kernel.variable(own).value() == plain.variable(wanted).value()) {
            faults.add("the kernel changed " + kernel.variable(own).name()
                    + ", which the plain code leaves alone. If it needs that as working space, pass it a clone");
            return;
        }
        changed.stream().forEach(part -> {
            ofKernel.add(new ResultPlaces.Place(own, part));
            ofPlain.add(new ResultPlaces.Place(wanted, part));
        });
    }

    private void pairOwnArrays() {
        List<Integer> own =
                kernel.own(plain).stream().filter(kernel::isArrayOrList).toList();
        List<Integer> wanted =
                plain.own(kernel).stream().filter(plain::isArrayOrList).toList();
        if (own.size() != wanted.size()) {
            faults.add("of the arrays that only one of them captured, the kernel writes into " + kernel.names(own)
                    + ", and the plain code into " + plain.names(wanted)
                    + (own.isEmpty() ? "" : ". If one is only working space, pass a clone of it"));
            return;
        }
        IntStream.range(0, own.size()).forEach(at -> pairVariables(own.get(at), wanted.get(at)));
    }

    /** Objects of one class, such as two matrices, are results. Any other is its own side's state. */
    private void pairOwnObjects() {
        List<Integer> unpaired = new ArrayList<>(kernel.own(plain));
        unpaired.removeIf(kernel::isArrayOrList);
        List<String> unjudged = new ArrayList<>();
        for (int wanted : plain.own(kernel)) {
            Optional<Integer> own = unpaired.stream()
                    .filter(place -> kernel.variable(place).value().getClass()
                            == plain.variable(wanted).value().getClass())
                    .findFirst();
            if (own.isPresent()) {
                unpaired.remove(own.get());
                pairVariables(own.get(), wanted);
            } else if (!plain.isArrayOrList(wanted)) {
                unjudged.add(plain.variable(wanted).name());
            }
        }
        unpaired.forEach(place -> unjudged.add(kernel.variable(place).name()));
        unjudged.forEach(name ->
                notes.add("the changes to " + name + " are not judged, because the other side has no such object"));
    }
}
