package dev.gemmguard.backend;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.precision.PrecisionMode;
import java.util.EnumSet;
import java.util.Set;
import org.ejml.EjmlVersion;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;

/** The kernels of GemmGuard's own copy of EJML. Java fixes their arithmetic, so they give the same bits everywhere. */
final class EjmlBackend implements Backend {
    @Override
    public String name() {
        return "ejml";
    }

    @Override
    public Set<PrecisionMode> modes() {
        return EnumSet.of(PrecisionMode.FP64, PrecisionMode.FP32);
    }

    @Override
    public Gemm gemm(PrecisionMode mode) {
        Backends.require(this, mode);
        return mode == PrecisionMode.FP64
                ? Gemm.ofDoubles((a, b, c, m, n, k) -> CommonOps_DDRM.mult(
                        DMatrixRMaj.wrap(m, k, a), DMatrixRMaj.wrap(k, n, b), DMatrixRMaj.wrap(m, n, c)))
                : Gemm.ofFloats((a, b, c, m, n, k) -> CommonOps_FDRM.mult(
                        FMatrixRMaj.wrap(m, k, a), FMatrixRMaj.wrap(k, n, b), FMatrixRMaj.wrap(m, n, c)));
    }

    @Override
    public String details() {
        return "EJML " + EjmlVersion.VERSION;
    }
}
