package dev.gemmguard.matrix;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.ArrayKernel;
import dev.gemmguard.operation.internal.ArrayType;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Optional;

/** A kernel over flat arrays as a {@link Gemm}. */
final class ArrayGemm<T> implements Gemm, Traceable {
    interface Kernel<T> {
        void run(T a, T b, T c, int m, int n, int k);
    }

    private final Optional<Computation> boundTo;
    private final ArrayKernel<T> arrays;

    ArrayGemm(ArrayType<T> type, Optional<Computation> boundTo, Kernel<T> kernel) {
        this.boundTo = boundTo;
        arrays = new ArrayKernel<>(
                type,
                boundTo.isEmpty() ? ArrayKernel.Takes.ANY_PRODUCT : ArrayKernel.Takes.ONE_PRODUCT,
                List.of("A", "B"),
                (inputs, c, m, n, k) -> kernel.run(inputs.get(0), inputs.get(1), c, m, n, k));
    }

    @Override
    public Provenance provenance() {
        return Provenance.OWN_CODE;
    }

    @Override
    public Optional<Computation> boundTo() {
        return boundTo;
    }

    @Override
    public boolean takesDoubles() {
        return arrays.takesDoubles();
    }

    private Size resultSize(List<Dense> inputs) {
        return boundTo.map(bound -> bound.resultSize(inputs))
                .orElseGet(() -> Size.ofProduct(inputs.get(0), inputs.get(1)));
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        List<Dense> inputs = List.of(Handles.open(a), Handles.open(b));
        return new Matrix(arrays.compute(inputs, resultSize(inputs)));
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        List<Dense> inputs = List.of(Handles.open(a), Handles.open(b));
        return arrays.prepare(inputs, resultSize(inputs))::run;
    }
}
