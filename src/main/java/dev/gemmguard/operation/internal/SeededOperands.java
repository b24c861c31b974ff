package dev.gemmguard.operation.internal;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Random;

/** Generates workloads. {@link Random} is the one generator whose every bit the Java specification fixes. */
final class SeededOperands {
    static final List<String> KINDS = List.of("normal", "positive", "wide-range", "cancelling", "relu");

    private SeededOperands() {}

    /** The generator for one input of an operation. Neighbouring seeds would start alike, so they are spread first. */
    static Random random(Object operation, long seed, int input) {
        return new Random((2 * seed + input + 1) * 0x9E37_79B9_7F4A_7C15L
                + operation.toString().hashCode());
    }

    static Dense draw(String kind, List<Integer> sizes, boolean isFirst, boolean wide, Random random) {
        Size size = Size.of(sizes);
        return Dense.generate(size.rows(), size.columns(), wide, (row, column) -> switch (kind) {
            case "normal", "cancelling" -> random.nextGaussian();
            case "positive" -> random.nextDouble();
            case "wide-range" ->
                Math.scalb(1 + random.nextDouble(), random.nextInt(20) - 16) * (random.nextBoolean() ? 1 : -1);
            case "relu" -> isFirst ? Math.max(0, random.nextGaussian()) : random.nextGaussian();
            default -> throw new IllegalArgumentException(kind);
        });
    }

    static Dense generate(String kind, Lowering lowering, long seed, boolean isA, boolean wide) {
        Dense drawn = draw(
                kind, isA ? lowering.sizesOfA() : lowering.sizesOfB(), isA, wide, random(lowering, seed, isA ? 0 : 1));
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
