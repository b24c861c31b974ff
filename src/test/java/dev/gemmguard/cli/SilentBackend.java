package dev.gemmguard.cli;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.testing.Kernels;
import java.util.Optional;
import java.util.Set;

/** A library whose default is TF32, and whose explicit TF32 mode does nothing. */
public final class SilentBackend implements Backend {
    @Override
    public String name() {
        return "silent";
    }

    @Override
    public Set<PrecisionMode> modes() {
        return Set.of(FP32, TF32);
    }

    @Override
    public Gemm gemm(PrecisionMode mode) {
        return Kernels.fp32();
    }

    @Override
    public Optional<Gemm> untouched() {
        return Optional.of(Kernels.rounding(TF32));
    }
}
