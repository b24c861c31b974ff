package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Ordinary cores: one fused multiply-add per position, in order. Real kernels may choose another order. */
final class FusedChains {
    private FusedChains() {}

    static Dense multiply(Dense a, Dense b, Dense start, FloatFormat format) {
        return format == FloatFormat.FP32 && !a.isWide() ? floats(a, b, start) : doubles(a, b, start, format);
    }

    private static Dense floats(Dense a, Dense b, Dense start) {
        int n = b.columns();
        float[] flat = b.toFloats();
        float[][] right = new float[b.rows()][];
        Arrays.setAll(right, position -> Arrays.copyOfRange(flat, position * n, (position + 1) * n));
        float[] c = start.toFloats();
        IntStream.range(0, a.rows()).parallel().forEach(row -> {
            float[] sums = Arrays.copyOfRange(c, row * n, (row + 1) * n);
            for (int position = 0; position < right.length; position++) {
                add(sums, (float) a.get(row, position), right[position]);
            }
            System.arraycopy(sums, 0, c, row * n, n);
        });
        return Dense.wrap(a.rows(), n, c);
    }

    private static Dense doubles(Dense a, Dense b, Dense start, FloatFormat format) {
        double[][] right = new double[b.rows()][];
        Arrays.setAll(right, b::row);
        double[] c = new double[start.size()];
        IntStream.range(0, a.rows()).parallel().forEach(row -> {
            double[] sums = start.row(row);
            for (int position = 0; position < right.length; position++) {
                add(sums, a.get(row, position), right[position]);
                if (format != FloatFormat.FP64) {
                    Arrays.setAll(sums, column -> format.round(sums[column]));
                }
            }
            System.arraycopy(sums, 0, c, row * sums.length, sums.length);
        });
        return Dense.wrap(a.rows(), b.columns(), c);
    }

    private static void add(float[] sums, float factor, float[] row) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] = Math.fma(factor, row[j], sums[j]);
        }
    }

    private static void add(double[] sums, double factor, double[] row) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] = Math.fma(factor, row[j], sums[j]);
        }
    }
}
