package dev.gemmguard.backend.internal.cuda;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.backend.internal.Availability;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.BlasKernel;
import dev.gemmguard.precision.PrecisionMode;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;

/** cuBLAS on the chosen device, with default or pedantic math. This class loads without JCuda. */
public final class CublasBackend implements Backend {
    private final boolean pedantic;

    public CublasBackend(boolean pedantic) {
        this.pedantic = pedantic;
    }

    @Override
    public String name() {
        return pedantic ? "cublas-pedantic" : "cublas";
    }

    @Override
    public Optional<String> unavailable() {
        return CudaSetup.problem();
    }

    @Override
    public Set<PrecisionMode> modes() {
        Set<PrecisionMode> modes = EnumSet.of(PrecisionMode.FP64, PrecisionMode.FP32);
        Arrays.stream(PrecisionMode.values())
                .filter(mode -> !pedantic && obstacle(mode).isEmpty())
                .forEach(modes::add);
        return modes;
    }

    private Optional<String> obstacle(PrecisionMode mode) {
        return switch (mode) {
            case FP64, FP32 -> Optional.empty();
            case TF32, BF16, BF16_OUT16 -> needsCapability(mode, 80);
            case FP16, FP16_OUT16, FP16_ACC16 -> needsCapability(mode, 53);
            case FP8_E4M3, FP8_E5M2 -> Optional.of("FP8 needs cuBLASLt, which JCublas does not bind");
            case BF16X9 -> Optional.of("JCublas 12.6 predates cuBLAS's bf16x9 emulation");
            case TF32X3, BF16X3 -> Optional.of("cuBLAS has no " + mode + " mode");
        };
    }

    private Optional<String> needsCapability(PrecisionMode mode, int needed) {
        int capability = unavailable().isEmpty() ? CudaDevice.chosen().capability() : needed;
        return capability >= needed
                ? Optional.empty()
                : Optional.of(mode + " needs compute capability " + Text.fixed(needed / 10.0, 1)
                        + ", and this card has " + Text.fixed(capability / 10.0, 1));
    }

    @Override
    public Optional<String> whyNot(PrecisionMode mode) {
        return pedantic ? Optional.empty() : obstacle(mode);
    }

    @Override
    public Gemm gemm(PrecisionMode mode) {
        Availability.require(this, mode);
        return CublasGemm.of(mode, pedantic);
    }

    @Override
    public BlasGemm blas(PrecisionMode mode) {
        Availability.require(this, mode);
        return BlasKernel.of(BlasGemm.Layout.ROW_MAJOR, CublasGemm.of(mode, pedantic));
    }

    @Override
    public Optional<Gemm> untouched() {
        Availability.require(this);
        return pedantic ? Optional.empty() : Optional.of(CublasGemm.untouched());
    }

    @Override
    public Origin origin() {
        return unavailable().isEmpty() ? CudaDevice.chosen().origin() : Origin.HARDWARE;
    }

    @Override
    public String details() {
        return unavailable().isEmpty() ? CudaDevice.chosen().details() : "";
    }

    @Override
    public boolean isReproducible() {
        return false;
    }

    @Override
    public Shape typicalShape() {
        return origin() == Origin.STAND_IN ? Backend.super.typicalShape() : Shape.of(2048, 2048, 2048);
    }
}
