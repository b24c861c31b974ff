package dev.gemmguard.emulation.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Blackwell's instruction for MXFP4 and NVFP4, after MMA-Sim. Four exact sums of 16 are scaled, placed at their scales'
 * exponents, and aligned with the accumulator at 35 bits; the float32 result is truncated.
 */
final class Fp4Chains {
    private static final int GROUP = 16;
    private static final int GROUPS = 4;
    private static final int ALIGNED_BITS = 35;

    private Fp4Chains() {}

    /** Tensor scales are left to the caller. */
    static Dense multiply(Scaled a, Scaled b) {
        int k = a.columns();
        int n = b.columns();
        List<double[]> right = IntStream.range(0, k).mapToObj(b.codes()::row).toList();
        List<double[]> rightScales = IntStream.range(0, Parallel.ceilDiv(k, GROUP))
                .mapToObj(group -> IntStream.range(0, n)
                        .mapToDouble(column -> scale(b, group * GROUP, column))
                        .toArray())
                .toList();
        float[] c = new float[a.rows() * n];
        IntStream.range(0, a.rows()).parallel().forEach(row -> {
            double[] left = a.codes().row(row);
            double[][] terms = new double[GROUPS][n];
            double[] leads = new double[n];
            for (int first = 0; first < k; first += GROUP * GROUPS) {
                Arrays.fill(leads, 0);
                for (int group = 0, from = first; group < GROUPS; group++, from += GROUP) {
                    sum(terms[group], left, right, from, Math.min(k, from + GROUP));
                    if (from < k) {
                        place(terms[group], leads, scale(a, row, from), rightScales.get(from / GROUP));
                    }
                }
                for (int column = 0; column < n; column++) {
                    c[row * n + column] = step(c[row * n + column], terms, column, leads[column]);
                }
            }
        });
        return Dense.wrap(a.rows(), n, c);
    }

    private static double scale(Scaled operand, int row, int column) {
        return operand.scaling().scales().at(operand.scaling().blockOf(row, column));
    }

    private static void sum(double[] sums, double[] left, List<double[]> right, int from, int to) {
        Arrays.fill(sums, 0);
        int p = from;
        for (; p + 4 <= to; p += 4) {
            RowSums.addFour(
                    sums,
                    left[p],
                    right.get(p),
                    left[p + 1],
                    right.get(p + 1),
                    left[p + 2],
                    right.get(p + 2),
                    left[p + 3],
                    right.get(p + 3));
        }
        for (; p < to; p++) {
            RowSums.addOne(sums, left[p], right.get(p));
        }
    }

    private static void place(double[] sums, double[] leads, double ofRow, double[] ofColumns) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] *= ofRow * ofColumns[j];
            leads[j] = sums[j] == 0
                    ? leads[j]
                    : Math.max(leads[j], Math.abs(Lanes.leadingPower(ofRow) * Lanes.leadingPower(ofColumns[j])));
        }
    }

    private static float step(double c, double[][] terms, int column, double lead) {
        double plain = c + terms[0][column] + terms[1][column] + terms[2][column] + terms[3][column];
        if (lead == 0 || !Double.isFinite(plain)) {
            return (float) plain;
        }
        int top = Math.max(Math.getExponent(lead), FloatFormat.FP32.exponentOf(c));
        double toUnits = FloatFormat.powerOfTwo(ALIGNED_BITS - top);
        long sum = (long) (c * toUnits);
        for (double[] term : terms) {
            sum += (long) (term[column] * toUnits);
        }
        double exact = (double) sum / toUnits;
        return (float) (Math.abs(exact) >= 0x1p128 ? exact : FloatFormat.FP32.round(exact, Rounding.TRUNCATE));
    }
}
