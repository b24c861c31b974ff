package dev.gemmguard.internal;

/** Adds multiples of rows to running sums, in loops that vectorise. They add from left to right, which gives EJML's bits. */
public final class RowSums {
    private RowSums() {}

    /** The first so many rows, each times its factor. */
    public static void add(double[] sums, double[] factors, double[][] rows, int count) {
        int p = 0;
        for (; p + 4 <= count; p += 4) {
            addFour(
                    sums,
                    factors[p],
                    rows[p],
                    factors[p + 1],
                    rows[p + 1],
                    factors[p + 2],
                    rows[p + 2],
                    factors[p + 3],
                    rows[p + 3]);
        }
        for (; p < count; p++) {
            addOne(sums, factors[p], rows[p]);
        }
    }

    public static void addOne(double[] sums, double factor, double[] row) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] += factor * row[j];
        }
    }

    public static void addFour(
            double[] sums,
            double a0,
            double[] b0,
            double a1,
            double[] b1,
            double a2,
            double[] b2,
            double a3,
            double[] b3) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] = sums[j] + a0 * b0[j] + a1 * b1[j] + a2 * b2[j] + a3 * b3[j];
        }
    }

    /** Four sums, because a single chain of additions would wait on itself. */
    public static double dot(double[] x, double[] y) {
        double s0 = 0;
        double s1 = 0;
        double s2 = 0;
        double s3 = 0;
        int p = 0;
        for (; p + 4 <= x.length; p += 4) {
            s0 += x[p] * y[p];
            s1 += x[p + 1] * y[p + 1];
            s2 += x[p + 2] * y[p + 2];
            s3 += x[p + 3] * y[p + 3];
        }
        for (; p < x.length; p++) {
            s0 += x[p] * y[p];
        }
        return (s0 + s1) + (s2 + s3);
    }

    public static double total(double[] parts) {
        double total = 0;
        for (double part : parts) {
            total += part;
        }
        return total;
    }
}
