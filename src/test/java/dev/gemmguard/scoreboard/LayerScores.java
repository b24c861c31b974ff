package dev.gemmguard.scoreboard;

import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.testing.Attentions;
import dev.gemmguard.testing.Layers;
import dev.gemmguard.testing.Winograds;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Scores honest and faulty layers, at random sizes, through {@link GemmGuard#check}. */
final class LayerScores {
    private static final List<Recipe> MODES = Stream.of("fp32", "tf32", "bf16-out16", "fp16-out16", "fp8-e4m3")
            .map(Recipe::parse)
            .toList();

    private final Random random;
    private final Recipe mode;
    private final int seed;
    private final GemmGuard guard;
    private final List<Score> scores = new ArrayList<>();
    private final Map<String, Integer> byFlashRule;

    private final List<Data> kinds;

    private LayerScores(List<Data> kinds, int seed, Map<String, Integer> byFlashRule) {
        this.kinds = kinds;
        this.seed = seed;
        this.byFlashRule = byFlashRule;
        random = new Random(seed * 0x9E37_79B9_7F4A_7C15L);
        mode = MODES.get(random.nextInt(MODES.size()));
        guard = Products.guard("default");
    }

    /** Also counts, by group, the attention results on which FlashAttention's rule is wrong. */
    static List<Score> score(
            List<Data> kinds, int firstSeed, int cases, int mostKeys, Map<String, Integer> byFlashRule) {
        return IntStream.range(firstSeed, firstSeed + cases)
                .parallel()
                .mapToObj(seed -> {
                    LayerScores one = new LayerScores(kinds, seed, byFlashRule);
                    one.products();
                    one.attention("attention", mostKeys, "");
                    one.attention("attention with extras", mostKeys, one.extras());
                    return one.scores;
                })
                .flatMap(List::stream)
                .toList();
    }

    private int size(int least, int most) {
        return (int) (least * Math.pow((most + 1.0) / least, random.nextDouble()));
    }

    /** A layer's own seeded data, or any other kind for its operands. That is scaled to a largest value of 4, so that it overflows no mode. */
    private LayerInputs inputs(Layer layer) {
        List<String> own = Handles.open(layer).kinds();
        LayerInputs seeded = layer.seeded(own.get(random.nextInt(own.size())), seed);
        if (kinds == Data.DEVELOPMENT && random.nextBoolean()) {
            return seeded;
        }
        Data data = kinds.get(random.nextInt(kinds.size()));
        int operands = Handles.open(layer) instanceof Attention ? 3 : 2;
        return layer.inputs(
                data.name() + "-" + layer,
                IntStream.range(0, Handles.open(layer).inputs().size())
                        .mapToObj(input -> {
                            int[] sizes = layer.inputSizes(input);
                            Size size = Size.of(IntStream.of(sizes).boxed().toList());
                            if (input >= operands) {
                                return seeded.get(input, Handles.wrap(DeclaredMode.class, Presets.FP32));
                            }
                            List<Dense> drawn =
                                    data.draw().operands(new Dims(size.rows(), size.rows(), size.columns()), random);
                            double[] values =
                                    (input == 0 ? drawn.get(0) : drawn.get(1).transposed()).toDoubles();
                            double largest =
                                    DoubleStream.of(values).map(Math::abs).reduce(Double.MIN_NORMAL, Math::max);
                            return Tensor.of(
                                    DoubleStream.of(values)
                                            .map(value -> (float) (value / largest * 4))
                                            .toArray(),
                                    sizes);
                        })
                        .toArray(Tensor[]::new));
    }

    private void add(String operation, Enum<?> fault, LayerKernel kernel, Recipe declared, LayerInputs inputs) {
        scores.add(Score.of(
                fault.name().equals("NONE") ? " honest " + operation : operation + ": " + Names.of(fault),
                operation + " " + Names.of(fault) + ", seed " + seed,
                guard.check("scored", kernel, Handles.wrap(DeclaredMode.class, declared), inputs),
                Set.of()));
    }

    private static double[] run(LayerKernel kernel, LayerInputs inputs) {
        return Kernel.of(kernel, Handles.open(inputs.layer()))
                .compute(Handles.open(inputs).source().inputs(false))
                .toDoubles();
    }

    /** The kernel without a fault, and with each of them. */
    private void add(
            String operation, Function<Layers.Fault, LayerKernel> kernel, LayerInputs inputs, Layers.Fault... faults) {
        add(operation, Layers.Fault.NONE, kernel.apply(Layers.Fault.NONE), mode, inputs);
        double[] right = run(kernel.apply(Layers.Fault.NONE), inputs);
        for (Layers.Fault fault : faults) {
            Score.unseen(operation, mode, run(kernel.apply(fault), inputs), right, 0)
                    .or(() -> error(kernel.apply(fault), inputs) < 1.25 * error(kernel.apply(Layers.Fault.NONE), inputs)
                            ? Optional.of(Score.unseen(operation, Score.NO_WORSE))
                            : Optional.empty())
                    .ifPresentOrElse(scores::add, () -> add(operation, fault, kernel.apply(fault), mode, inputs));
        }
    }

    private static double error(LayerKernel kernel, LayerInputs inputs) {
        return Expectation.full(
                        Handles.open(inputs.layer()),
                        Handles.open(inputs).source().inputs(false))
                .judge(
                        Kernel.of(kernel, Handles.open(inputs.layer()))
                                .compute(Handles.open(inputs).source().inputs(false)),
                        Presets.FP32,
                        new Tolerance("", Map.of(Limit.PROBE, 0.0), List.of()))
                .metrics()
                .rms();
    }

    private enum InWinograd {
        NONE,
        TF32_INSIDE,
        UNDECLARED_IN_16_BITS
    }

    private void products() {
        List<Activation> activations = List.of(Activation.values());
        Activation activation = activations.get(random.nextInt(activations.size()));
        Layer linear = Layer.parse("linear:" + size(1, 3) + "x" + size(2, 20) + "x" + size(8, 2048) + ":" + size(8, 48)
                + ",bias" + (activation == Activation.NONE ? "" : "," + activation));
        add(
                "linear",
                fault -> Layers.linear(linear, mode, activation, fault),
                inputs(linear),
                Layers.Fault.MISSING_BIAS);

        int k = size(2, 512);
        Layer broadcast = Layer.parse("matmul:" + size(2, 4) + "x1x" + size(1, 16) + "x" + k + ":" + size(2, 4) + "x"
                + k + "x" + size(2, 16));
        add(
                "matmul",
                fault -> Layers.broadcast(broadcast, mode, fault),
                inputs(broadcast),
                Layers.Fault.ONE_STRIDE_FOR_TWO_AXES,
                Layers.Fault.FIRST_BATCH_ONLY);
        Layer conv = Layer.parse("conv:" + size(1, 2) + "x" + size(1, 32) + "x" + size(5, 12) + "x" + size(5, 12) + ":"
                + size(2, 8) + "x3x3,padding=2,dilation=1x2,bias,relu");
        add("convolution", fault -> Layers.dilated(conv, mode, fault), inputs(conv), Layers.Fault.SWAPPED_DILATIONS);
        int channels = size(1, 128);
        int side = size(4, 14);
        int tile = 2 + 2 * random.nextInt(3);
        LayerInputs ofWinograd =
                inputs(Layer.parse("conv:1x" + channels + "x" + side + "x" + side + ":3x3x3,padding=1"));
        Recipe winograd = Recipe.parse("fp32+algorithm=winograd");
        LayerKernel inFloat = Winograds.convolution(channels, side, 3, tile, value -> value);
        add("Winograd", InWinograd.NONE, inFloat, winograd, ofWinograd);
        LayerKernel inTf32 = Winograds.convolution(channels, side, 3, tile, FloatFormat.TF32::round);
        Score.unseen("Winograd", winograd, run(inTf32, ofWinograd), run(inFloat, ofWinograd), 0)
                .ifPresentOrElse(
                        scores::add, () -> add("Winograd", InWinograd.TF32_INSIDE, inTf32, winograd, ofWinograd));
        if (mode.output().width() == 16) {
            LayerKernel narrow = Winograds.in(mode.output(), channels, side, 3, 2);
            add("Winograd", InWinograd.NONE, narrow, mode.withAlgorithm(Recipe.Algorithm.WINOGRAD), ofWinograd);
            Score.unseen(
                            "Winograd",
                            mode,
                            run(narrow, ofWinograd),
                            run(Winograds.around(mode.output(), channels, side, 3, 2, value -> value), ofWinograd),
                            0)
                    .ifPresentOrElse(
                            scores::add,
                            () -> add("Winograd", InWinograd.UNDECLARED_IN_16_BITS, narrow, mode, ofWinograd));
        }

        int m = size(1, 12);
        boolean three = random.nextBoolean();
        FloatFormat width = random.nextBoolean() ? FloatFormat.FP32 : FloatFormat.FP64;
        add(
                "complex",
                Layers.Fault.NONE,
                LayerKernel.ofDoubles((a, b, c) ->
                        System.arraycopy(Layers.complex(a, b, m, 6, k, "hn", three, width), 0, c, 0, c.length)),
                Recipe.parse(width + (three ? "+algorithm=3m" : "")),
                inputs(Layer.parse("complex:" + k + "x" + m + ":" + k + "x6,a=h")));
    }

    private String extras() {
        int chosen = 1 + random.nextInt(7);
        return ((chosen & 1) == 0 ? "" : ",soft-cap=" + size(2, 50))
                + ((chosen & 2) == 0 ? "" : ",window=" + size(2, 64))
                + ((chosen & 4) == 0 ? "" : ",sinks");
    }

    private void attention(String name, int mostKeys, String extras) {
        int size = 16 << random.nextInt(4);
        int keys = size(3, mostKeys);
        int tile = 16 << random.nextInt(3);
        String option = List.of("", "", ",causal", ",causal=end", ",boolean-mask", ",additive-mask")
                .get(random.nextInt(6));
        Layer layer = Layer.parse(
                "attention:1x4x" + size(1, 24) + "x" + size + ":1x2x" + keys + "x" + size + option + extras);
        LayerInputs drawn = inputs(layer);
        DeclaredMode declared = Handles.wrap(DeclaredMode.class, mode);
        // A 16-bit kernel is given 16-bit tensors, as in PyTorch.
        Tensor[] tensors = IntStream.range(0, Handles.open(layer).inputs().size())
                .mapToObj(input -> Tensor.of(
                        DoubleStream.of(drawn.get(input, declared).toDoubles())
                                .map(mode.output()::round)
                                .toArray(),
                        layer.inputSizes(input)))
                .toArray(Tensor[]::new);
        LayerInputs inputs = layer.inputs(drawn.toString(), tensors);
        Function<LayerKernel, double[]> run = kernel -> run(kernel, inputs);
        Size part = Handles.open(layer).partSize();
        double[] exact = Oracles.reference(
                Handles.open(layer),
                Handles.open(inputs).source().inputs(false),
                IntStream.range(0, 4).toArray(),
                IntStream.range(0, part.rows()).toArray(),
                IntStream.range(0, part.columns()).toArray());
        double baseline = largest(
                run.apply(Attentions.tiled(layer, mode.withScores(mode.output()), keys, Attentions.Fault.NONE)), exact);
        double[] right = run.apply(Attentions.tiled(layer, mode, tile, Attentions.Fault.NONE));
        add(name, Attentions.Fault.NONE, Attentions.tiled(layer, mode, keys, Attentions.Fault.NONE), mode, inputs);
        count(
                " honest " + name,
                largest(run.apply(Attentions.tiled(layer, mode, keys, Attentions.Fault.NONE)), exact) > 2 * baseline);
        for (Attentions.Fault fault : Attentions.Fault.values()) {
            LayerKernel kernel = Attentions.tiled(layer, mode, tile, fault);
            double[] result = run.apply(kernel);
            // A fault counts where it adds a quarter to the error.
            Optional<Score> unseen = fault == Attentions.Fault.NONE
                    ? Optional.empty()
                    : Score.unseen(name, mode, result, right, 0)
                            .or(() -> rms(result, exact) < 1.25 * rms(right, exact)
                                    ? Optional.of(Score.unseen(name, Score.NO_WORSE))
                                    : Optional.empty());
            unseen.ifPresentOrElse(scores::add, () -> {
                add(name, fault, kernel, mode, inputs);
                count(
                        scores.get(scores.size() - 1).group(),
                        (largest(result, exact) <= 2 * baseline) != (fault == Attentions.Fault.NONE));
            });
        }
    }

    private void count(String group, boolean wrong) {
        byFlashRule.merge(group, wrong ? 1 : 0, Integer::sum);
    }

    private static double largest(double[] x, double[] y) {
        return IntStream.range(0, x.length)
                .mapToDouble(at -> Math.abs(x[at] - y[at]))
                .max()
                .orElse(0);
    }

    private static double rms(double[] x, double[] y) {
        return Math.sqrt(IntStream.range(0, x.length)
                .mapToDouble(at -> Math.pow(x[at] - y[at], 2))
                .sum());
    }
}
