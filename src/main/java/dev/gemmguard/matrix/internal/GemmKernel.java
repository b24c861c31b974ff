package dev.gemmguard.matrix.internal;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Batch;
import dev.gemmguard.matrix.Conv2d;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.ConvGeometry;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** A {@link Gemm} as the engine calls it. */
record GemmKernel(Gemm gemm) implements Kernel {
    @Override
    public Dense compute(List<Dense> inputs) {
        return Handles.open(Objects.requireNonNull(
                gemm.multiply(Handles.wrap(Matrix.class, inputs.get(0)), Handles.wrap(Matrix.class, inputs.get(1))),
                "it returned null"));
    }

    @Override
    public Gemm.Prepared prepare(List<Dense> inputs) {
        return gemm.prepare(Handles.wrap(Matrix.class, inputs.get(0)), Handles.wrap(Matrix.class, inputs.get(1)));
    }

    @Override
    public Provenance provenance() {
        return Traceable.provenanceOf(gemm);
    }

    @Override
    public Optional<Computation> boundTo() {
        return gemm instanceof Traceable known ? known.boundTo() : Optional.empty();
    }

    /** A bare lambda may compute the whole operation. To lower onto it would leave that code unchecked. */
    @Override
    public Kernel at(Computation computation) {
        return gemm instanceof Traceable
                        && boundTo().isEmpty()
                        && computation instanceof Lowering lowering
                        && !lowering.isPlain()
                ? new GemmKernel((gemm instanceof Native library ? library.at(lowering) : Optional.<Gemm>empty())
                        .orElseGet(() -> (lowering instanceof ConvGeometry conv
                                        ? Handles.wrap(Conv2d.class, conv)
                                        : Handles.wrap(Batch.class, lowering))
                                .loweredOnto(gemm)))
                : this;
    }
}
