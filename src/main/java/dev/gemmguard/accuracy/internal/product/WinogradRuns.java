package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.operation.internal.product.Winograd;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What Winograd's method gives where its transforms are stored in the operands' narrow format. */
final class WinogradRuns {
    /** Libraries agree on the matrices of these tiles alone. */
    private static final Set<Integer> SIZES = Set.of(2, 4);

    /** For the input and for the weights. Where only one side is rounded, the prediction holds whatever is done to the other. */
    private static final List<List<Winograd.Passes>> ROUNDINGS = List.of(
            List.of(Winograd.Passes.AT_THE_END, Winograd.Passes.AT_THE_END),
            List.of(Winograd.Passes.ROWS_FIRST, Winograd.Passes.ROWS_FIRST),
            List.of(Winograd.Passes.COLUMNS_FIRST, Winograd.Passes.COLUMNS_FIRST),
            List.of(Winograd.Passes.AT_THE_END, Winograd.Passes.NOWHERE),
            List.of(Winograd.Passes.ROWS_FIRST, Winograd.Passes.NOWHERE),
            List.of(Winograd.Passes.COLUMNS_FIRST, Winograd.Passes.NOWHERE),
            List.of(Winograd.Passes.NOWHERE, Winograd.Passes.AT_THE_END));

    private WinogradRuns() {}

    static Stream<Hypothesis> of(ProductOracle oracle, int[] indices, Recipe mode) {
        FloatFormat format = mode.a().bits() < mode.base().a().bits()
                ? mode.a().format()
                : mode.base().a().format();
        if (mode.algorithm() != Recipe.Algorithm.DIRECT
                || format.bits() >= FloatFormat.FP32.bits()
                || mode.isSplit()
                || oracle.hasScales(mode)) {
            return Stream.empty();
        }
        return Winograd.of(oracle.factors.lowering).stream()
                .filter(tiling -> SIZES.contains(tiling.size()))
                .flatMap(tiling -> ROUNDINGS.stream()
                        .map(passes -> Hypothesis.arithmetic(
                                mode.withInputs(Input.of(format), Input.of(format))
                                        .withAlgorithm(Recipe.Algorithm.WINOGRAD),
                                ", with tiles of " + tiling.size() + " and transforms in " + format,
                                () -> run(oracle, indices, mode, tiling, passes, format))));
    }

    private static double[] run(
            ProductOracle oracle,
            int[] indices,
            Recipe mode,
            Winograd tiling,
            List<Winograd.Passes> passes,
            FloatFormat format) {
        Window window = oracle.window();
        List<Dense> inputs = oracle.factors.inputs;
        Function<IntFunction<double[]>, double[][]> terms =
                ofTerm -> IntStream.range(0, tiling.terms()).mapToObj(ofTerm).toArray(double[][]::new);
        Map<Winograd.Tile, double[][]> tiles = new HashMap<>();
        Map<Integer, double[][]> filters = new HashMap<>();
        return IntStream.of(indices)
                .mapToDouble(index -> {
                    int group = window.part(index);
                    double[][] pixels = tiles.computeIfAbsent(
                            tiling.tileOf(group, window.row(index)),
                            tile -> terms.apply(term -> tiling.ofInput()
                                    .of(
                                            mode.a().keep(tiling.patch(inputs.get(0), tile, term), mode.rounding()),
                                            passes.get(0),
                                            format)));
                    double[][] weights = filters.computeIfAbsent(
                            window.columnKey(index),
                            unused -> terms.apply(term -> tiling.ofWeights()
                                    .of(
                                            mode.b()
                                                    .keep(
                                                            tiling.kernel(
                                                                    inputs.get(1), group, window.column(index), term),
                                                            mode.rounding()),
                                            passes.get(1),
                                            format)));
                    double[] sums = new double[tiling.points()];
                    for (int term = 0; term < pixels.length; term++) {
                        for (int point = 0; point < sums.length; point++) {
                            sums[point] += pixels[term][point] * weights[term][point];
                        }
                    }
                    return tiling.toOutput().of(sums)[tiling.placeOf(window.row(index))];
                })
                .toArray();
    }
}
