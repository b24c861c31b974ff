package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** A back end's plain product, which keeps the back end's origin however it is wrapped. */
public record Traced(Kernel product, Provenance provenance) implements Kernel {
    public static Gemm of(Gemm gemm, Provenance provenance) {
        return gemm instanceof Traceable known && known.provenance().equals(provenance)
                ? gemm
                : new Traced(Kernel.of(gemm), provenance).asGemm();
    }

    @Override
    public boolean takesDoubles() {
        return product.takesDoubles();
    }

    @Override
    public Dense compute(List<Dense> inputs) {
        return product.compute(inputs);
    }

    @Override
    public Gemm.Prepared prepare(List<Dense> inputs) {
        return product.prepare(inputs);
    }
}
