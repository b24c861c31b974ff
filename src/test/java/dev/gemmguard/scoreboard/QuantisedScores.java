package dev.gemmguard.scoreboard;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.QuantisedKernels;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Scores honest and faulty kernels on operands that arrive quantised, and on activations that they quantise themselves. */
final class QuantisedScores {
    /** The format that x arrives in, the one that the kernel quantises it to, the weight's, and the mode. */
    private static final List<List<String>> SETUPS = Stream.of(
                    "e4m3/tensor,,e4m3/tensor,fp8-e4m3+acc=fp32",
                    "e4m3/row,,e4m3/row,fp8-e4m3+promote=128+out=bf16",
                    "e4m3/1x128,,e4m3/128x128,fp8-e4m3+promote=128+out=bf16",
                    "mxfp8,,mxfp8/rceil,fp32",
                    "mxfp6,,mxfp6,fp32+out=bf16",
                    "mxfp4,,mxfp4,fp32+out=bf16",
                    "nvfp4,,nvfp4,fp32+out=bf16",
                    "int8/row,,int8/row,int8",
                    "int8/tensor/minmax,,int8/row,int8+out=fp16",
                    ",,int4/1x128,fp32",
                    ",,int4/1x32/minmax,fp32+out=fp16",
                    ",,q4_0,fp32",
                    ",,q8_0,fp32",
                    "q8_0,,q4_0,fp32",
                    ",q8_0,q4_0,fp32+a=q8_0",
                    ",q8_0,q8_0,fp32+a=q8_0",
                    ",int8/row/half-step,int8/row,int8+a=int8/row",
                    ",e4m3/1x128,e4m3/128x128,fp8-e4m3+a=e4m3/1x128+promote=128+out=bf16",
                    ",mxfp8/rceil,mxfp4,fp32+a=mxfp8",
                    ",nvfp4,nvfp4,fp32+a=nvfp4+out=bf16")
            .map(setup -> List.of(setup.split(",", -1)))
            .toList();

    private QuantisedScores() {}

    static List<Score> score(List<Data> kinds, int firstSeed, int cases, String profile) {
        return IntStream.range(0, cases)
                .parallel()
                .mapToObj(index -> oneCase(
                        kinds.get(index / SETUPS.size() % kinds.size()),
                        SETUPS.get(index % SETUPS.size()),
                        firstSeed + index,
                        profile))
                .flatMap(List::stream)
                .toList();
    }

    private static List<Score> oneCase(Data data, List<String> setup, int seed, String profile) {
        Random random = new Random(seed * 0x9E37_79B9_7F4A_7C15L);
        Dims shape = new Dims(
                1 + random.nextInt(12),
                1 + random.nextInt(random.nextBoolean() ? 40 : 160),
                8 * (int) Math.pow(2, 2 + 7 * random.nextDouble()));
        List<Dense> drawn = data.draw().operands(shape, random);
        Layer layer = Layer.parse("linear:" + shape.m() + "x" + shape.k() + ":" + shape.n());
        Tensor x = Tensor.of(drawn.get(0).toFloats(), shape.m(), shape.k());
        Tensor weight = Tensor.of(drawn.get(1).transposed().toFloats(), shape.n(), shape.k());
        LayerInputs inputs;
        try {
            x.quantise(setup.get(1).isEmpty() ? "e4m3/row" : setup.get(1));
            inputs = layer.inputs(
                    data.name() + "-" + layer,
                    setup.get(0).isEmpty() ? x : x.quantise(setup.get(0)),
                    weight.quantise(setup.get(2)));
        } catch (GemmGuardException beyondTheFormat) {
            return List.of();
        }
        DeclaredMode mode = DeclaredMode.parse(setup.get(3));
        Recipe recipe = Handles.open(mode);
        List<Dense> given = Handles.open(inputs).source().inputs(false);
        // The peers compare with the product of the unquantised operands, or of the dequantised ones; the second is
        // kinder to them.
        double[] reference = Float64Product.ejml(given.get(0), given.get(1).transposed());
        BiFunction<Integer, String, Dense> run = (style, fault) -> Kernel.of(
                        QuantisedKernels.linear(
                                setup.get(0), setup.get(1), setup.get(2), style, fault, recipe.output()),
                        Handles.open(layer))
                .compute(given);
        GemmGuard guard = Products.guard(profile);
        List<Score> scores = new ArrayList<>();
        BiConsumer<String, Dense> score = (group, result) -> scores.add(Score.of(
                group,
                setup + ", seed " + seed,
                guard.compare("scored", mode, inputs, Tensor.of(result.toFloats(), shape.m(), shape.n())),
                Score.peers(
                        recipe.withInputs(Input.of(FloatFormat.E4M3), Input.of(FloatFormat.E4M3)),
                        reference,
                        result.toDoubles())));
        List<Dense> honest = new ArrayList<>(IntStream.range(recipe.isInteger() ? 1 : 0, 3)
                .mapToObj(style -> run.apply(style, ""))
                .toList());
        if (honest.stream().anyMatch(result -> result.find(value -> !Double.isFinite(value)) >= 0)) {
            return List.of();
        }
        if (recipe.usesTensorCores()) {
            Stream.of(Card.H100, Card.ADA, Card.B200_NATIVE)
                    .forEach(card -> honest.add(new Emulator(card, recipe)
                            .product(given.get(0), given.get(1).transposed())));
        }
        String inside = setup.get(1).isEmpty() ? "" : ", quantising inside";
        honest.forEach(result -> score.accept(" honest" + inside, result));
        double[] right = run.apply(1, "").toDoubles();
        double spread = honest.stream()
                        .mapToDouble(other -> Products.distance(other.toDoubles(), right))
                        .max()
                        .orElseThrow()
                + Products.distance(right, new double[right.length])
                        * recipe.output().unitRoundoff()
                        / 2;
        for (String fault : QuantisedKernels.FAULTS) {
            Dense result = run.apply(1, fault);
            if ((!fault.equals("saturate at int16") || setup.get(2).matches("int8.*|q8_0")) && random.nextBoolean()) {
                Score.unseen(fault, recipe, result.toDoubles(), right, Products.MATERIAL * spread)
                        .or(() -> Products.distance(result.toDoubles(), reference)
                                        <= 1.25 * Products.distance(right, reference)
                                ? Optional.of(Score.unseen(fault, Score.NO_WORSE))
                                : Optional.empty())
                        .ifPresentOrElse(scores::add, () -> score.accept(fault + inside, result));
            }
        }
        return scores;
    }
}
