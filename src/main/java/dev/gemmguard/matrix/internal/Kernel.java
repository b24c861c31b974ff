package dev.gemmguard.matrix.internal;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Subjects;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** Code under test, as the engine calls it: any operation, over its inputs in order. */
public interface Kernel extends Traceable {
    static Kernel of(Gemm gemm) {
        return new GemmKernel(gemm);
    }

    /** A layer's kernel, for that one layer. */
    static Kernel of(LayerKernel kernel, Computation layer) {
        return new BoundKernel(Handles.open(kernel).apply(layer), layer);
    }

    Dense compute(List<Dense> inputs);

    /** Does all conversion, allocation and transfer, so that only the kernel is left to time. */
    Gemm.Prepared prepare(List<Dense> inputs);

    /** This kernel as one that computes the given operation; a plain product is lowered onto. */
    default Kernel at(Computation computation) {
        return this;
    }

    /** Computes, and turns an exception or a result of the wrong size into {@link Subjects.Misbehaved}. */
    default Dense call(Computation computation, List<Dense> inputs) {
        return Subjects.sized(
                computation.resultSize(inputs), () -> at(computation).compute(inputs));
    }
}
