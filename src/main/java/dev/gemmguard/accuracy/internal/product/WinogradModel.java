package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.product.Winograd;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * The errors of a convolution by Winograd's method: those of the transformed sums, carried to each output. They grow
 * steeply with the tile, so a larger tile than the smallest counts only where the result's errors have its pattern.
 */
final class WinogradModel implements Oracle.Model {
    /** The roundings that three transforms in float32 add to each term. */
    private static final int WIDE_ROUNDINGS = 14;

    /** In 16 bits a transform is rounded once or twice, and not after each addition. */
    private static final int NARROW_ROUNDINGS = 3;

    /**
     * Tiles of 4 and more have errors at their corners that are 2.2 to 6 times those inside, whatever the interpolation
     * points. This is the logarithm of 1.8.
     */
    private static final double CORNERS_OVER_INSIDE = 0.6;

    private static final double STANDARD_ERRORS = 3;

    private final Oracle.Model direct;
    private final ProductOracle oracle;
    private final Recipe mode;
    private final List<Winograd> tilings;
    private final double[] variances;

    WinogradModel(Oracle.Model direct, ProductOracle oracle, Recipe mode, List<Winograd> tilings) {
        this.direct = direct;
        this.oracle = oracle;
        this.mode = mode;
        this.tilings = tilings;
        variances = variances(tilings.get(0));
    }

    private WinogradModel(WinogradModel smallest, List<Winograd> larger) {
        direct = smallest.direct;
        oracle = smallest.oracle;
        mode = smallest.mode;
        tilings = List.of();
        variances = smallest.variances.clone();
        for (Winograd tiling : larger) {
            double[] more = variances(tiling);
            Arrays.setAll(variances, index -> Math.max(variances[index], more[index]));
        }
    }

    @Override
    public Oracle.Model fittedTo(IntToDoubleFunction errors) {
        return new WinogradModel(
                this,
                tilings.stream()
                        .skip(1)
                        .filter(tiling -> mayHavePattern(tiling, errors))
                        .toList());
    }

    /** Too few elements refute nothing. */
    private boolean mayHavePattern(Winograd tiling, IntToDoubleFunction errors) {
        TreeMap<Integer, List<Double>> byEdges = new TreeMap<>();
        for (int index : Spread.indices(variances.length, 1 << 14)) {
            double logarithm = Math.log(Math.abs(errors.applyAsDouble(index)) / Math.sqrt(variances[index]));
            if (Double.isFinite(logarithm)) {
                byEdges.computeIfAbsent(
                                tiling.edgesAt(tiling.placeOf(oracle.window().row(index))), unused -> new ArrayList<>())
                        .add(logarithm);
            }
        }
        if (byEdges.size() < 2) {
            return true;
        }
        List<Double> corners = byEdges.lastEntry().getValue();
        List<Double> inside = byEdges.firstEntry().getValue();
        double wanted = (tiling.size() < 4 ? 0 : CORNERS_OVER_INSIDE / 2) * (byEdges.lastKey() - byEdges.firstKey());
        return !(mean(corners)
                        - mean(inside)
                        + STANDARD_ERRORS * Math.sqrt(varianceOfMean(corners) + varianceOfMean(inside))
                < wanted);
    }

    private static double mean(List<Double> values) {
        return values.stream().mapToDouble(value -> value).average().orElseThrow();
    }

    /** The logarithm of a normal value's size has a variance of pi squared over 8, which a small sample may understate. */
    private static double varianceOfMean(List<Double> values) {
        double mean = mean(values);
        double variance =
                mean(values.stream().map(value -> Math.pow(value - mean, 2)).toList());
        return Math.max(variance, Math.PI * Math.PI / 8) / values.size();
    }

    private double[] variances(Winograd tiling) {
        Window window = oracle.window();
        ErrorModel sums = new ErrorModel(mode, tiling.terms(), false, false, oracle.unit());
        double rounding = Math.pow(ErrorModel.ROUNDING * mode.output().unitRoundoff(), 2);
        double perSquare = sums.usualInputVariance(1)
                + sums.noise(1, 1, 0, 0).sums()
                + Math.pow(sums.drift(1, 1, 0, 0), 2)
                + rounding * (mode.output().width() > 16 ? WIDE_ROUNDINGS : NARROW_ROUNDINGS);
        double[] references = oracle.values(mode);
        double[] all = new double[window.size()];
        for (int part = 0; part < window.parts().length; part++) {
            int group = window.parts()[part];
            int start = part * window.perPart();
            List<double[]> filters = IntStream.of(window.columns())
                    .parallel()
                    .mapToObj(filter -> squares(
                            tiling,
                            tiling.ofWeights(),
                            term -> tiling.kernel(oracle.factors.inputs.get(1), group, filter, term),
                            oracle.scaleB))
                    .toList();
            IntStream.range(0, window.rows().length)
                    .boxed()
                    .collect(Collectors.groupingBy(row -> tiling.tileOf(group, window.rows()[row])))
                    .entrySet()
                    .parallelStream()
                    .forEach(tile -> {
                        double[] pixels = squares(
                                tiling,
                                tiling.ofInput(),
                                term -> tiling.patch(oracle.factors.inputs.get(0), tile.getKey(), term),
                                oracle.scaleA);
                        for (int column = 0; column < filters.size(); column++) {
                            double[] outputs = atOutputs(tiling, pixels, filters.get(column));
                            for (int row : tile.getValue()) {
                                int index = start + row * filters.size() + column;
                                all[index] = perSquare
                                        * (anyPoints(outputs, tiling.placeOf(window.rows()[row]))
                                                + Math.pow(references[index] / oracle.unit(), 2));
                            }
                        }
                    });
        }
        return all;
    }

    /** Per term and point, a square between the transformed value's and that of the values which cancel in it. */
    private static double[] squares(
            Winograd tiling, Winograd.Transform transform, IntFunction<double[]> ofTerm, double scale) {
        Winograd.Transform squared = transform.squared();
        double[] squares = new double[tiling.terms() * tiling.points()];
        for (int term = 0; term < tiling.terms(); term++) {
            double[] values = DoubleStream.of(ofTerm.apply(term))
                    .map(value -> Double.isFinite(value) ? value * scale : 0)
                    .toArray();
            double[] transformed = transform.of(values);
            RowMap.SQUARE.apply(values);
            double[] uncancelled = squared.of(values);
            for (int point = 0; point < transformed.length; point++) {
                squares[term * transformed.length + point] =
                        (transformed[point] * transformed[point] + uncancelled[point]) / 2;
            }
        }
        return squares;
    }

    private static double[] atOutputs(Winograd tiling, double[] pixels, double[] filter) {
        double[] sums = new double[tiling.points()];
        for (int from = 0; from < pixels.length; from += sums.length) {
            for (int point = 0; point < sums.length; point++) {
                sums[point] += pixels[from + point] * filter[from + point];
            }
        }
        return tiling.toOutput().squared().of(sums);
    }

    /** Other interpolation points turn the tile's pattern round, or flatten it. */
    private static double anyPoints(double[] outputs, int place) {
        return Math.max(
                Math.max(
                        RowSums.total(outputs) / outputs.length,
                        DoubleStream.of(outputs).max().orElseThrow() / 3),
                Math.max(outputs[place], outputs[outputs.length - 1 - place]));
    }

    @Override
    public Noise noise(int index) {
        return joined(direct.noise(index), variances[index]);
    }

    /** Such a kernel rounds other values than the operands, so none of its error can be predicted. */
    private static Noise joined(Noise own, double variance) {
        return new Noise(0, own.inputs() + Math.max(own.sums(), variance), own.drift(), own.output());
    }

    /** Errors that pile up in the direct sum do so in the transformed ones too. */
    @Override
    public IntFunction<Oracle.Replayed> replay() {
        IntFunction<Oracle.Replayed> replay = direct.replay();
        return index -> {
            Oracle.Replayed met = replay.apply(index);
            double widening = Math.pow(met.noise().scale() / direct.noise(index).scale(), 2);
            return new Oracle.Replayed(
                    joined(met.noise(), widening * variances[index]), met.ofA(), met.ofB(), met.ofSums());
        };
    }
}
