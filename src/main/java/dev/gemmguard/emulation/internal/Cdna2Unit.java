package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.FloatFormat;

/** A matrix core of the MI200, after MMA-Sim: four float32 products, added as a tree and then to the sum, with subnormals flushed. */
record Cdna2Unit(FloatFormat input, FloatFormat otherInput) implements TensorUnit {
    @Override
    public int size() {
        return 4;
    }

    static float flushed(double value, FloatFormat format) {
        float rounded = (float) value;
        return Math.abs(rounded) < format.minNormal() ? 0 * rounded : rounded;
    }

    private static float add(float x, float y) {
        return flushed(x + y, FloatFormat.FP32);
    }

    @Override
    public double step(double[] a, double[] b, int from, int to, double c) {
        float[] products = new float[size()];
        for (int index = from; index < to; index++) {
            products[index - from] =
                    flushed(flushed(a[index], input) * flushed(b[index], otherInput), FloatFormat.FP32);
        }
        return add(flushed(c, FloatFormat.FP32), add(add(products[0], products[1]), add(products[2], products[3])))
                + 0.0;
    }

    @Override
    public void step(LaneTile tile, double[] sums, int block) {
        float[] tree = tile.floats();
        tree(
                tree,
                flushed(tile.left(block), input),
                tile.flushedRow(block),
                flushed(tile.left(block + 1), input),
                tile.flushedRow(block + 1),
                flushed(tile.left(block + 2), input),
                tile.flushedRow(block + 2),
                flushed(tile.left(block + 3), input),
                tile.flushedRow(block + 3));
        for (int j = 0; j < sums.length; j++) {
            sums[j] = (float) sums[j] + tree[j] + 0.0;
        }
    }

    private static void tree(
            float[] into, float a0, float[] b0, float a1, float[] b1, float a2, float[] b2, float a3, float[] b3) {
        for (int j = 0; j < into.length; j++) {
            into[j] = (a0 * b0[j] + a1 * b1[j]) + (a2 * b2[j] + a3 * b3[j]);
        }
    }

    @Override
    public TensorUnit swapped() {
        return new Cdna2Unit(otherInput, input);
    }
}
