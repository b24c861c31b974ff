package dev.gemmguard.operation.internal.product;

import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.tensor.internal.Dense;

/** Generates the two factors of a product. */
final class SeededFactors {
    private SeededFactors() {}

    static Dense generate(String kind, Lowering lowering, long seed, boolean isA, boolean wide) {
        Dense drawn = SeededOperands.draw(
                kind,
                isA ? lowering.sizesOfA() : lowering.sizesOfB(),
                isA,
                wide,
                SeededOperands.random(lowering, seed, isA ? 0 : 1));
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
