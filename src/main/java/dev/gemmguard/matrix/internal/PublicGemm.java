package dev.gemmguard.matrix.internal;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Traceable;
import java.util.List;
import java.util.Optional;

/** A product's {@link Kernel} as users hold it. The engine takes the kernel out again, and calls it directly. */
record PublicGemm(Kernel kernel) implements Gemm, Traceable {
    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        return Handles.wrap(Matrix.class, kernel.compute(List.of(Handles.open(a), Handles.open(b))));
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        return kernel.prepare(List.of(Handles.open(a), Handles.open(b)));
    }

    @Override
    public Provenance provenance() {
        return kernel.provenance();
    }

    @Override
    public Optional<Computation> boundTo() {
        return kernel.boundTo();
    }
}
