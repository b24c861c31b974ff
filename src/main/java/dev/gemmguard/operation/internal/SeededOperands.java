package dev.gemmguard.operation.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Random;

/** Generates workloads. {@link Random} is the one generator whose every bit the Java specification fixes. */
public final class SeededOperands {
    public static final List<String> KINDS = List.of("normal", "positive", "wide-range", "cancelling", "relu");

    private SeededOperands() {}

    /** The generator for one input of an operation. Neighbouring seeds would start alike, so they are spread first. */
    public static Random random(Object operation, long seed, int input) {
        return new Random((2 * seed + input + 1) * 0x9E37_79B9_7F4A_7C15L
                + operation.toString().hashCode());
    }

    /** What a kernel's tensors hold: 16 bits where its operands and results have 16, or where it rounds every step. */
    public static FloatFormat formatOfTensors(Recipe mode) {
        boolean isAll16Bits = mode.output().width() == 16 && mode.a().format() == mode.output();
        return mode.steps().format().orElse(isAll16Bits ? mode.output() : mode.storage());
    }

    /** Values that were drawn as floats, in a format that may be narrower. */
    public static Dense storedIn(FloatFormat format, Dense drawn) {
        return format.holds(FloatFormat.FP32) ? drawn : drawn.map(false, value -> format.round(format.saturate(value)));
    }

    public static Dense draw(String kind, List<Integer> sizes, boolean isFirst, boolean wide, Random random) {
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
}
