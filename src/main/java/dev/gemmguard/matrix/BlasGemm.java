package dev.gemmguard.matrix;

import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.BlasCall;
import java.util.Arrays;
import java.util.List;

/**
 * A kernel with the BLAS interface, C = alpha op(A) op(B) + beta C, and the parts of its contract that it claims. Get one
 * from the factories; do not implement this interface.
 *
 * <pre>{@code BlasGemm.ofFloats(Layout.COLUMN_MAJOR, MyBlas::sgemm).without(Part.OFFSETS).with(Part.REPEATABLE)}</pre>
 */
public interface BlasGemm {
    /** How matrices lie in their arrays. */
    enum Layout {
        ROW_MAJOR,
        COLUMN_MAJOR
    }

    /** The parts of the contract that a kernel may lack. All are claimed by default, except the last three. */
    enum Part {
        /** A size may be 0. */
        EMPTY_SIZES,
        /** A and B may each be transposed. */
        TRANSPOSES,
        /** Alpha and beta may differ from 1 and 0. */
        ALPHA_BETA,
        /** Leading dimensions may be padded. */
        LEADING_DIMENSIONS,
        /** A matrix may start anywhere in its array. */
        OFFSETS,
        /** With beta = 0, C is not read. */
        BETA_ZERO_IGNORES_C,
        /** With alpha = 0, A and B are not read. */
        ALPHA_ZERO_IGNORES_INPUTS,
        /** NaN and infinity reach the elements that depend on them, and no others. */
        PROPAGATION,
        /** Repeated calls give the same bits. */
        REPEATABLE,
        /** Concurrent callers get the same bits as a lone one. */
        CONCURRENT,
        /** A row of the result has the same bits whatever other rows are computed with it. */
        BATCH_INVARIANT;

        @Override
        public String toString() {
            return Names.of(this);
        }
    }

    /** The reference BLAS argument list, with an offset after each array. */
    @FunctionalInterface
    interface FloatKernel {
        void gemm(
                boolean transA,
                boolean transB,
                int m,
                int n,
                int k,
                float alpha,
                float[] a,
                int offsetA,
                int lda,
                float[] b,
                int offsetB,
                int ldb,
                float beta,
                float[] c,
                int offsetC,
                int ldc);
    }

    /** The reference BLAS argument list, with an offset after each array. */
    @FunctionalInterface
    interface DoubleKernel {
        void gemm(
                boolean transA,
                boolean transB,
                int m,
                int n,
                int k,
                double alpha,
                double[] a,
                int offsetA,
                int lda,
                double[] b,
                int offsetB,
                int ldb,
                double beta,
                double[] c,
                int offsetC,
                int ldc);
    }

    static BlasGemm ofFloats(Layout layout, FloatKernel kernel) {
        return BlasKernel.of(layout, kernel, call -> {
            List<BlasCall.Operand> operands = List.of(call.a(), call.b(), call.c());
            List<float[]> arrays = operands.stream()
                    .map(operand -> BlasCall.toFloats(operand.values()))
                    .toList();
            kernel.gemm(
                    call.a().transposed(),
                    call.b().transposed(),
                    call.m(),
                    call.n(),
                    call.k(),
                    (float) call.alpha(),
                    arrays.get(0),
                    call.a().offset(),
                    call.a().leading(),
                    arrays.get(1),
                    call.b().offset(),
                    call.b().leading(),
                    (float) call.beta(),
                    arrays.get(2),
                    call.c().offset(),
                    call.c().leading());
            for (int operand = 0; operand < operands.size(); operand++) {
                float[] array = arrays.get(operand);
                Arrays.setAll(operands.get(operand).values(), index -> array[index]);
            }
        });
    }

    static BlasGemm ofDoubles(Layout layout, DoubleKernel kernel) {
        return BlasKernel.of(
                layout,
                kernel,
                call -> kernel.gemm(
                        call.a().transposed(),
                        call.b().transposed(),
                        call.m(),
                        call.n(),
                        call.k(),
                        call.alpha(),
                        call.a().values(),
                        call.a().offset(),
                        call.a().leading(),
                        call.b().values(),
                        call.b().offset(),
                        call.b().leading(),
                        call.beta(),
                        call.c().values(),
                        call.c().offset(),
                        call.c().leading()));
    }

    /** A plain product, which has no other arguments to test. It claims only {@link Part#PROPAGATION}. */
    static BlasGemm of(Gemm gemm) {
        return BlasKernel.plain(gemm);
    }

    /** The same kernel, also claiming these parts. */
    BlasGemm with(Part... parts);

    /** The same kernel, not claiming these parts. Their checks are skipped, visibly. */
    BlasGemm without(Part... parts);
}
