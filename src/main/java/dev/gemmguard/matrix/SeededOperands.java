package dev.gemmguard.matrix;

import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Lowering;
import dev.gemmguard.matrix.internal.Size;
import java.util.Random;

/** Generates workloads. {@link Random} is the one generator whose every bit the Java specification fixes. */
final class SeededOperands {
    private SeededOperands() {}

    static Dense generate(Values values, Operation operation, long seed, boolean isA, boolean wide) {
        Lowering lowering = Lowering.of(operation);
        Size size = Size.of(isA ? lowering.sizesOfA() : lowering.sizesOfB());
        // Neighbouring seeds would start alike, so they are spread first.
        Random random = new Random((2 * seed + (isA ? 1 : 2)) * 0x9E37_79B9_7F4A_7C15L
                + operation.toString().hashCode());
        Dense drawn = Dense.generate(size.rows(), size.columns(), wide, (row, column) -> switch (values) {
            case NORMAL, CANCELLING -> random.nextGaussian();
            case POSITIVE -> random.nextDouble();
            case WIDE_RANGE ->
                Math.scalb(1 + random.nextDouble(), random.nextInt(20) - 16) * (random.nextBoolean() ? 1 : -1);
            case RELU -> isA ? Math.max(0, random.nextGaussian()) : random.nextGaussian();
        });
        return values == Values.CANCELLING ? mirrored(drawn, lowering, isA) : drawn;
    }

    /** Repeats the first half of k in the second: A as it is, and B negated and slightly disturbed. */
    private static Dense mirrored(Dense drawn, Lowering lowering, boolean isA) {
        double[] values = drawn.toDoubles();
        Shape shape = lowering.shape();
        int half = shape.k() / 2;
        for (int part = 0; part < lowering.parts(); part++) {
            for (int line = 0; line < (isA ? shape.m() : shape.n()); line++) {
                for (int position = 0; position < half; position++) {
                    int from = isA ? lowering.indexInA(part, line, position) : lowering.indexInB(part, position, line);
                    int to = isA
                            ? lowering.indexInA(part, line, position + half)
                            : lowering.indexInB(part, position + half, line);
                    if (from >= 0 && to >= 0) {
                        values[to] = isA ? values[from] : values[to] * 0x1p-10 - values[from];
                    }
                }
            }
        }
        return Dense.wrap(drawn.rows(), drawn.columns(), values).stored(drawn.isWide());
    }
}
