package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.Activation;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.operation.internal.ComplexProduct;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.ConvOptions;
import dev.gemmguard.operation.internal.Fused;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.operation.internal.Matmul;
import dev.gemmguard.suite.internal.check.Problem;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the options of a command say of the operation. The files' shapes say the rest.
 *
 */
public record FileLayer(
        Op op,
        ConvOptions convolution,
        Activation activation,
        Attention.Causal causal,
        OptionalDouble scale,
        List<FileScales> scales) {
    /** The operations of {@code compare}. */
    public enum Op {
        MATMUL,
        LINEAR,
        CONV2D,
        ATTENTION;

        public static Op parse(String name) {
            return Names.find("operation", name, List.of(values()), Names::of);
        }

        public int operands() {
            return this == ATTENTION ? 3 : 2;
        }

        @Override
        public String toString() {
            return Names.of(this);
        }
    }

    static FileLayer plain(Op op) {
        return new FileLayer(
                op, ConvOptions.NONE, Activation.NONE, Attention.Causal.NO, OptionalDouble.empty(), FileScales.NONE);
    }

    /** An operation with its inputs and its result, each in the operation's own sizes. */
    public record Fitted(Computation computation, List<Dense> inputs, Dense result, List<Stored> files) {
        /** Without a name, the case goes under the operation's own text. */
        public Problem problem(Optional<String> name, Session session) {
            return new Problem(
                    name.orElse(computation.toString()), computation, inputs, session.settings.isOn(Setting.FULL));
        }
    }

    /** The files are the operands, any bias or mask, and last the result. A doubtful header row is read whichever way fits. */
    Fitted fit(List<Stored> files) {
        Fitted fitted = fitShapes(files);
        List<Dense> inputs = new ArrayList<>(fitted.inputs());
        for (int input = 0; input < 2; input++) {
            inputs.set(
                    input,
                    scales.get(input)
                            .apply(inputs.get(input), files.get(input).label(), input == 0 || op != Op.MATMUL));
        }
        return new Fitted(fitted.computation(), inputs, fitted.result(), fitted.files());
    }

    private Fitted fitShapes(List<Stored> files) {
        try {
            return attempt(files).orElseGet(() -> fitExactly(files));
        } catch (GemmGuardException e) {
            throw new GemmGuardException(
                    e.getMessage() + "\n"
                            + files.stream()
                                    .map(file -> "  " + file.label() + " is " + Sizes.spell(file.sizes()) + "\n")
                                    .collect(Collectors.joining())
                            + remedy(files),
                    e);
        }
    }

    private Optional<Fitted> attempt(List<Stored> files) {
        for (int choice = 0; choice < 1 << files.size(); choice++) {
            int others = choice;
            try {
                return Optional.of(fitExactly(IntStream.range(0, files.size())
                        .mapToObj(file -> (others >> file & 1) == 0
                                ? files.get(file)
                                : files.get(file).otherReading().orElse(files.get(file)))
                        .toList()));
            } catch (GemmGuardException e) {
                if (files.stream().allMatch(file -> file.otherReading().isEmpty())) {
                    break;
                }
            }
        }
        return Optional.empty();
    }

    private Fitted fitExactly(List<Stored> files) {
        Stored result = files.get(files.size() - 1);
        Optional<Stored> extra =
                files.size() > op.operands() + 1 ? Optional.of(files.get(files.size() - 2)) : Optional.empty();
        long complex = files.stream()
                .filter(file -> file.kind() == Stored.Kind.COMPLEX)
                .count();
        if (complex > 0 && (complex < files.size() || op == Op.CONV2D || op == Op.ATTENTION)) {
            throw new GemmGuardException("complex numbers are for matmul and linear, and then in every file");
        }
        Computation computation = op == Op.ATTENTION
                ? new Attention(
                        files.get(0).sizes(),
                        files.get(1).sizes(),
                        files.get(2).sizes(),
                        causal,
                        scale,
                        extra.map(mask -> new Attention.Mask(mask.sizes(), mask.kind() == Stored.Kind.BOOLEAN)))
                : Fused.of(product(files.get(0), files.get(1)), extra.map(Stored::sizes), activation);
        if (!Sizes.squeezed(result.shaped().sizes()).equals(Sizes.squeezed(computation.resultSizes()))) {
            throw new GemmGuardException(
                    result.label() + " is " + Sizes.spell(result.sizes()) + ", but the result of " + computation
                            + " is " + Sizes.spell(Sizes.withoutLast(computation.resultSizes(), complex > 0 ? 1 : 0)));
        }
        return new Fitted(
                computation,
                IntStream.range(0, files.size() - 1)
                        .mapToObj(input -> Shaped.of(
                                        computation.inputs().get(input).sizes(),
                                        files.get(input).values())
                                .values())
                        .toList(),
                Shaped.of(computation.resultSizes(), result.values()).values(),
                files);
    }

    Lowering product(Stored a, Stored b) {
        if (op == Op.CONV2D) {
            return convolution(a.sizes(), b.sizes());
        }
        if (op == Op.MATMUL
                && a.kind() != Stored.Kind.COMPLEX
                && Math.max(a.sizes().size(), b.sizes().size()) <= 2) {
            return FileCheck.Operands.of(a, b).shape();
        }
        Matmul matmul =
                op == Op.LINEAR ? Matmul.linear(a.sizes(), b.sizes()) : new Matmul(a.sizes(), b.sizes(), false, false);
        return a.kind() == Stored.Kind.COMPLEX ? new ComplexProduct(matmul, false, false) : matmul;
    }

    private Lowering convolution(List<Integer> input, List<Integer> weights) {
        if (input.size() < 3 || input.size() > 4 || weights.size() != 4) {
            throw new GemmGuardException("conv2d takes an input of three or four dimensions, and weights of four");
        }
        boolean last = convolution.channelsLast();
        IntFunction<Integer> size = back -> Sizes.fromEnd(input, back);
        Lowering conv = convolution.convolution(
                last
                        ? List.of(size.apply(4), size.apply(1), size.apply(3), size.apply(2))
                        : List.of(size.apply(4), size.apply(3), size.apply(2), size.apply(1)),
                List.of(weights.get(0), weights.get(last ? 1 : 2), weights.get(last ? 2 : 3)));
        if (!conv.sizesOfB().equals(weights)) {
            throw new GemmGuardException("the weights of " + conv + " are " + Sizes.spell(conv.sizesOfB())
                    + ", and not " + Sizes.spell(weights));
        }
        return conv;
    }

    /** The first few other options with which the shapes fit. */
    private String remedy(List<Stored> files) {
        List<String> fitting = op == Op.ATTENTION
                ? List.of()
                : Stream.concat(
                                Stream.of(Op.MATMUL, Op.LINEAR)
                                        .map(other -> new FileLayer(
                                                other, ConvOptions.NONE, activation, causal, scale, scales)),
                                convolutions(files))
                        .filter(other -> other.attempt(files).isPresent())
                        .limit(3)
                        .map(other -> "--op " + other.op + other.convolution.flags())
                        .toList();
        return !fitting.isEmpty()
                ? "They fit with " + String.join(", or ", fitting)
                : op == Op.ATTENTION
                        ? "Attention's tensors are [..., heads, tokens, size]; transpose them if tokens come before heads."
                        : attempt(swapped(files)).isPresent()
                                ? "They fit with the first two files the other way round."
                                : "None of the common options makes them fit.";
    }

    private static List<Stored> swapped(List<Stored> files) {
        List<Stored> swapped = new ArrayList<>(files);
        Collections.swap(swapped, 0, 1);
        return swapped;
    }

    private Stream<FileLayer> convolutions(List<Stored> files) {
        List<ConvOptions> options = new ArrayList<>();
        for (boolean last : new boolean[] {false, true}) {
            int groups = Sizes.fromEnd(files.get(0).sizes(), last ? 1 : 3)
                    / Sizes.fromEnd(files.get(1).sizes(), last ? 1 : 3);
            for (int dilation = 1; dilation <= 2; dilation++) {
                for (int stride = 1; stride <= 4; stride++) {
                    for (int padding = 0; padding < 4; padding++) {
                        options.add(new ConvOptions(
                                List.of(stride, stride),
                                List.of(padding, padding),
                                List.of(dilation, dilation),
                                Math.max(1, groups),
                                last));
                    }
                }
            }
        }
        return options.stream().map(each -> new FileLayer(Op.CONV2D, each, activation, causal, scale, scales));
    }
}
