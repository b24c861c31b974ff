package dev.gemmguard.matrix;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.internal.FlatKernel;
import dev.gemmguard.matrix.internal.Lowered;
import dev.gemmguard.operation.internal.kernel.ArrayType;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.operation.internal.product.ConvGeometry;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.Stacked;
import dev.gemmguard.operation.internal.table.LayerParser;
import java.util.Optional;

/**
 * What a kernel computes: a plain product ({@link Shape}), a batch of them ({@link Batch}) or a convolution
 * ({@link Conv2d}). Operands with more than two dimensions travel as a {@link Matrix} whose columns are the last
 * dimension, so {@link Matrix#toFloats} gives the usual flat array.
 */
public abstract sealed class Operation extends Handle<Lowering> permits Shape, Batch, Conv2d {
    Operation(Lowering lowering) {
        super(lowering);
    }

    /** Reads {@code 64x512x4096}, {@code batch:8x64x64x32} or {@code conv:1x3x32x32:16x3x3,stride=2,padding=1}. */
    public static Operation parse(String text) {
        Lowering lowering = LayerParser.parseShape(text);
        if (lowering instanceof Stacked stacked) {
            return stacked.batched() ? new Batch(stacked) : new Shape(stacked);
        }
        return new Conv2d((ConvGeometry) lowering);
    }

    /** A kernel for this one operation, over flat arrays. */
    @FunctionalInterface
    public interface Kernel {
        /** Fills {@code c} from {@code a} and {@code b}: for a convolution, the output from the input and the weights. */
        void run(float[] a, float[] b, float[] c);
    }

    /** Adapts a kernel that computes this operation. */
    public Gemm ofFloats(Kernel kernel) {
        return FlatKernel.ofProduct(
                        ArrayType.FLOATS, Optional.of(Handles.open(this)), (a, b, c, m, n, k) -> kernel.run(a, b, c))
                .asGemm();
    }

    /** Computes this operation with a plain matrix multiply, called once per group or batch entry. */
    public Gemm loweredOnto(Gemm gemm) {
        Lowering lowering = Handles.open(this);
        boolean computesThis =
                gemm instanceof Traceable known && known.boundTo().equals(Optional.of(lowering));
        return lowering.isPlain() || computesThis ? gemm : Lowered.of(lowering, gemm);
    }

    /** The form that {@link #parse} reads. */
    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
