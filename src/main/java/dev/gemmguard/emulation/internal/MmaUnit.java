package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Arrays;

/** FP8 through the warp-level mma instruction: two interleaved blocks on the FP16 unit, then an IEEE addition. */
public record MmaUnit(BlockUnit half) implements TensorUnit {
    @Override
    public int size() {
        return 2 * half.size();
    }

    @Override
    public double step(double[] a, double[] b, int from, int to, double c) {
        double[] left = new double[size()];
        double[] right = new double[size()];
        for (int offset = 0; offset < to - from; offset++) {
            int slot = slot(offset);
            left[slot] = a[from + offset];
            right[slot] = b[from + offset];
        }
        return half.accumulator().round(half.chain(left, right, 0) + c);
    }

    /** Positions 0, 1, 4, 5, ... form the first block, and 2, 3, 6, 7, ... the second. */
    @Override
    public int slot(int offset) {
        return offset / 2 % 2 * half.size() + offset / 4 * 2 + offset % 2;
    }

    @Override
    public void step(LaneTile tile, double[] sums, int block) {
        double[] own = tile.scratch(0);
        Arrays.fill(own, 0);
        half.step(tile, own, block);
        half.step(tile, own, block + half.size());
        FloatFormat format = half.accumulator();
        for (int j = 0; j < sums.length; j++) {
            sums[j] = format == FloatFormat.FP32 ? (float) (own[j] + sums[j]) : format.round(own[j] + sums[j]);
        }
    }

    @Override
    public FloatFormat input() {
        return half.input();
    }

    @Override
    public FloatFormat otherInput() {
        return half.otherInput();
    }

    @Override
    public TensorUnit swapped() {
        return this;
    }
}
