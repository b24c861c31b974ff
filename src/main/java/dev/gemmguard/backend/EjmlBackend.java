package dev.gemmguard.backend;

import dev.gemmguard.backend.internal.ClassPath;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.precision.PrecisionMode;
import java.util.EnumSet;
import java.util.Set;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;

/** EJML's own kernels. Java fixes their arithmetic, so they give the same bits everywhere. */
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
                ? Gemm.ofEjmlDoubles(CommonOps_DDRM::mult)
                : Gemm.ofEjmlFloats(CommonOps_FDRM::mult);
    }

    @Override
    public String details() {
        return "EJML " + ClassPath.constant(org.ejml.EjmlVersion.class, "VERSION");
    }
}
