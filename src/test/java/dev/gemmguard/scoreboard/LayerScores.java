package dev.gemmguard.scoreboard;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.internal.Adapters;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Activation;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.testing.Attentions;
import dev.gemmguard.testing.Layers;
import dev.gemmguard.testing.Winograds;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Scores honest and faulty layers, at random sizes, through {@link GemmGuard#check}. */
final class LayerScores {
    private static final List<Recipe> MODES = Stream.of("fp32", "tf32", "bf16-out16", "fp16-out16")
            .map(Recipe::parse)
            .toList();

    private final Random random;
    private final Recipe mode;
    private final int seed;
    private final GemmGuard guard;
    private final List<Score> scores = new ArrayList<>();
    private final Map<String, Integer> byFlashRule;

    private LayerScores(int seed, String profile, Map<String, Integer> byFlashRule) {
        this.seed = seed;
        this.byFlashRule = byFlashRule;
        random = new Random(seed * 0x9E37_79B9_7F4A_7C15L);
        mode = MODES.get(random.nextInt(MODES.size()));
        guard = Products.guard(profile);
    }

    /** Also counts, by group, the attention results on which FlashAttention's rule is wrong. */
    static List<Score> score(int firstSeed, int cases, String profile, Map<String, Integer> byFlashRule) {
        return IntStream.range(firstSeed, firstSeed + cases)
                .parallel()
                .mapToObj(seed -> {
                    LayerScores one = new LayerScores(seed, profile, byFlashRule);
                    one.products();
                    one.attention();
                    return one.scores;
                })
                .flatMap(List::stream)
                .toList();
    }

    private int size(int least, int most) {
        return (int) (least * Math.pow((most + 1.0) / least, random.nextDouble()));
    }

    private LayerInputs inputs(Layer layer) {
        List<String> kinds = Handles.open(layer).kinds();
        return layer.seeded(kinds.get(random.nextInt(kinds.size())), seed);
    }

    private void add(String operation, Enum<?> fault, LayerKernel kernel, Recipe declared, LayerInputs inputs) {
        scores.add(Score.of(
                fault.name().equals("NONE") ? " honest " + operation : operation + ": " + Names.of(fault),
                operation + ", seed " + seed,
                guard.check("scored", kernel, Adapters.declared(declared), inputs),
                Set.of()));
    }

    private void products() {
        List<Activation> activations = List.of(Activation.values());
        Activation activation = activations.get(random.nextInt(activations.size()));
        Layer linear = Layer.parse("linear:" + size(1, 3) + "x" + size(2, 20) + "x" + size(8, 2048) + ":" + size(8, 48)
                + ",bias" + (activation == Activation.NONE ? "" : "," + activation));
        LayerInputs ofLinear = linear.seeded(random.nextBoolean() ? "normal" : "relu", seed);
        add(
                "linear",
                Layers.Fault.NONE,
                Layers.linear(linear, mode, activation, Layers.Fault.NONE),
                mode,
                inputs(linear));
        add(
                "linear",
                Layers.Fault.MISSING_BIAS,
                Layers.linear(linear, mode, activation, Layers.Fault.MISSING_BIAS),
                mode,
                ofLinear);
        int k = size(2, 512);
        Layer broadcast = Layer.parse("matmul:" + size(2, 4) + "x1x" + size(1, 16) + "x" + k + ":" + size(2, 4) + "x"
                + k + "x" + size(2, 16));
        LayerInputs ofBroadcast = inputs(broadcast);
        Stream.of(Layers.Fault.NONE, Layers.Fault.ONE_STRIDE_FOR_TWO_AXES, Layers.Fault.FIRST_BATCH_ONLY)
                .forEach(fault -> add("matmul", fault, Layers.broadcast(broadcast, mode, fault), mode, ofBroadcast));
        Layer conv = Layer.parse("conv:" + size(1, 2) + "x" + size(1, 32) + "x" + size(5, 12) + "x" + size(5, 12) + ":"
                + size(2, 8) + "x3x3,padding=2,dilation=1x2,bias,relu");
        LayerInputs ofConv = inputs(conv);
        Stream.of(Layers.Fault.NONE, Layers.Fault.SWAPPED_DILATIONS)
                .forEach(fault -> add("convolution", fault, Layers.dilated(conv, mode, fault), mode, ofConv));
        int channels = size(1, 128);
        int side = size(4, 14);
        int tile = 2 + 2 * random.nextInt(3);
        LayerInputs ofWinograd =
                inputs(Layer.parse("conv:1x" + channels + "x" + side + "x" + side + ":3x3x3,padding=1"));
        Recipe winograd = Recipe.parse("fp32+algorithm=winograd");
        add(
                "Winograd",
                Attentions.Fault.NONE,
                Winograds.convolution(channels, side, 3, tile, value -> value),
                winograd,
                ofWinograd);
        scores.add(Score.of(
                "Winograd: tf32-inside",
                "tile " + tile + ", seed " + seed,
                guard.check(
                        "scored",
                        Winograds.convolution(channels, side, 3, tile, FloatFormat.TF32::round),
                        Adapters.declared(winograd),
                        ofWinograd),
                Set.of()));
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

    private void attention() {
        int size = 16 << random.nextInt(3);
        int keys = size(3, 2500);
        int tile = 16 << random.nextInt(3);
        String option = List.of("", "", ",causal", ",causal=end", ",boolean-mask", ",additive-mask")
                .get(random.nextInt(6));
        Layer layer = Layer.parse("attention:1x4x" + size(1, 24) + "x" + size + ":1x2x" + keys + "x" + size + option);
        LayerInputs drawn = inputs(layer);
        DeclaredMode declared = Adapters.declared(mode);
        // A 16-bit kernel is given 16-bit tensors, as in PyTorch.
        Tensor[] tensors = IntStream.range(0, Handles.open(layer).inputs().size())
                .mapToObj(input -> Tensor.of(
                        DoubleStream.of(drawn.get(input, declared).toDoubles())
                                .map(mode.output()::round)
                                .toArray(),
                        layer.inputSizes(input)))
                .toArray(Tensor[]::new);
        LayerInputs inputs = layer.inputs(drawn.toString(), tensors);
        Function<LayerKernel, double[]> run = kernel -> Adapters.kernel(kernel, Handles.open(layer))
                .compute(Handles.open(inputs).source().inputs(false))
                .toDoubles();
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
        add(
                "attention",
                Attentions.Fault.NONE,
                Attentions.tiled(layer, mode, keys, Attentions.Fault.NONE),
                mode,
                inputs);
        count(
                " honest attention",
                largest(run.apply(Attentions.tiled(layer, mode, keys, Attentions.Fault.NONE)), exact) > 2 * baseline);
        for (Attentions.Fault fault : Attentions.Fault.values()) {
            LayerKernel kernel = Attentions.tiled(layer, mode, tile, fault);
            double[] result = run.apply(kernel);
            // A fault counts where it at least doubles the error.
            if (fault == Attentions.Fault.NONE || rms(result, exact) >= 2 * rms(right, exact) + Double.MIN_NORMAL) {
                add("attention", fault, kernel, mode, inputs);
                count(
                        scores.get(scores.size() - 1).group(),
                        (largest(result, exact) <= 2 * baseline) != (fault == Attentions.Fault.NONE));
            }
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
