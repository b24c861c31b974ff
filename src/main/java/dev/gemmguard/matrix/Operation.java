package dev.gemmguard.matrix;

import dev.gemmguard.matrix.internal.Lowering;

/**
 * What a kernel computes: a plain product ({@link Shape}), a batch of them ({@link Batch}) or a convolution ({@link
 * Conv2d}). Operands with more than two dimensions travel as a {@link Matrix} whose columns are the last dimension, so
 * {@link Matrix#toFloats} gives the usual flat array.
 */
public sealed interface Operation permits Shape, Batch, Conv2d {
    /** Reads {@code 64x512x4096}, {@code batch:8x64x64x32} or {@code conv:1x3x32x32:16x3x3,stride=2,padding=1}. */
    static Operation parse(String text) {
        return OperationParser.parse(text);
    }

    /** A kernel for this one operation, over flat arrays. */
    @FunctionalInterface
    interface Kernel {
        /** Fills {@code c} from {@code a} and {@code b}: for a convolution, the output from the input and the weights. */
        void run(float[] a, float[] b, float[] c);
    }

    /** Adapts a kernel that computes this operation. */
    default Gemm ofFloats(Kernel kernel) {
        Lowering lowering = Lowering.of(this);
        return new ArrayGemm<>(ArrayType.FLOATS, lowering::resultSize, (a, b, c, m, n, k) -> kernel.run(a, b, c));
    }

    /** Computes this operation with a plain matrix multiply, called once per group or batch entry. */
    default Gemm loweredOnto(Gemm gemm) {
        return Lowering.of(this).onto(gemm);
    }
}
