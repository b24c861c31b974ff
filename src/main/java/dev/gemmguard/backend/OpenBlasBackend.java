package dev.gemmguard.backend;

import com.google.common.base.Suppliers;
import dev.gemmguard.backend.internal.ClassPath;
import dev.gemmguard.backend.internal.OpenBlas;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.precision.PrecisionMode;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Native OpenBLAS, where its optional dependency is present. */
final class OpenBlasBackend implements Backend {
    private final Supplier<Optional<String>> problem = Suppliers.memoize(OpenBlasBackend::load);

    private static Optional<String> load() {
        if (!ClassPath.has("org.bytedeco.openblas.global.openblas_nolapack")) {
            return Optional.of(
                    "OpenBLAS is not on the class path; add org.bytedeco:openblas, and again with your platform's classifier");
        }
        try {
            OpenBlas.gemm(false).multiply(Matrix.of(1, 1, new float[] {1}), Matrix.of(1, 1, new float[] {1}));
            return Optional.empty();
        } catch (LinkageError e) {
            return Optional.of(
                    "the OpenBLAS natives did not load on " + System.getProperty("os.name") + " "
                            + System.getProperty("os.arch")
                            + "; add org.bytedeco:openblas and org.bytedeco:javacpp with your platform's classifier, such as linux-x86_64");
        }
    }

    @Override
    public String name() {
        return "openblas";
    }

    @Override
    public Set<PrecisionMode> modes() {
        return EnumSet.of(PrecisionMode.FP64, PrecisionMode.FP32);
    }

    @Override
    public Optional<String> unavailable() {
        return problem.get();
    }

    @Override
    public Gemm gemm(PrecisionMode mode) {
        Backends.require(this, mode);
        return OpenBlas.gemm(mode == PrecisionMode.FP64);
    }

    @Override
    public BlasGemm blas(PrecisionMode mode) {
        Backends.require(this, mode);
        return OpenBlas.blas(mode == PrecisionMode.FP64);
    }

    @Override
    public String details() {
        return unavailable().isEmpty() ? OpenBlas.version() : "";
    }

    /** OpenBLAS picks its kernels and block sizes by processor. */
    @Override
    public boolean isReproducible() {
        return false;
    }
}
