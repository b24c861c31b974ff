package dev.gemmguard.matrix.internal;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;

/** Code under test, as the engine calls it: any operation, over its inputs in order. */
public interface Kernel extends Traceable {
    static Kernel of(Gemm gemm) {
        return gemm instanceof PublicGemm own ? own.kernel() : new GemmKernel(gemm);
    }

    /** A layer's kernel, for that one layer. */
    static Kernel of(LayerKernel kernel, Computation layer) {
        return new FlatKernel(Handles.open(kernel).apply(layer), Optional.of(layer));
    }

    Dense compute(List<Dense> inputs);

    /** Does all conversion, allocation and transfer, so that only the kernel is left to time. */
    Gemm.Prepared prepare(List<Dense> inputs);

    /** Whether it is known to work on {@code double[]}. */
    default boolean takesDoubles() {
        return false;
    }

    /** For a kernel of two inputs. */
    default Gemm asGemm() {
        return new PublicGemm(this);
    }

    /** This kernel as one that computes the given operation. A plain product is called for each part of a batch or a convolution. */
    default Kernel at(Computation computation) {
        return boundTo().isEmpty() && computation instanceof Lowering lowering && !lowering.isPlain()
                ? new Lowered(lowering, this)
                : this;
    }

    /** Computes, and turns an exception or a result of the wrong size into {@link Subjects.Misbehaved}. */
    default Dense call(Computation computation, List<Dense> inputs) {
        return Subjects.sized(
                computation.resultSize(inputs), () -> at(computation).compute(inputs));
    }
}
