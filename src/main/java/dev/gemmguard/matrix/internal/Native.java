package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.operation.internal.product.Lowering;
import java.util.Optional;

/** A plain product whose library also has kernels of its own for batches or convolutions. */
public interface Native {
    /** Empty where the operation must be lowered onto the plain product. */
    Optional<Gemm> at(Lowering operation);
}
