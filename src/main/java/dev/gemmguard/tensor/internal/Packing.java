package dev.gemmguard.tensor.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.FloatFormat;

/** Codes and scales as bytes. */
public final class Packing {
    private Packing() {}

    /** The layout that the format's kernels read. */
    public static byte[] usual(Scaled values) {
        if (values.blocks().isPresent()) {
            return values.blocks().get().clone();
        }
        return GgmlBlocks.of(values.scheme())
                .filter(type -> type != GgmlBlocks.MXFP4)
                .map(type -> type.pack(values))
                .orElseGet(() -> codes(values.codes(), values.code()));
    }

    /** Row after row. Codes of four bits go two to a byte, the even one low, and each row starts a byte. */
    public static byte[] codes(Dense codes, Code code) {
        int perByte = 8 / code.width();
        int width = Parallel.ceilDiv(codes.columns(), perByte);
        byte[] packed = new byte[codes.rows() * width];
        for (int row = 0; row < codes.rows(); row++) {
            for (int column = 0; column < codes.columns(); column++) {
                int at = row * width + column / perByte;
                packed[at] = (byte) (packed[at] | code.encode(codes.get(row, column)) << (column % perByte * 4));
            }
        }
        return packed;
    }

    /** Codes of four bits, from bytes that were read as numbers. */
    public static Dense nibbles(Dense bytes, Size size, Code code) {
        int width = bytes.size() / size.rows();
        return Dense.generate(
                size.rows(),
                size.columns(),
                false,
                (row, column) -> code.decode(((int) bytes.at(row * width + column / 2) >> (column % 2 * 4)) & 15));
    }

    public static double fromE8m0(byte pattern) {
        return pattern == -1 ? Double.NaN : FloatFormat.powerOfTwo((pattern & 255) - 127);
    }

    public static byte toE8m0(double scale) {
        return (byte) (Math.getExponent(scale) + 127);
    }
}
