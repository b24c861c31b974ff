package dev.gemmguard.matrix.internal;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.operation.internal.kernel.Blas;
import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.operation.internal.kernel.Provenance;
import java.util.EnumSet;
import java.util.function.Consumer;

/** The built-in back ends' BLAS interfaces, which claim all that a BLAS does. */
public final class FullBlas {
    private FullBlas() {}

    /** A row-major kernel that takes its arguments as one call. */
    public static BlasGemm of(Consumer<BlasCall> kernel, Provenance provenance) {
        return Handles.wrap(
                BlasGemm.class,
                new Blas<>(
                        true,
                        kernel,
                        provenance,
                        EnumSet.range(BlasGemm.Part.EMPTY_SIZES, BlasGemm.Part.PROPAGATION),
                        EnumSet.allOf(BlasGemm.Part.class)));
    }
}
