package dev.gemmguard.emulation.internal;

/** FP8 through the warp-level mma instruction: two interleaved blocks on the FP16 unit, then an IEEE addition. */
record MmaUnit(BlockUnit half) implements TensorUnit {
    @Override
    public int size() {
        return 2 * half.size();
    }

    @Override
    public double step(double[] a, double[] b, int from, int to, double c) {
        double[] left = new double[size()];
        double[] right = new double[size()];
        for (int offset = 0; offset < to - from; offset++) {
            // Positions 0, 1, 4, 5, ... form the first block, and 2, 3, 6, 7, ... the second.
            int slot = offset / 2 % 2 * half.size() + offset / 4 * 2 + offset % 2;
            left[slot] = a[from + offset];
            right[slot] = b[from + offset];
        }
        return half.accumulator().round(half.chain(left, right, 0) + c);
    }
}
