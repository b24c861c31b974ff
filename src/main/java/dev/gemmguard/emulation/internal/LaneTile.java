package dev.gemmguard.emulation.internal;

import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The fast form of a unit's chains, over one tile of the result. Each column is a lane. */
final class LaneTile {
    static final int WIDTH = 256;

    /** A multiple of every step, and small enough for the unpacked part of B to stay in the cache. */
    private static final int DEPTH = 32;

    private final TensorUnit unit;
    private final Dense a;
    private final Dense b;
    private final int firstRow;
    private final int rows;
    private final int firstColumn;
    private final int lanes;
    private final int[] slots;
    private final double[][] values;
    private final double[][] weights;
    private final double[][] nudges;
    private final float[][] flushed;
    private final double[] stored = new double[DEPTH];
    private final double[] left = new double[DEPTH];
    private final double[] leftWeights = new double[DEPTH];
    private final double[] totals;
    private final double[] units;
    private final double[][] scratch;
    private final float[] floats;
    private final boolean[] unsafeRows;
    private final boolean[] unsafeLanes;

    LaneTile(TensorUnit unit, Dense a, Dense b, int firstRow, int rows, int firstColumn, int lanes) {
        this.unit = unit;
        this.a = a;
        this.b = b;
        this.firstRow = firstRow;
        this.rows = rows;
        this.firstColumn = firstColumn;
        this.lanes = lanes;
        slots = IntStream.range(0, DEPTH)
                .map(at -> at - at % unit.size() + unit.slot(at % unit.size()))
                .toArray();
        values = new double[DEPTH][lanes];
        weights = new double[DEPTH][lanes];
        nudges = new double[DEPTH][lanes];
        flushed = new float[unit instanceof Cdna2Unit ? DEPTH : 0][lanes];
        totals = new double[lanes];
        units = new double[lanes];
        scratch = new double[3][lanes];
        floats = new float[lanes];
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

        a.copyRow(firstRow + row, from, depth, stored);
        Arrays.fill(left, 0);
        Arrays.fill(leftWeights, 0);
        for (int p = 0; p < depth; p++) {
            left[slots[p]] = stored[p];
            if (stored[p] != 0) {
                leftWeights[slots[p]] = weight(stored[p], unit.input(), a, firstRow + row, from + p);
                unsafeRows[row] |= isUnsafe(stored[p]);
            }
        }
        for (int block = 0; block < depth && !unsafeRows[row]; block += unit.size()) {
            boolean occupied = false;
            for (int p = block; p < block + unit.size(); p++) {
                occupied |= left[p] != 0;
            }
            // A block of zeros changes nothing, except that the first may round the seed and the last may turn -0 into
            // 0.
            if (occupied || from + block == 0 || from + block + unit.size() >= a.columns()) {
                unit.step(this, sums, block);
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
            int slot = slots[position];
            b.copyRow(from + position, firstColumn, lanes, values[slot]);
            weigh(values[slot], from + position, weights[slot], nudges[slot]);
            for (int lane = 0; lane < lanes && flushed.length > 0; lane++) {
                flushed[slot][lane] = Cdna2Unit.flushed(values[slot][lane], unit.otherInput());
            }
        }
    }

    private void weigh(double[] row, int position, double[] ownWeights, double[] ownNudges) {
        FloatFormat format = unit.otherInput();
        for (int lane = 0; lane < row.length; lane++) {
            double value = row[lane];
            ownNudges[lane] = Math.copySign(Lanes.NUDGE, value);
            ownWeights[lane] = value == 0 ? 0 : weight(value, format, b, position, firstColumn + lane);
            if (isUnsafe(value)) {
                unsafeLanes[lane] = true;
            }
        }
    }

    /** A block-scaled unit adds the scale's exponent to the code's. */
    private static double weight(double value, FloatFormat format, Dense operand, int row, int column) {
        return Lanes.weight(
                operand instanceof Scaled scaled
                        ? Math.scalb(
                                scaled.scaling().multiplier(scaled.scaling().blockOf(row, column)),
                                scaled.code().exponentOf(scaled.codes().get(row, column)))
                        : value,
                format);
    }

    /** Adds some pairs' products to float32 sums, each truncated below the largest. Returns the units, by which the sums stay anchored. */
    double[] addAligned(double[] sums, int block, int count, int alignedBits) {
        Lanes.weighSums(totals, sums);
        return add(sums, block, block + count, alignedBits);
    }

    /** The same for float16 sums, with the smallest exponent that terms are aligned to. */
    double[] addAlignedToHalves(double[] sums, int block, int count, int alignedBits, int floor) {
        Lanes.weighHalves(totals, sums, FloatFormat.powerOfTwo(Math.max(-127, floor) << Lanes.WEIGHT_SHIFT));
        return add(sums, block, block + count, alignedBits);
    }

    /** The same from zero, with the anchor taken off. */
    double[] sumAligned(double[] sums, int block, int count, int alignedBits) {
        Arrays.fill(totals, 0);
        findUnits(block, block + count, alignedBits);
        Lanes.anchorZeros(sums, units);
        addProducts(sums, block, block + count);
        Lanes.release(sums, units);
        return units;
    }

    private double[] add(double[] sums, int block, int end, int alignedBits) {
        findUnits(block, end, alignedBits);
        Lanes.anchor(sums, units);
        addProducts(sums, block, end);
        return units;
    }

    private void findUnits(int block, int end, int alignedBits) {
        for (int p = block; p < end; p += 4) {
            RowSums.addFour(
                    totals,
                    leftWeights[p],
                    weights[p],
                    leftWeights[p + 1],
                    weights[p + 1],
                    leftWeights[p + 2],
                    weights[p + 2],
                    leftWeights[p + 3],
                    weights[p + 3]);
        }
        Lanes.toUnits(totals, units, alignedBits);
    }

    private void addProducts(double[] sums, int block, int end) {
        for (int p = block; p < end; p += 2) {
            if (left[p] != 0 || left[p + 1] != 0) {
                Lanes.add(sums, units, left[p], values[p], nudges[p], left[p + 1], values[p + 1], nudges[p + 1]);
            }
        }
    }

    /** One of three arrays for a step's own use. */
    double[] scratch(int which) {
        return scratch[which];
    }

    float[] floats() {
        return floats;
    }

    double left(int slot) {
        return left[slot];
    }

    float[] flushedRow(int slot) {
        return flushed[slot];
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
