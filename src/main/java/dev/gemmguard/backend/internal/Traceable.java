package dev.gemmguard.backend.internal;

import dev.gemmguard.backend.Origin;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.matrix.internal.Lowered;
import dev.gemmguard.matrix.internal.ScaledProduct;

/** What a kernel runs on, which it can say even when it is handed around without its back end. */
public interface Traceable {
    Origin origin();

    String details();

    /** Looks through GemmGuard's own wrappers. Anyone else's kernel is real code that nothing more is known about. */
    static Traceable of(Object kernel) {
        record Plain(Origin origin, String details) implements Traceable {}
        if (kernel instanceof Lowered lowered) {
            return of(lowered.gemm());
        }
        if (kernel instanceof ScaledProduct scaled) {
            return of(scaled.gemm());
        }
        return kernel instanceof Traceable known
                ? known
                : new Plain(kernel instanceof Emulator ? Origin.EMULATED : Origin.HARDWARE, "");
    }
}
