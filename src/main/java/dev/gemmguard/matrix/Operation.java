package dev.gemmguard.matrix;

import dev.gemmguard.operation.internal.ArrayType;
import dev.gemmguard.operation.internal.ConvGeometry;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.operation.internal.Stacked;
import dev.gemmguard.operation.internal.Traceable;
import java.util.Optional;

/**
 * What a kernel computes: a plain product ({@link Shape}), a batch of them ({@link Batch}) or a convolution ({@link
 * Conv2d}). Operands with more than two dimensions travel as a {@link Matrix} whose columns are the last dimension, so
 * {@link Matrix#toFloats} gives the usual flat array.
 */
public sealed interface Operation permits Shape, Batch, Conv2d {
    /** Reads {@code 64x512x4096}, {@code batch:8x64x64x32} or {@code conv:1x3x32x32:16x3x3,stride=2,padding=1}. */
    static Operation parse(String text) {
        Lowering lowering = Lowering.parse(text);
        if (lowering instanceof ConvGeometry geometry) {
            return new Conv2d(geometry);
        }
        Shape shape = Shape.of(lowering.shape().m(), lowering.shape().n(), lowering.depth());
        return ((Stacked) lowering).batched() ? Batch.of(lowering.parts(), shape) : shape;
    }

    /** A kernel for this one operation, over flat arrays. */
    @FunctionalInterface
    interface Kernel {
        /** Fills {@code c} from {@code a} and {@code b}: for a convolution, the output from the input and the weights. */
        void run(float[] a, float[] b, float[] c);
    }

    /** Adapts a kernel that computes this operation. */
    default Gemm ofFloats(Kernel kernel) {
        return new ArrayGemm<>(
                ArrayType.FLOATS, Optional.of(Lowering.parse(toString())), (a, b, c, m, n, k) -> kernel.run(a, b, c));
    }

    /** Computes this operation with a plain matrix multiply, called once per group or batch entry. */
    default Gemm loweredOnto(Gemm gemm) {
        Lowering lowering = Lowering.parse(toString());
        boolean computesThis =
                gemm instanceof Traceable known && known.boundTo().equals(Optional.of(lowering));
        return lowering.isPlain() || computesThis ? gemm : new Lowered(lowering, gemm);
    }
}
