package dev.gemmguard.backend;

import dev.gemmguard.backend.internal.cuda.CublasGemm;
import dev.gemmguard.backend.internal.cuda.CudaDevice;
import dev.gemmguard.backend.internal.cuda.CudaSetup;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.FullBlas;
import dev.gemmguard.precision.PrecisionMode;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** cuBLAS on the chosen device, with default or pedantic math. This class loads without JCuda. */
final class CublasBackend implements Backend {
    private final boolean pedantic;

    CublasBackend(boolean pedantic) {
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
            case BF16X9 -> unavailable().isEmpty() ? obstacleToEmulation() : Optional.empty();
            case TF32X3, BF16X3 -> Optional.of("cuBLAS has no " + mode + " mode");
        };
    }

    /** JCublas cannot ask for the eager strategy, and without it cuBLAS emulates only where that is faster. */
    private static Optional<String> obstacleToEmulation() {
        CudaDevice device = CudaDevice.chosen();
        if (device.libraryRelease() < 120900 || !List.of(100, 103).contains(device.capability())) {
            return Optional.of("bf16x9 needs cuBLAS 12.9 or later, and compute capability 10.0 or 10.3");
        }
        return "eager".equals(System.getenv("CUBLAS_EMULATION_STRATEGY"))
                ? Optional.empty()
                : Optional.of(
                        "bf16x9 needs CUBLAS_EMULATION_STRATEGY=eager in the environment, or cuBLAS may run plain fp32 in its place");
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
        Backends.require(this, mode);
        return CublasGemm.of(mode, pedantic);
    }

    @Override
    public BlasGemm blas(PrecisionMode mode) {
        Backends.require(this, mode);
        return FullBlas.of(CublasGemm.of(mode, pedantic), CudaDevice.chosen().provenance());
    }

    @Override
    public Optional<Gemm> untouched() {
        Backends.require(this, null);
        return pedantic ? Optional.empty() : Optional.of(CublasGemm.untouched());
    }

    @Override
    public Origin origin() {
        return unavailable().isEmpty()
                ? Origin.valueOf(CudaDevice.chosen().provenance().origin().name())
                : Origin.HARDWARE;
    }

    @Override
    public String details() {
        return unavailable().isEmpty() ? CudaDevice.chosen().provenance().details() : "";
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
