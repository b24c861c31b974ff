package dev.gemmguard.probe;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.probe.internal.Prober;
import dev.gemmguard.probe.internal.Sweep;
import java.util.List;

/**
 * Names a kernel's arithmetic from at most 16 calls at your own shape. Each element of each result is an experiment whose
 * exact answer does not depend on the order of addition, so no tolerance is involved.
 */
public final class Probe {
    private Probe() {}

    public static Arithmetic measure(Gemm gemm, Operation operation) {
        return new Arithmetic(Prober.measure(Kernel.of(gemm), Handles.open(operation)));
    }

    /**
     * Varies m, n and k in turn from 1 up to the given shape, and bisects each change of arithmetic.
     *
     * @return sentences such as "tf32 from m = 16 on (fp32 below), at n = 64, k = 256"; none if nothing changes
     */
    public static List<String> sweep(Gemm gemm, Shape largest) {
        return Sweep.switchPoints(Kernel.of(gemm), Handles.open(largest).shape());
    }
}
