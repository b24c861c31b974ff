package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;

/**
 * A matrix core of the MI300: products are truncated at their own largest exponent, and their sum and the accumulator are
 * then rounded toward minus infinity before they meet. The rule is that of AMD's rocjitsu, after Xie et al., MMA-Sim.
 */
record Cdna3Unit(FloatFormat input, FloatFormat otherInput) implements TensorUnit {
    private static final int ALIGNED_BITS = 24;

    /** FP8's even and odd positions are summed apart. */
    private boolean isFp8() {
        return input.width() == 8;
    }

    @Override
    public int size() {
        return 128 / input.width();
    }

    @Override
    public int slot(int offset) {
        return isFp8() ? offset % 2 * 8 + offset / 2 : offset;
    }

    @Override
    public double step(double[] a, double[] b, int from, int to, double c) {
        double special = c;
        for (int index = from; index < to; index++) {
            double product = a[index] * b[index];
            special += Math.abs(product) >= 0x1p128 ? product * Double.POSITIVE_INFINITY : product;
        }
        if (!Double.isFinite(special)) {
            return special;
        }
        int groups = isFp8() ? 2 : 1;
        double[] sums = new double[2];
        double[] units = {Double.MIN_NORMAL, Double.MIN_NORMAL};
        for (int index = from; index < to; index++) {
            if (a[index] * b[index] != 0) {
                int group = (index - from) % groups;
                units[group] = Math.max(
                        units[group],
                        FloatFormat.powerOfTwo(
                                input.exponentOf(a[index]) + otherInput.exponentOf(b[index]) - ALIGNED_BITS));
            }
        }
        for (int index = from; index < to; index++) {
            int group = (index - from) % groups;
            sums[group] += (double) (long) (a[index] * b[index] / units[group]) * units[group];
        }
        double unit = Math.max(units[0], units[1]);
        return (float) finish(isFp8() ? unlessDistant(c, unit) : c, floor(sums[0], unit) + floor(sums[1], unit), unit)
                + 0.0;
    }

    private static double floor(double value, double unit) {
        return Math.floor(value / unit) * unit;
    }

    private static double lead(double value) {
        return Math.max(Math.abs(Lanes.leadingPower(value)), Float.MIN_NORMAL);
    }

    /** More than 25 binary places below the products, the accumulator is dropped. */
    private static double unlessDistant(double c, double unit) {
        return 2 * lead(c) < unit ? 0 : c;
    }

    /** The unit is that of the products' sum. */
    private static double finish(double c, double sum, double unit) {
        double common = Math.max(unit, lead(c) * 0x1p-24);
        double total = floor(sum, common * 0x1p-8) + floor(c, common);
        return floor(total, lead(total) * 0x1p-31);
    }

    @Override
    public void step(LaneTile tile, double[] sums, int block) {
        double[] products = tile.scratch(0);
        double[] units = tile.sumAligned(products, block, isFp8() ? 8 : size(), ALIGNED_BITS);

        if (isFp8()) {
            double[] ofEven = tile.scratch(1);
            System.arraycopy(units, 0, ofEven, 0, units.length);
            double[] odd = tile.scratch(2);
            tile.sumAligned(odd, block + 8, 8, ALIGNED_BITS);
            join(products, odd, units, ofEven);
            for (int j = 0; j < sums.length; j++) {
                sums[j] = Math.abs(sums[j]) * 2 < units[j] ? unlessDistant(sums[j], units[j]) : sums[j];
            }
        }
        addProducts(sums, products, units);
        roundTotals(sums, units);
    }

    private static void join(double[] even, double[] odd, double[] units, double[] ofEven) {
        for (int j = 0; j < even.length; j++) {
            units[j] = Math.max(units[j], ofEven[j]);
            even[j] = floor(even[j], units[j]) + floor(odd[j], units[j]);
        }
    }

    /** The first half of {@link #finish}, in loops that are short enough to vectorise. */
    private static void addProducts(double[] sums, double[] products, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            units[j] = Math.max(units[j], Math.abs(Lanes.leadingPower(sums[j])) * 0x1p-24);
        }
        for (int j = 0; j < sums.length; j++) {
            products[j] = floor(products[j], units[j] * 0x1p-8);
        }
        for (int j = 0; j < sums.length; j++) {
            sums[j] = products[j] + floor(sums[j], units[j]);
        }
    }

    /** Down to 32 bits, and then to the nearest float32 by adding an anchor and taking it off. */
    private static void roundTotals(double[] sums, double[] units) {
        for (int j = 0; j < sums.length; j++) {
            units[j] = Math.abs(Lanes.leadingPower(sums[j])) * 0x1p-31 + Double.MIN_NORMAL;
        }
        for (int j = 0; j < sums.length; j++) {
            double anchor = units[j] * (0x1p8 * Lanes.ANCHOR);
            sums[j] = floor(sums[j], units[j]) + anchor - anchor;
        }
    }

    @Override
    public TensorUnit swapped() {
        return new Cdna3Unit(otherInput, input);
    }
}
