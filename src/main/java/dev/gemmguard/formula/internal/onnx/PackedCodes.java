package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;

/** Codes of 2, 4 or 8 bits that lie in bytes, from the lowest bits up. */
final class PackedCodes {
    private PackedCodes() {}

    /** Each row starts at a new byte, and may end in padding. */
    static Dense unpack(Dense bytes, int rows, int length, int bits, boolean isSigned) {
        int perByte = Byte.SIZE / bits;
        int rowBytes = bytes.size() / rows;
        if (bytes.size() % rows != 0 || (long) rowBytes * perByte < length) {
            throw new GemmGuardException(
                    bytes.size() + " bytes do not hold " + rows + " rows of " + length + " codes of " + bits + " bits");
        }
        Memory.require((long) Float.BYTES * rows * length, "unpacking " + rows + " rows of " + length + " codes");
        float[] codes = new float[length == 0 ? 0 : Sizes.count(List.of(rows, length))];
        for (int row = 0; row < rows; row++) {
            for (int at = 0; at < length; at++) {
                // At the top of an int, a shift down extends the sign or not.
                int atTop = (int) bytes.at(row * rowBytes + at / perByte) << (Integer.SIZE - bits * (at % perByte + 1));
                codes[row * length + at] = isSigned ? atTop >> (Integer.SIZE - bits) : atTop >>> (Integer.SIZE - bits);
            }
        }
        return Dense.wrap(rows, length, codes);
    }
}
