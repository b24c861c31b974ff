package example;

/** A float32 matrix multiply with the kind of switch that GemmGuard exists to catch. */
public final class MyKernel {
    private static final boolean FAST_MATH = Boolean.getBoolean("kernel.fastMath");

    private MyKernel() {}

    public static void multiply(float[] a, float[] b, float[] c, int m, int n, int k) {
        for (int i = 0; i < m; i++) {
            for (int j = 0; j < n; j++) {
                float sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += load(a[i * k + p]) * load(b[p * n + j]);
                }
                c[i * n + j] = sum;
            }
        }
    }

    /** Fast math keeps 11 significant bits, as TF32 does. */
    private static float load(float value) {
        int bits = Float.floatToRawIntBits(value);
        return FAST_MATH ? Float.intBitsToFloat((bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFF) : value;
    }
}
