package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Miscast;
import dev.gemmguard.accuracy.internal.model.OwnCauses;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.decoder.Departure;
import dev.gemmguard.formula.internal.decoder.PortFault;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.formula.BoundDecoder;
import dev.gemmguard.precision.internal.Decoding;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.DoubleFunction;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What may have gone wrong in a port of a language model. Each suspect is one run of the whole result, which holds one weight
 * at a time, so they serve models of any size.
 */
final class PortSuspects {
    /** No fault is named for less than this share of the squared error. */
    private static final double LEAST_SHARE = 0.2;

    /** Earlier roundings tip later ones, so only a part of a coarser mode's errors can be predicted. */
    private static final double SHARE_OF_MODE = 0.25;

    /** The sample prefers large errors, so honest noise may make this many times its usual share of them. */
    private static final double NOISE_IN_SAMPLE = 1.5;

    /** How often a right result may follow a suspect by chance. */
    private static final double CHANCE = 1e-8;

    /** A rounder number is named if it leaves at most this many times the squared error. */
    private static final double AS_GOOD = 1.01;

    /** What engines keep narrow without saying so. Each is added to the declared mode, if it can be. */
    private static final List<Decoding> UNDECLARED = Stream.of(
                    "cache=fp16", "cache=bf16", "a=ggml+cache=fp16", "a=ggml", "a=ggml+cache=q8_0")
            .map(keys -> Recipe.parse("fp32+" + keys).decoding())
            .toList();

    private static final List<String> NARROW_PRESETS = List.of("tf32", "bf16", "bf16-out16", "fp16-out16");

    private final Evaluation evaluation;
    private final BoundDecoder decoder;
    private final int result;
    private final Witnesses witnesses;
    private final double leastShare;
    private final double byChance;
    private final Map<Hypothesis, Double> explained = new LinkedHashMap<>();

    PortSuspects(Evaluation evaluation, int result, Witnesses witnesses) {
        this.evaluation = evaluation;
        this.result = result;
        this.witnesses = witnesses;
        decoder = evaluation.layer.decoder().orElseThrow();
        Scales scales = evaluation.results.get(result);
        double ofNoise = IntStream.range(0, witnesses.indices.length)
                .mapToDouble(slot -> Math.pow(scales.deviations[witnesses.indices[slot]] * witnesses.weight(slot), 2))
                .filter(Double::isFinite)
                .sum();
        double beyondNoise = 1 - NOISE_IN_SAMPLE * ofNoise / witnesses.squaredErrors();
        byChance = Suspects.shareByChance(scales.independent, CHANCE);
        leastShare = Math.max(Math.max(LEAST_SHARE, byChance), Hypothesis.REPRODUCED * beyondNoise);
    }

    /** These suspects, and then a formula's usual ones. Each round is left out once an earlier one has explained the errors. */
    OwnCauses before(Supplier<OwnCauses> ofSteps) {
        Supplier<Stream<Hypothesis>> ofModes = () -> best().isPresent() ? Stream.empty() : coarserModes().stream();
        Supplier<Stream<Hypothesis>> others = () -> explained.entrySet().stream()
                        .anyMatch(each -> each.getValue() >= each.getKey().leastShare())
                ? Stream.empty()
                : ofSteps.get().likely().stream().flatMap(Supplier::get);
        // A huge epsilon gives zeros too, and is not their cause.
        boolean isBlank = DoubleStream.of(witnesses.results).allMatch(value -> value == 0);
        return isBlank ? OwnCauses.NONE : new OwnCauses(List.of(() -> faults().stream(), ofModes), others);
    }

    /** The suspect that explains most, if it explains enough. */
    Optional<Hypothesis> best() {
        return explained.entrySet().stream()
                .filter(each -> each.getValue() >= leastShare)
                .max(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey);
    }

    /** Faults of the mathematics, and of the codes. */
    List<Hypothesis> faults() {
        List<Hypothesis> all = new ArrayList<>();
        decoder.possibleFaults().forEach((fault, numbers) -> {
            if (numbers.isEmpty()) {
                all.add(fault(fault.what, "", fault.advice, predict(fault, Double.NaN)));
            }
        });
        all.addAll(miscasts());
        // A number has a value that imitates some other faults, so those come first.
        boolean isExplained =
                explained.values().stream().anyMatch(share -> share >= Math.max(leastShare, Hypothesis.REPRODUCED));
        decoder.possibleFaults().forEach((fault, numbers) -> {
            if (!numbers.isEmpty() && !isExplained) {
                fitted(fault, numbers).ifPresent(all::add);
            }
        });
        return all;
    }

    private Hypothesis fault(String what, String particulars, String advice, double[] predicted) {
        return noted(
                Hypothesis.fault(what, particulars, advice, () -> predicted).at(Optional.empty(), leastShare));
    }

    private Hypothesis noted(Hypothesis hypothesis) {
        explained.put(hypothesis, 1 - witnesses.left(hypothesis.results().get()) / witnesses.squaredErrors());
        return hypothesis;
    }

    private double[] predict(Node root) {
        return evaluation.exact(root).pick(witnesses.indices).asDoubles();
    }

    private double[] predict(PortFault fault, double value) {
        return predict(decoder.with(Departure.of(fault, value), result));
    }

    /** The search starts from the usual wrong number that fits best, or else from near the declared one. */
    private Optional<Hypothesis> fitted(PortFault fault, List<Double> numbers) {
        double declared = numbers.get(0);
        Map<Double, double[]> known = new HashMap<>();
        DoubleFunction<double[]> predict = value -> known.computeIfAbsent(value, unused -> predict(fault, value));
        double guess = Stream.concat(
                        Stream.of(ConstantFit.firstGuess(declared)),
                        numbers.stream().filter(each -> (float) (double) each != (float) declared))
                .min(Comparator.comparingDouble(value -> witnesses.left(predict.apply(value))))
                .orElseThrow();
        OptionalDouble found = ConstantFit.of(witnesses, declared, guess, LEAST_SHARE / 2, AS_GOOD, predict);
        if (found.isEmpty()) {
            return Optional.empty();
        }
        double value =
                witnesses.left(predict.apply(guess)) <= AS_GOOD * witnesses.left(predict.apply(found.getAsDouble()))
                        ? guess
                        : found.getAsDouble();
        return Optional.of(fault(
                fault.what,
                ", " + (value == 0 ? "too small to matter" : "about " + Text.digits(value, 4)) + " in place of "
                        + Text.digits(declared, 6),
                fault.advice,
                predict.apply(value)));
    }

    /** Some engines leave the activations before the last weight unquantised. */
    private List<Hypothesis> miscasts() {
        Node root = evaluation.roots.get(result);
        List<Node> all = Graph.steps(List.of(root)).stream()
                .filter(node -> integerBlock(node) > 0)
                .toList();
        List<Node> butLast = root.op instanceof Op.Logits && !all.isEmpty() ? all.subList(0, all.size() - 1) : all;
        return Stream.of(all, butLast)
                .distinct()
                .filter(steps -> !steps.isEmpty())
                .flatMap(steps -> Stream.of(Miscast.values()).map(cast -> miscastAt(Set.copyOf(steps), cast)))
                .toList();
    }

    private Hypothesis miscastAt(Set<Node> steps, Miscast cast) {
        List<Node> changed = Graph.rewrite(
                List.of(evaluation.roots.get(result)),
                (original, node) -> steps.contains(original) ? miscast(node, cast) : node);
        return fault("codes " + cast.what, "", Miscast.ADVICE, predict(changed.get(0)));
    }

    /** How many values share a scale, if the step quantises whole blocks of a row to integers, and otherwise 0. */
    private static int integerBlock(Node node) {
        if (!(node.op instanceof Op.MayQuantise may)
                || !may.scheme().code().isInteger()
                || may.scheme().lines() > 1) {
            return 0;
        }
        int block = Math.min(may.scheme().length(), node.length());
        return node.length() % block == 0 ? block : 0;
    }

    /** Only the mean of a wrong cast can be predicted, since earlier errors move each value between its codes. */
    private static Node miscast(Node quantising, Miscast cast) {
        Node blocks = Moves.reshape(quantising.args.get(0), -1, integerBlock(quantising));
        Node gap = blocks.abs()
                .max()
                .div(((Op.MayQuantise) quantising.op).scheme().code().max());
        Node raised = blocks.plus(gap.times(cast.added));
        Node downward = cast.isTowardZero ? raised.apply(Fn.SIGN) : Node.of(1);
        return Moves.reshape(raised.minus(gap.times(downward).times(0.5)), quantising.sizes);
    }

    /** A narrow cache, quantised activations, or narrow products. */
    private List<Hypothesis> coarserModes() {
        Recipe declared = evaluation.declared;
        Stream<Recipe> ofDecoding = UNDECLARED.stream()
                .map(other -> new Decoding(
                        other.pairsAsGgml() || declared.decoding().pairsAsGgml(),
                        other.cache().equals(Input.EXACT) ? declared.decoding().cache() : other.cache()))
                .map(declared::withDecoding);
        Stream<Recipe> ofProducts = Stream.concat(
                        NARROW_PRESETS.stream().map(Presets::named), Stream.of(Recipe.parse("fp32+a=q8_0")))
                .map(other -> other.withDecoding(declared.decoding()));
        Node root = evaluation.layer.nodes().get(result);
        return Stream.concat(ofDecoding, ofProducts)
                .distinct()
                .filter(other -> !other.isAtLeast(declared))
                .map(other -> {
                    double[] predicted = predict(ModeSteps.run(root, other));
                    return noted(Hypothesis.arithmetic(other, "", () -> predicted)
                            .at(Optional.empty(), Math.max(SHARE_OF_MODE, byChance)));
                })
                .toList();
    }
}
