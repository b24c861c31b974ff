package example;

/** A matrix-vector product over llama.cpp's Q4_0 blocks: a float16 scale, then 32 codes of four bits. */
public final class Q4Kernel {
    private static final int BLOCK = 32;
    private static final int BLOCK_BYTES = 18;

    /** Plants a fault that has shipped, to show the failure. */
    private static final boolean SWAP_NIBBLES = Boolean.getBoolean("kernel.swapNibbles");

    private Q4Kernel() {}

    /** Each of y's values is one row of the weights times x. */
    public static void multiply(float[] x, byte[] weights, float[] y) {
        for (int row = 0, at = 0; row < y.length; row++) {
            float sum = 0;
            for (int first = 0; first < x.length; first += BLOCK, at += BLOCK_BYTES) {
                float part = 0;
                for (int j = 0; j < BLOCK / 2; j++) {
                    int low = (weights[at + 2 + j] & 15) - 8;
                    int high = ((weights[at + 2 + j] >> 4) & 15) - 8;
                    part += x[first + j] * (SWAP_NIBBLES ? high : low)
                            + x[first + j + BLOCK / 2] * (SWAP_NIBBLES ? low : high);
                }
                sum += part * half((weights[at] & 255) | weights[at + 1] << 8);
            }
            y[row] = sum;
        }
    }

    private static float half(int bits) {
        float size = Float.intBitsToFloat((bits & 0x7FFF) << 13) * 0x1p112f;
        return bits < 0 ? -size : size;
    }
}
