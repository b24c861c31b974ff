package dev.gemmguard.operation.internal;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.Random;

/** Generates workloads. {@link Random} is the one generator whose every bit the Java specification fixes. */
final class SeededOperands {
    private SeededOperands() {}

    static Dense generate(String kind, Lowering lowering, long seed, boolean isA, boolean wide) {
        Size size = Size.of(isA ? lowering.sizesOfA() : lowering.sizesOfB());
        // Neighbouring seeds would start alike, so they are spread first.
        Random random = new Random((2 * seed + (isA ? 1 : 2)) * 0x9E37_79B9_7F4A_7C15L
                + lowering.toString().hashCode());
        Dense drawn = Dense.generate(size.rows(), size.columns(), wide, (row, column) -> switch (kind) {
            case "normal", "cancelling" -> random.nextGaussian();
            case "positive" -> random.nextDouble();
            case "wide-range" ->
                Math.scalb(1 + random.nextDouble(), random.nextInt(20) - 16) * (random.nextBoolean() ? 1 : -1);
            case "relu" -> isA ? Math.max(0, random.nextGaussian()) : random.nextGaussian();
            default -> throw new IllegalArgumentException(kind);
        });
        return kind.equals("cancelling") ? mirrored(drawn, lowering, isA) : drawn;
    }

    /** Repeats the first half of k in the second: A as it is, and B negated and slightly disturbed. */
    private static Dense mirrored(Dense drawn, Lowering lowering, boolean isA) {
        double[] values = drawn.toDoubles();
        Dims shape = lowering.shape();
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
