package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.Activation;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.operation.internal.AttentionFormula;
import dev.gemmguard.operation.internal.ComplexProduct;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.ConvOptions;
import dev.gemmguard.operation.internal.Fused;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.operation.internal.Matmul;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A product, a convolution or attention, as the options of a command give it. */
public record FileLayer(
        Op op,
        ConvOptions convolution,
        Activation activation,
        Attention.Causal causal,
        OptionalDouble scale,
        List<FileScales> scales,
        Map<String, String> ofAttention)
        implements FileOperation {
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
                op,
                ConvOptions.NONE,
                Activation.NONE,
                Attention.Causal.NO,
                OptionalDouble.empty(),
                FileScales.NONE,
                Map.of());
    }

    /** The files are the operands, any bias or mask, any sinks, and last the result. */
    @Override
    public Fitted fit(List<Stored> files) {
        Fitted fitted = fitShapes(files);
        List<Dense> inputs = new ArrayList<>(fitted.inputs());
        for (int input = 0; input < 2; input++) {
            inputs.set(
                    input,
                    scales.get(input)
                            .apply(inputs.get(input), files.get(input).label(), input == 0 || op != Op.MATMUL));
        }
        return new Fitted(fitted.computation(), inputs, fitted.results(), fitted.files());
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
        return FileOperation.attempt(files, this::fitExactly);
    }

    private Fitted fitExactly(List<Stored> files) {
        Optional<Stored> extra = files.size() > op.operands() + (ofAttention.containsKey("sinks") ? 2 : 1)
                ? Optional.of(files.get(op.operands()))
                : Optional.empty();
        long complex = files.stream()
                .filter(file -> file.kind() == Stored.Kind.COMPLEX)
                .count();
        if (complex > 0 && (complex < files.size() || op == Op.CONV2D || op == Op.ATTENTION)) {
            throw new GemmGuardException("complex numbers are for matmul and linear, and then in every file");
        }
        Computation computation = op == Op.ATTENTION
                ? AttentionFormula.of(
                        new Attention(
                                files.get(0).sizes(),
                                files.get(1).sizes(),
                                files.get(2).sizes(),
                                causal,
                                scale,
                                extra.map(
                                        mask -> new Attention.Mask(mask.sizes(), mask.kind() == Stored.Kind.BOOLEAN))),
                        ofAttention)
                : Fused.of(product(files.get(0), files.get(1)), extra.map(Stored::sizes), activation);
        return Fitted.of(computation, files);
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
                                                other,
                                                ConvOptions.NONE,
                                                activation,
                                                causal,
                                                scale,
                                                scales,
                                                ofAttention)),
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
        return options.stream()
                .map(each -> new FileLayer(Op.CONV2D, each, activation, causal, scale, scales, ofAttention));
    }
}
