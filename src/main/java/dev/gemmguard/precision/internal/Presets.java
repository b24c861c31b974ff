package dev.gemmguard.precision.internal;

import dev.gemmguard.internal.Names;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The arithmetics that have a name. */
public final class Presets {
    public static final Recipe FP64 =
            preset("fp64", FloatFormat.FP64, 1, Accumulator.nearest(FloatFormat.FP64), FloatFormat.FP64);
    public static final Recipe FP32 =
            preset("fp32", FloatFormat.FP32, 1, Accumulator.nearest(FloatFormat.FP32), FloatFormat.FP32);
    public static final Recipe TF32 = tensorCore("tf32", FloatFormat.TF32, 1, FloatFormat.FP32);
    public static final Recipe BF16 = tensorCore("bf16", FloatFormat.BF16, 1, FloatFormat.FP32);
    public static final Recipe FP16_OUT16 = tensorCore("fp16-out16", FloatFormat.FP16, 1, FloatFormat.FP16);
    public static final Recipe FP16_ACC16 =
            preset("fp16-acc16", FloatFormat.FP16, 1, Accumulator.nearest(FloatFormat.FP16), FloatFormat.FP16);
    public static final Recipe BF16X9 = tensorCore("bf16x9", FloatFormat.BF16, 3, FloatFormat.FP32);

    /** Exact sums of integers. It is no kind of rounding, so nothing looks for it among the presets. */
    public static final Recipe INT8 = preset("int8", FloatFormat.FP32, 1, FP32.accumulator(), FloatFormat.FP32);

    /** Every floating-point preset. A suite runs only those that its back ends list, so a new row turns nobody red. */
    public static final List<Recipe> ALL = List.of(
            FP64,
            FP32,
            TF32,
            BF16,
            tensorCore("fp16", FloatFormat.FP16, 1, FloatFormat.FP32),
            preset("fp8-e4m3", FloatFormat.E4M3, 1, Accumulator.FP8, FloatFormat.FP32),
            preset("fp8-e5m2", FloatFormat.E5M2, 1, Accumulator.FP8, FloatFormat.FP32),
            tensorCore("bf16-out16", FloatFormat.BF16, 1, FloatFormat.BF16),
            FP16_OUT16,
            FP16_ACC16,
            tensorCore("tf32x3", FloatFormat.TF32, 2, FloatFormat.FP32),
            tensorCore("bf16x3", FloatFormat.BF16, 2, FloatFormat.FP32),
            BF16X9);

    /** In the order of the table, and then by spelling. */
    public static final Comparator<Recipe> ORDER = Comparator.<Recipe>comparingInt(recipe -> ALL.indexOf(recipe.base()))
            .thenComparing(Recipe::toString);

    /** By the usual throughput of a GPU, and then by the memory that sums and results take. */
    public static final Comparator<Recipe> CHEAPEST_FIRST = Comparator.comparingInt(Presets::cost)
            .thenComparingInt(recipe -> recipe.accumulator().format().width())
            .thenComparingInt(recipe -> recipe.output().width())
            .thenComparing(ORDER);

    private static final Map<String, Recipe> BY_NAME = byName();

    private Presets() {}

    private static Recipe preset(
            String name, FloatFormat input, int terms, Accumulator accumulator, FloatFormat output) {
        return new Recipe(
                name,
                new Input(input, terms),
                new Input(input, terms),
                Optional.empty(),
                accumulator,
                0,
                Optional.empty(),
                output,
                Optional.empty(),
                Recipe.Algorithm.DIRECT,
                OtherSteps.USUAL,
                Decoding.PLAIN);
    }

    private static Recipe tensorCore(String name, FloatFormat input, int terms, FloatFormat output) {
        return preset(name, input, terms, Accumulator.TENSOR_CORE, output);
    }

    private static Map<String, Recipe> byName() {
        Map<String, Recipe> names = new LinkedHashMap<>();
        ALL.forEach(preset -> names.put(preset.preset(), preset));
        names.put(INT8.preset(), INT8);
        names.put("highest", FP32);
        names.put("high", TF32);
        names.put("medium", BF16);
        return names;
    }

    public static Recipe named(String name) {
        Recipe exact = BY_NAME.get(name);
        return exact != null
                ? exact
                : Names.find("mode", name.replace('_', '-'), BY_NAME.entrySet(), Map.Entry::getKey)
                        .getValue();
    }

    /** The mode of a result that declares none. Its own format counts only where its inputs account for that. */
    public static Recipe ofData(Set<FloatFormat> inputs, FloatFormat result) {
        if (inputs.equals(Set.of(FloatFormat.FP64))
                || (inputs.contains(FloatFormat.FP64) && result == FloatFormat.FP64)) {
            return FP64;
        }
        Recipe products = ALL.stream()
                .filter(preset ->
                        !preset.isSplit() && inputs.equals(Set.of(preset.a().format())))
                .findFirst()
                .orElse(FP32);
        boolean isOfCodes = !inputs.isEmpty() && inputs.stream().allMatch(input -> input.width() == Byte.SIZE);
        boolean keepsNarrow = result.width() == Short.SIZE && (inputs.contains(result) || isOfCodes);
        return keepsNarrow ? products.withOutput(result).simplest() : products;
    }

    /** Tensor cores are about eight times as fast as ordinary ones, and twice as fast at half the width. */
    private static int cost(Recipe recipe) {

        return !recipe.usesTensorCores()
                ? 8 * recipe.storage().width()
                : recipe.products()
                        * Math.max(
                                recipe.a().format().width(), recipe.b().format().width());
    }
}
