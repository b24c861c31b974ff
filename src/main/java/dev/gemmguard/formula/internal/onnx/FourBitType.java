package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.Optional;
import java.util.stream.Stream;

/** ONNX's integers of 4 bits, which are held in a type of 8. */
enum FourBitType {
    UINT4(21, ElementType.U8, 0),
    INT4(22, ElementType.I8, -8);

    static final int BITS = 4;

    final int number;
    final ElementType heldIn;
    final int least;

    FourBitType(int number, ElementType heldIn, int least) {
        this.number = number;
        this.heldIn = heldIn;
        this.least = least;
    }

    static Optional<FourBitType> numbered(long number) {
        return Stream.of(values()).filter(type -> type.number == number).findFirst();
    }

    int most() {
        return least + (1 << BITS) - 1;
    }

    boolean isSigned() {
        return least < 0;
    }
}
