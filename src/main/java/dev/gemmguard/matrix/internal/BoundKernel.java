package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.operation.internal.ArrayKernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;

/** A kernel over flat arrays, for one layer. */
record BoundKernel(ArrayKernel<?> arrays, Computation layer) implements Kernel {
    @Override
    public Dense compute(List<Dense> inputs) {
        return arrays.compute(inputs, layer.resultSize(inputs));
    }

    @Override
    public Gemm.Prepared prepare(List<Dense> inputs) {
        return arrays.prepare(inputs, layer.resultSize(inputs))::run;
    }

    @Override
    public Provenance provenance() {
        return Provenance.OWN_CODE;
    }

    @Override
    public Optional<Computation> boundTo() {
        return Optional.of(layer);
    }
}
