package dev.gemmguard.backend;

import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import java.util.Optional;
import java.util.Set;

/**
 * A library or device with a matrix multiply in one or more modes. List an implementation in {@code
 * META-INF/services/dev.gemmguard.backend.Backend}, and the suite runs it. Its constructor must be cheap and must not
 * fail: load native code in {@link #unavailable}.
 */
public interface Backend {
    /** The name that selects this back end and keys its goldens. */
    String name();

    Set<PrecisionMode> modes();

    /** The kernel for one of {@link #modes}. */
    Gemm gemm(PrecisionMode mode);

    /** Modes with keys that the suite runs too, such as {@code fp32+b=bf16}. */
    default Set<DeclaredMode> declaredModes() {
        return Set.of();
    }

    /** The kernel to hold to a mode with keys. Unless overridden, it is that of the mode's preset. */
    default Gemm gemm(DeclaredMode mode) {
        return gemm(mode.preset());
    }

    /** Why this back end cannot run here, with the remedy; empty if it can. */
    default Optional<String> unavailable() {
        return Optional.empty();
    }

    /** Why a mode that one would expect is not among {@link #modes}. The suite shows such a mode as skipped. */
    default Optional<String> whyNot(PrecisionMode mode) {
        return Optional.empty();
    }

    /** What a float32 caller gets who sets nothing. It must compute in {@code fp32}. */
    default Optional<Gemm> untouched() {
        return modes().contains(PrecisionMode.FP32) ? Optional.of(gemm(PrecisionMode.FP32)) : Optional.empty();
    }

    /** The kernel behind the full BLAS interface, for the contract. */
    default BlasGemm blas(PrecisionMode mode) {
        return BlasGemm.of(gemm(mode));
    }

    default Origin origin() {
        return Origin.HARDWARE;
    }

    /** Versions and devices, recorded with each result. */
    default String details() {
        return "";
    }

    /** Whether every machine gives the same bits. If not, baselines are kept only under an environment label. */
    default boolean isReproducible() {
        return true;
    }

    /** A shape large enough for this back end to use its main kernels; the suite probes and times it. */
    default Shape typicalShape() {
        return Shape.of(128, 128, 256);
    }
}
