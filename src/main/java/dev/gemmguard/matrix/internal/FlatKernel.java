package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.ArrayKernel;
import dev.gemmguard.operation.internal.kernel.ArrayType;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Optional;

/** A user's kernel over flat arrays: for one operation, or else for a plain product of any shape. */
public record FlatKernel(ArrayKernel<?> arrays, Optional<Computation> boundTo) implements Kernel {
    /** A product's kernel, whatever the type of its arrays. */
    public interface Product<T> {
        void run(T a, T b, T c, int m, int n, int k);
    }

    public static <T> Kernel ofProduct(ArrayType<T> type, Optional<Computation> boundTo, Product<T> product) {
        ArrayKernel<T> arrays = new ArrayKernel<>(
                type,
                boundTo.isEmpty() ? ArrayKernel.Takes.ANY_PRODUCT : ArrayKernel.Takes.ONE_PRODUCT,
                List.of("A", "B"),
                (inputs, c, m, n, k) -> product.run(inputs.get(0), inputs.get(1), c, m, n, k));
        return new FlatKernel(arrays, boundTo);
    }

    private Size resultSize(List<Dense> inputs) {
        return boundTo.map(bound -> bound.resultSize(inputs))
                .orElseGet(() -> Size.ofProduct(inputs.get(0), inputs.get(1)));
    }

    @Override
    public Dense compute(List<Dense> inputs) {
        return arrays.compute(inputs, resultSize(inputs));
    }

    @Override
    public Gemm.Prepared prepare(List<Dense> inputs) {
        return arrays.prepare(inputs, resultSize(inputs))::run;
    }

    @Override
    public Provenance provenance() {
        return Provenance.OWN_CODE;
    }

    @Override
    public boolean takesDoubles() {
        return arrays.takesDoubles();
    }
}
