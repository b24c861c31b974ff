package dev.gemmguard.emulation.internal;

import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Arrays;

/**
 * The fast form of {@link BlockUnit} for a float32 accumulator, over one tile of the result. Each column is a lane. The
 * loops are short, have one index and no branch, so that the JIT compiler turns them into vector instructions.
 */
final class LaneTile {
    static final int WIDTH = 256;
    /** A multiple of every block size, and small enough for the unpacked part of B to stay in the cache. */
    private static final int DEPTH = 32;
    /** Adding this many units to a sum makes every later addition round to a whole unit. */
    private static final double ANCHOR = 0x1.8p52;
    /** Moving a term this many units toward zero turns rounding to nearest into truncation. */
    private static final double NUDGE = 0.5 - 0x1p-25;

    private final BlockUnit unit;
    private final Dense a;
    private final Dense b;
    private final int firstRow;
    private final int rows;
    private final int firstColumn;
    private final int lanes;
    private final double[][] values;
    private final double[][] powers;
    private final double[][] signs;
    private final double[] left = new double[DEPTH];
    private final double[] lead;
    private final double[] top;
    private final double[] nudge;
    private final boolean[] unsafeRows;
    private final boolean[] unsafeLanes;

    LaneTile(BlockUnit unit, Dense a, Dense b, int firstRow, int rows, int firstColumn, int lanes) {
        this.unit = unit;
        this.a = a;
        this.b = b;
        this.firstRow = firstRow;
        this.rows = rows;
        this.firstColumn = firstColumn;
        this.lanes = lanes;
        values = new double[DEPTH][lanes];
        powers = new double[DEPTH][lanes];
        signs = new double[DEPTH][lanes];
        lead = new double[lanes];
        top = new double[lanes];
        nudge = new double[lanes];
        unsafeRows = new boolean[rows];
        unsafeLanes = new boolean[lanes];
    }

    /** Replaces the tile's elements of {@code c}, which start the chains, by the results. */
    void compute(float[] c) {
        double[][] sums = new double[rows][lanes];
        for (int row = 0; row < rows; row++) {
            for (int lane = 0; lane < lanes; lane++) {
                sums[row][lane] = c[index(row, lane)];
                unsafeRows[row] |= isUnsafe(sums[row][lane]);
            }
        }
        for (int from = 0; from < a.columns(); from += DEPTH) {
            int depth = Math.min(DEPTH, a.columns() - from);
            unpack(from, depth);
            for (int row = 0; row < rows; row++) {
                Arrays.fill(left, 0);
                a.copyRow(firstRow + row, from, depth, left);
                // Cutting a sum keeps its leading power, so each step leaves this ready for the next.
                leadingPowers(sums[row], lead);
                for (int block = 0; block < depth && !unsafeRows[row]; block += unit.size()) {
                    boolean occupied = false;
                    for (int p = block; p < block + unit.size(); p++) {
                        occupied |= left[p] != 0;
                        unsafeRows[row] |= isUnsafe(left[p]);
                    }
                    // A block of zeros changes nothing, once the first has rounded the seed.
                    if (occupied || from + block == 0) {
                        step(sums[row], block);
                    }
                }
            }
        }
        store(sums, c);
    }

    /** Within these bounds no chain can meet a floor, a subnormal or an overflow. */
    private static boolean isUnsafe(double value) {
        double size = Math.abs(value);
        return size != 0 && !(size >= 0x1p-48 && size <= 0x1p40);
    }

    private void unpack(int from, int depth) {
        for (int position = 0; position < depth; position++) {
            b.copyRow(from + position, firstColumn, lanes, values[position]);
            for (int lane = 0; lane < lanes; lane++) {
                double value = values[position][lane];
                unsafeLanes[lane] |= isUnsafe(value);
                powers[position][lane] = power(value);
                signs[position][lane] = Math.copySign(1, value);
            }
        }
    }

    private double power(double value) {
        return value == 0 ? 0 : FloatFormat.powerOfTwo(unit.input().exponentOf(value));
    }

    private void step(double[] sums, int block) {
        int end = block + unit.size();
        double toUnit = FloatFormat.powerOfTwo(-unit.alignedBits());
        magnitudes(lead, top);
        for (int p = block; p < end; p += 2) {
            if (left[p] != 0 || left[p + 1] != 0) {
                raise(top, power(left[p]) / 2, powers[p], power(left[p + 1]) / 2, powers[p + 1]);
            }
        }
        scale(top, toUnit * NUDGE, nudge);
        anchor(sums, lead, nudge, top, toUnit * ANCHOR);
        for (int p = block; p < end; p += 2) {
            if (left[p] != 0 || left[p + 1] != 0) {
                add(sums, nudge, left[p], values[p], signs[p], left[p + 1], values[p + 1], signs[p + 1]);
            }
        }
        release(sums, top, toUnit * ANCHOR, lead);
        double lastPlace = FloatFormat.powerOfTwo(-unit.resultBits());
        cut(sums, lead, lastPlace * NUDGE, lastPlace * ANCHOR);
    }

    private static void leadingPowers(double[] from, double[] into) {
        for (int j = 0; j < into.length; j++) {
            into[j] = leadingPower(from[j]);
        }
    }

    /** The leading power of two, with the value's sign: Rump's unit in the first place. */
    private static double leadingPower(double value) {
        double spread = value * (0x1p52 + 1);
        return spread - spread * (1 - 0x1p-53);
    }

    private static void magnitudes(double[] from, double[] into) {
        for (int j = 0; j < into.length; j++) {
            into[j] = Math.abs(from[j]);
        }
    }

    private static void scale(double[] from, double factor, double[] into) {
        for (int j = 0; j < into.length; j++) {
            into[j] = from[j] * factor;
        }
    }

    /** For powers of two, (x + y + |x - y|) / 2 is exactly the larger. */
    private static void raise(double[] top, double half0, double[] powers0, double half1, double[] powers1) {
        for (int j = 0; j < top.length; j++) {
            double x = half0 * powers0[j];
            double y = half1 * powers1[j];
            double larger = x + y + Math.abs(x - y);
            top[j] = (larger + top[j] + Math.abs(larger - top[j])) * 0.5;
        }
    }

    private static void anchor(double[] sums, double[] lead, double[] nudge, double[] top, double toAnchor) {
        for (int j = 0; j < sums.length; j++) {
            double sign = lead[j] / (Math.abs(lead[j]) + 0x1p-600);
            sums[j] = top[j] * toAnchor + (sums[j] - sign * nudge[j]);
        }
    }

    private static void add(
            double[] sums,
            double[] nudge,
            double a0,
            double[] values0,
            double[] signs0,
            double a1,
            double[] values1,
            double[] signs1) {
        double sign0 = Math.copySign(1, a0);
        double sign1 = Math.copySign(1, a1);
        for (int j = 0; j < sums.length; j++) {
            sums[j] = sums[j]
                    + (a0 * values0[j] - sign0 * signs0[j] * nudge[j])
                    + (a1 * values1[j] - sign1 * signs1[j] * nudge[j]);
        }
    }

    private static void release(double[] sums, double[] top, double toAnchor, double[] lead) {
        for (int j = 0; j < sums.length; j++) {
            double sum = sums[j] - top[j] * toAnchor;
            sums[j] = sum;
            lead[j] = leadingPower(sum);
        }
    }

    private static void cut(double[] sums, double[] lead, double toNudge, double toAnchor) {
        for (int j = 0; j < sums.length; j++) {
            double anchor = lead[j] * toAnchor;
            sums[j] = sums[j] - lead[j] * toNudge + anchor - anchor;
        }
    }

    private void store(double[][] sums, float[] c) {
        double[][] columns = new double[lanes][];
        for (int row = 0; row < rows; row++) {
            double[] wholeRow = null;
            for (int lane = 0; lane < lanes; lane++) {
                double sum = sums[row][lane];
                if (unsafeRows[row] || unsafeLanes[lane]) {
                    wholeRow = wholeRow == null ? a.row(firstRow + row) : wholeRow;
                    columns[lane] = columns[lane] == null ? b.column(firstColumn + lane) : columns[lane];
                    sum = unit.chain(wholeRow, columns[lane], c[index(row, lane)]);
                }
                c[index(row, lane)] = (float) sum;
            }
        }
    }

    private int index(int row, int lane) {
        return (firstRow + row) * b.columns() + firstColumn + lane;
    }
}
