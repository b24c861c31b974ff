package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;

/** Loops over the columns of a tile. They are short, have one index and no branch, so that the JIT compiler turns them into vector instructions. */
final class Lanes {
    /** Adding this many units to a sum makes every later addition round to a whole unit. */
    static final double ANCHOR = 0x1.8p52;

    /** Moving a term this many units toward zero turns rounding to nearest into truncation. */
    static final double NUDGE = 0.5 - 0x1p-25;

    /** A value weighs 2^(8 e). No block has 2^8 products, so their total weight shows the largest exponent among them. */
    static final int WEIGHT_SHIFT = 3;

    private Lanes() {}

    static double weight(double value, FloatFormat format) {
        return value == 0 ? 0 : FloatFormat.powerOfTwo(format.exponentOf(value) << WEIGHT_SHIFT);
    }

    static void weighSums(double[] totals, double[] sums) {
        for (int j = 0; j < totals.length; j++) {
            double lead = leadingPower(sums[j]);
            double fourth = (lead * lead) * (lead * lead);
            totals[j] = fourth * fourth;
        }
    }

    static void weighHalves(double[] totals, double[] sums, double floor) {
        for (int j = 0; j < totals.length; j++) {
            totals[j] = floor + weight(sums[j], FloatFormat.FP16);
        }
    }

    /** The leading power of two, with the value's sign: Rump's unit in the first place. */
    static double leadingPower(double value) {
        double spread = value * (0x1p52 + 1);
        return spread - spread * (1 - 0x1p-53);
    }

    static void toUnits(double[] totals, double[] units, int alignedBits) {
        long offset = 1023L - (1024 >> WEIGHT_SHIFT) - alignedBits;
        for (int j = 0; j < units.length; j++) {
            // Doubling makes the exponent's bias 1024, which the shift divides evenly.
            long exponent = Double.doubleToRawLongBits(2 * totals[j]) >>> (52 + WEIGHT_SHIFT);
            units[j] = Double.longBitsToDouble((exponent + offset) << 52);
        }
    }

    /** Adds a sum's positive and negative parts apart, so that truncating it needs no sign. */
    static void anchor(double[] sums, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            double half = 0.5 * sums[j];
            double nudged = Math.abs(half) - units[j] * NUDGE;
            sums[j] = units[j] * ANCHOR + (nudged + half) - (nudged - half);
        }
    }

    static void anchorZeros(double[] sums, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] = units[j] * ANCHOR;
        }
    }

    static void add(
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

    static void cut(double[] sums, double[] units, double lastPlace) {
        double toNudge = lastPlace * NUDGE;
        double toAnchor = lastPlace * ANCHOR;
        for (int j = 0; j < sums.length; j++) {
            double sum = sums[j] - units[j] * ANCHOR;
            double lead = leadingPower(sum);
            sums[j] = sum - lead * toNudge + lead * toAnchor - lead * toAnchor;
        }
    }

    static void roundToHalves(double[] sums, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] = FloatFormat.FP16.round(sums[j] - units[j] * ANCHOR);
        }
    }

    /** Takes the anchor off again, which leaves the exact sum of the truncated terms. */
    static void release(double[] sums, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            sums[j] -= units[j] * ANCHOR;
        }
    }
}
