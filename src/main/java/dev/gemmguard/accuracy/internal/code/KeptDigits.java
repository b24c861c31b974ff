package dev.gemmguard.accuracy.internal.code;

import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.numbers.core.Norm;

/**
 * The decimal digits of some results that survive other roundings.
 *
 * @param result the place of the result that keeps the fewest
 * @param element the place of its element that does
 */
public record KeptDigits(double digits, int result, int element) {
    /** What each element's error is measured against: its own size, or its row's where all of the row errs alike. */
    public static List<double[]> sizes(List<Numbers> results, List<List<double[]>> runs) {
        List<double[]> sizes = new ArrayList<>();
        for (Numbers result : results) {
            double[] values = result.values();
            double[] deviations = deviations(values, runs, sizes.size());
            double[] own = DoubleStream.of(values).map(Math::abs).toArray();
            int length = RowTypes.lengthOf(result);
            for (int start = 0; start < own.length && length >= RowTypes.SHORTEST_ROW; start += length) {
                if (RowTypes.hasEvenErrors(values, deviations, start, length)) {
                    raiseToRow(own, deviations, start, length);
                }
            }
            sizes.add(own);
        }
        return sizes;
    }

    /** An element that errs far more than the row's large ones is of another kind, and keeps its own size. */
    private static void raiseToRow(double[] sizes, double[] deviations, int start, int length) {
        double ofRow = RowTypes.rms(sizes, start, length);
        double ofLarge = IntStream.range(start, start + length)
                .filter(at -> sizes[at] >= ofRow)
                .mapToDouble(at -> deviations[at])
                .max()
                .orElse(0);
        for (int at = start; at < start + length; at++) {
            sizes[at] = deviations[at] <= Oracle.USUAL_LIMIT * ofLarge ? Math.max(sizes[at], ofRow) : sizes[at];
        }
    }

    private static double[] deviations(double[] values, List<List<double[]>> runs, int result) {
        double[] distances = new double[runs.size()];
        double[] deviations = new double[values.length];
        for (int at = 0; at < values.length && !runs.isEmpty(); at++) {
            for (int run = 0; run < distances.length; run++) {
                distances[run] = runs.get(run).get(result)[at] - values[at];
            }
            deviations[at] = Norm.L2.of(distances) / Math.sqrt(distances.length);
        }
        return deviations;
    }

    /** An element that is not finite keeps no digit, and none keeps more than its type holds. A subnormal error costs none. */
    public static KeptDigits of(List<Numbers> results, List<double[]> sizes, List<List<double[]>> runs) {
        KeptDigits fewest = new KeptDigits(runs.isEmpty() ? 0 : Double.POSITIVE_INFINITY, 0, 0);
        for (int result = 0; result < results.size(); result++) {
            double[] deviations = deviations(results.get(result).values(), runs, result);
            FloatFormat format = results.get(result).type() == Numbers.Type.FLOAT ? FloatFormat.FP32 : FloatFormat.FP64;
            for (int at = 0; at < deviations.length; at++) {
                double relative = deviations[at] < format.minNormal() ? 0 : deviations[at] / sizes.get(result)[at];
                double digits = relative < 1 ? -Math.log10(Math.max(relative, format.unitRoundoff())) : 0;
                fewest = digits < fewest.digits ? new KeptDigits(digits, result, at) : fewest;
            }
        }
        return fewest;
    }
}
