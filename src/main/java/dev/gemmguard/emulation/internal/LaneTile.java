package dev.gemmguard.emulation.internal;

import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;

/**
 * The fast form of {@link BlockUnit}, over one tile of the result. Each column is a lane. The loops over products are
 * short, have one index and no branch, so that the JIT compiler turns them into vector instructions.
 */
final class LaneTile {
    static final int WIDTH = 256;

    /** A multiple of every block size, and small enough for the unpacked part of B to stay in the cache. */
    private static final int DEPTH = 32;

    /** Adding this many units to a sum makes every later addition round to a whole unit. */
    private static final double ANCHOR = 0x1.8p52;

    /** Moving a term this many units toward zero turns rounding to nearest into truncation. */
    private static final double NUDGE = 0.5 - 0x1p-25;

    /** A value weighs 2^(8 e). No block has 2^8 products, so their total weight shows the largest exponent among them. */
    private static final int WEIGHT_SHIFT = 3;

    private final BlockUnit unit;
    private final Dense a;
    private final Dense b;
    private final int firstRow;
    private final int rows;
    private final int firstColumn;
    private final int lanes;
    private final double[][] values;
    private final double[][] weights;
    private final double[][] nudges;
    private final double[] left = new double[DEPTH];
    private final double[] totals;
    private final double[] units;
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
        weights = new double[DEPTH][lanes];
        nudges = new double[DEPTH][lanes];
        totals = new double[lanes];
        units = new double[lanes];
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
                advance(sums[row], row, from, depth);
            }
        }
        store(sums, c);
    }

    private void advance(double[] sums, int row, int from, int depth) {
        Arrays.fill(left, depth, DEPTH, 0);
        a.copyRow(firstRow + row, from, depth, left);
        for (int block = 0; block < depth && !unsafeRows[row]; block += unit.size()) {
            boolean occupied = false;
            for (int p = block; p < block + unit.size(); p++) {
                occupied |= left[p] != 0;
                unsafeRows[row] |= isUnsafe(left[p]);
            }
            // A block of zeros changes nothing, except that the first may round the seed and the last may turn -0 into
            // 0.
            if (occupied || from + block == 0 || from + block + unit.size() >= a.columns()) {
                step(sums, block);
            }
        }
    }

    /** Within these bounds every weight is in range, and no float32 sum is subnormal or overflows. */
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
                weights[position][lane] = weight(value);
                nudges[position][lane] = Math.copySign(NUDGE, value);
            }
        }
    }

    private double weight(double value) {
        return weight(value, unit.input());
    }

    private static double weight(double value, FloatFormat format) {
        return value == 0 ? 0 : FloatFormat.powerOfTwo(format.exponentOf(value) << WEIGHT_SHIFT);
    }

    private void step(double[] sums, int block) {
        int end = block + unit.size();
        if (unit.accumulator() == FloatFormat.FP32) {
            weighSums(totals, sums);
        } else {
            weighHalves(totals, sums, FloatFormat.powerOfTwo(Math.max(-127, unit.floor()) << WEIGHT_SHIFT));
        }
        for (int p = block; p < end; p += 4) {
            RowSums.addFour(
                    totals,
                    weight(left[p]),
                    weights[p],
                    weight(left[p + 1]),
                    weights[p + 1],
                    weight(left[p + 2]),
                    weights[p + 2],
                    weight(left[p + 3]),
                    weights[p + 3]);
        }
        toUnits(totals, units, unit.alignedBits());
        anchor(sums, units);
        for (int p = block; p < end; p += 2) {
            if (left[p] != 0 || left[p + 1] != 0) {
                add(sums, units, left[p], values[p], nudges[p], left[p + 1], values[p + 1], nudges[p + 1]);
            }
        }
        if (unit.accumulator() == FloatFormat.FP32) {
            cut(sums, units, FloatFormat.powerOfTwo(-unit.resultBits()));
        } else {
            roundToHalves(sums, units);
        }
    }

    private static void weighSums(double[] totals, double[] sums) {
        for (int j = 0; j < totals.length; j++) {
            double lead = leadingPower(sums[j]);
            double fourth = (lead * lead) * (lead * lead);
            totals[j] = fourth * fourth;
        }
    }

    private static void weighHalves(double[] totals, double[] sums, double floor) {
        for (int j = 0; j < totals.length; j++) {
            totals[j] = floor + weight(sums[j], FloatFormat.FP16);
        }
    }

    /** The leading power of two, with the value's sign: Rump's unit in the first place. */
    private static double leadingPower(double value) {
        double spread = value * (0x1p52 + 1);
        return spread - spread * (1 - 0x1p-53);
    }

    private static void toUnits(double[] totals, double[] units, int alignedBits) {
        long offset = 1023L - (1024 >> WEIGHT_SHIFT) - alignedBits;
        for (int j = 0; j < units.length; j++) {
            // Doubling makes the exponent's bias 1024, which the shift divides evenly.
            long exponent = Double.doubleToRawLongBits(2 * totals[j]) >>> (52 + WEIGHT_SHIFT);
            units[j] = Double.longBitsToDouble((exponent + offset) << 52);
        }
    }

    /** Adds a sum's positive and negative parts apart, so that truncating it needs no sign. */
    private static void anchor(double[] sums, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            double half = 0.5 * sums[j];
            double nudged = Math.abs(half) - units[j] * NUDGE;
            sums[j] = units[j] * ANCHOR + (nudged + half) - (nudged - half);
        }
    }

    private static void add(
            double[] sums,
            double[] units,
            double a0,
            double[] values0,
            double[] nudges0,
            double a1,
            double[] values1,
            double[] nudges1) {
        double sign0 = Math.copySign(1, a0);
        double sign1 = Math.copySign(1, a1);
        for (int j = 0; j < sums.length; j++) {
            sums[j] = sums[j]
                    + (a0 * values0[j] - sign0 * nudges0[j] * units[j])
                    + (a1 * values1[j] - sign1 * nudges1[j] * units[j]);
        }
    }

    private static void cut(double[] sums, double[] units, double lastPlace) {
        double toNudge = lastPlace * NUDGE;
        double toAnchor = lastPlace * ANCHOR;
        for (int j = 0; j < sums.length; j++) {
            double sum = sums[j] - units[j] * ANCHOR;
            double lead = leadingPower(sum);
            sums[j] = sum - lead * toNudge + lead * toAnchor - lead * toAnchor;
        }
    }

    private static void roundToHalves(double[] sums, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] = FloatFormat.FP16.round(sums[j] - units[j] * ANCHOR);
        }
    }

    /** What the lanes could not be trusted with, or overflowed on, goes to the scalar form. */
    private void store(double[][] sums, float[] c) {
        double[][] columns = new double[lanes][];
        for (int row = 0; row < rows; row++) {
            double[] wholeRow = null;
            for (int lane = 0; lane < lanes; lane++) {
                double sum = sums[row][lane];
                if (unsafeRows[row] || unsafeLanes[lane] || !Double.isFinite(sum)) {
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
