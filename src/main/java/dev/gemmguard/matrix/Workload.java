package dev.gemmguard.matrix;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Lowering;
import dev.gemmguard.matrix.internal.Size;
import dev.gemmguard.precision.PrecisionMode;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The named operands of one case: seeded values, or your own matrices. */
public final class Workload {
    private final String name;
    private final Operation operation;
    private final Source source;

    private interface Source {
        Matrix operand(boolean isA, boolean wide);
    }

    private record Seeded(Values values, Operation operation, long seed) implements Source {
        @Override
        public Matrix operand(boolean isA, boolean wide) {
            return SeededOperands.generate(values, operation, seed, isA, wide);
        }
    }

    private Workload(String name, Operation operation, Source source) {
        this.name = name;
        this.operation = operation;
        this.source = source;
    }

    /** Seeded values, named as in {@code normal-64x64x64}. */
    public static Workload of(Values values, Operation operation) {
        return of(values, operation, 0);
    }

    /** Another draw of seeded values, named as in {@code normal-64x64x64-seed7}. */
    public static Workload of(Values values, Operation operation, long seed) {
        return new Workload(
                values + "-" + operation + (seed == 0 ? "" : "-seed" + seed),
                operation,
                new Seeded(values, operation, seed));
    }

    /** Your own matrices. The name keys their goldens, so keep it unique and stable. */
    public static Workload of(String name, Matrix a, Matrix b) {
        Size size = Size.ofProduct(a, b);
        return of(name, Shape.of(size.rows(), size.columns(), a.columns()), a, b);
    }

    /** Your own operands for a batch or a convolution. */
    public static Workload of(String name, Operation operation, Matrix a, Matrix b) {
        if (name.isBlank()) {
            throw new GemmGuardException("a workload needs a name");
        }
        Lowering.of(operation).resultSize(a, b);
        return new Workload(name, operation, (isA, wide) -> {
            Dense operand = Dense.of(isA ? a : b);
            return operand.isWide() && !wide ? operand.stored(false) : operand;
        });
    }

    /** Every kind of values at five shapes: square, tall, deep, odd-sized and matrix-vector. */
    public static List<Workload> standard() {
        return Stream.of(
                        Shape.of(64, 64, 64),
                        Shape.of(1000, 4, 4),
                        Shape.of(8, 8, 16384),
                        Shape.of(37, 29, 131),
                        Shape.of(128, 1, 1024))
                .flatMap(shape -> Arrays.stream(Values.values()).map(values -> of(values, shape)))
                .toList();
    }

    public String name() {
        return name;
    }

    public Operation operation() {
        return operation;
    }

    /** The left operand as a kernel in this mode receives it: float64 for {@code fp64}, and otherwise float32. */
    public Matrix a(PrecisionMode mode) {
        return source.operand(true, mode == PrecisionMode.FP64);
    }

    /** The right operand; see {@link #a}. */
    public Matrix b(PrecisionMode mode) {
        return source.operand(false, mode == PrecisionMode.FP64);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Workload that && name.equals(that.name) && source.equals(that.source);
    }

    @Override
    public int hashCode() {
        return name.hashCode();
    }

    @Override
    public String toString() {
        return name;
    }
}
