package dev.gemmguard.matrix;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.tensor.internal.Size;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** The named operands of one case: seeded values, or your own matrices. */
public final class Workload extends Handle<Case> {
    private final Operation operation;

    private Workload(Case inputs, Operation operation) {
        super(inputs);
        this.operation = operation;
    }

    /** Seeded values, named as in {@code normal-64x64x64}. */
    public static Workload of(Values values, Operation operation) {
        return of(values, operation, 0);
    }

    /** Another draw of seeded values, named as in {@code normal-64x64x64-seed7}. */
    public static Workload of(Values values, Operation operation, long seed) {
        return new Workload(Case.seeded(values.toString(), Handles.open(operation), seed), operation);
    }

    /** Your own matrices. The name keys their goldens, so keep it unique and stable. */
    public static Workload of(String name, Matrix a, Matrix b) {
        Size size = Size.ofProduct(Handles.open(a), Handles.open(b));
        return of(name, Shape.of(size.rows(), size.columns(), a.columns()), a, b);
    }

    /** Your own operands for a batch or a convolution. */
    public static Workload of(String name, Operation operation, Matrix a, Matrix b) {
        return new Workload(
                Case.given(name, Handles.open(operation), List.of(Handles.open(a), Handles.open(b))), operation);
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
        return Handles.open(this).name();
    }

    public Operation operation() {
        return operation;
    }

    /** The left operand as a kernel in this mode receives it: float64 for {@code fp64}, and otherwise float32. */
    public Matrix a(Mode mode) {
        return operand(0, mode);
    }

    /** The right operand; see {@link #a}. */
    public Matrix b(Mode mode) {
        return operand(1, mode);
    }

    private Matrix operand(int index, Mode mode) {
        return new Matrix(Handles.open(this)
                .source()
                .inputs(Handles.open(mode.declared()).isWide())
                .get(index));
    }

    @Override
    public String toString() {
        return name();
    }
}
