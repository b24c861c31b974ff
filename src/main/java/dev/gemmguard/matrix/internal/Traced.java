package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Traceable;

/** A back end's plain product, which keeps the back end's origin however it is wrapped. */
public record Traced(Gemm gemm, Provenance provenance) implements Gemm, Traceable {
    public static Gemm of(Gemm gemm, Provenance provenance) {
        return gemm instanceof Traceable known && known.provenance().equals(provenance)
                ? gemm
                : new Traced(gemm, provenance);
    }

    @Override
    public boolean takesDoubles() {
        return Traceable.takesDoubles(gemm);
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        return gemm.multiply(a, b);
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        return gemm.prepare(a, b);
    }
}
