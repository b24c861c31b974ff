package dev.gemmguard.matrix.internal;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Code that implements {@link Gemm} itself, as the engine calls it. */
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

    @Override
    public Kernel at(Computation computation) {
        if (!(gemm instanceof Traceable)) {
            // A user's own Gemm may compute the whole operation. Calling it part by part would leave that code
            // unchecked.
            return this;
        }
        Kernel inParts = Kernel.super.at(computation);
        if (gemm instanceof Native library && inParts instanceof Lowered lowered) {
            return library.at(lowered.lowering()).map(Kernel::of).orElse(inParts);
        }
        return inParts;
    }
}
