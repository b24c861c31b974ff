package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Dims;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;

/** Judges any number of results of one product, sharing the reference work between them. */
public interface Verifier {
    /** Products with more multiply-adds than this, 2048 cubed, are screened. */
    double LARGEST_FULL_CHECK = 0x1p33;

    Judgement judge(Dense result, Recipe mode, Tolerance tolerance);

    static Verifier of(Dense a, Dense b, boolean forceFull) {
        Size size = Size.ofProduct(a, b);
        return screens(new Dims(size.rows(), size.columns(), a.columns()), forceFull) ? screening(a, b) : full(a, b);
    }

    static Verifier full(Dense a, Dense b) {
        Reference reference = new Reference(a, b, Window.all(Size.ofProduct(a, b)));
        return (result, mode, tolerance) -> Judge.judge(reference, result, mode, tolerance);
    }

    static Verifier screening(Dense a, Dense b) {
        return new Screen(a, b);
    }

    /** The heap needed besides the operands and the result. */
    static long heapBytes(Computation computation, boolean forceFull) {
        Lowering lowering = (Lowering) computation;
        return lowering.parts() * heapBytes(lowering.shape(), forceFull)
                + (lowering.isPlain() ? 0 : 8 * lowering.elements());
    }

    private static long heapBytes(Dims shape, boolean forceFull) {
        return screens(shape, forceFull)
                ? 1024L * ((long) shape.m() + shape.n() + shape.k())
                : 25L * shape.m() * shape.n();
    }

    private static boolean screens(Dims shape, boolean forceFull) {
        return !forceFull && (double) shape.m() * shape.n() * shape.k() > LARGEST_FULL_CHECK;
    }
}
