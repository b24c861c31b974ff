package dev.gemmguard.matrix;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.kernel.Blas;
import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.operation.internal.kernel.ScaledProduct;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A kernel with the BLAS interface, C = alpha op(A) op(B) + beta C, and the parts of its contract that it claims. Get one
 * from the factories; do not implement this interface.
 *
 * <pre>{@code BlasGemm.ofFloats(Layout.COLUMN_MAJOR, MyBlas::sgemm).without(Part.OFFSETS).with(Part.REPEATABLE)}</pre>
 */
public final class BlasGemm extends Handle<Blas<BlasGemm.Part>> {
    private BlasGemm(Blas<Part> blas) {
        super(blas);
    }

    /** How matrices lie in their arrays. */
    public enum Layout {
        ROW_MAJOR,
        COLUMN_MAJOR
    }

    /** The parts of the contract that a kernel may lack. All are claimed by default, except the last three. */
    public enum Part {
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
    public interface FloatKernel {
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
    public interface DoubleKernel {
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

    public static BlasGemm ofFloats(Layout layout, FloatKernel kernel) {
        return of(layout, kernel, call -> {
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

    public static BlasGemm ofDoubles(Layout layout, DoubleKernel kernel) {
        return of(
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

    private static BlasGemm of(Layout layout, Object source, Consumer<BlasCall> kernel) {
        return new BlasGemm(new Blas<>(
                layout == Layout.ROW_MAJOR,
                kernel,
                Traceable.provenanceOf(source),
                EnumSet.range(Part.EMPTY_SIZES, Part.PROPAGATION),
                EnumSet.allOf(Part.class)));
    }

    /** A plain product, which has no other arguments to test. It claims only {@link Part#PROPAGATION}. */
    public static BlasGemm of(Gemm gemm) {
        ScaledProduct product = new ScaledProduct(
                (a, b) -> Handles.open(gemm.multiply(new Matrix(a), new Matrix(b))), FloatFormat.FP64);
        return new BlasGemm(new Blas<>(
                true,
                product,
                Traceable.provenanceOf(gemm),
                EnumSet.of(Part.PROPAGATION),
                EnumSet.range(Part.PROPAGATION, Part.BATCH_INVARIANT)));
    }

    /** The same kernel, also claiming these parts. */
    public BlasGemm with(Part... parts) {
        for (Part part : parts) {
            if (!Handles.open(this).possible().contains(part)) {
                throw new GemmGuardException("a plain Gemm has no arguments for " + part
                        + "; adapt the kernel with BlasGemm.ofFloats or ofDoubles");
            }
        }
        return claiming(Stream.concat(Handles.open(this).claimed().stream(), Stream.of(parts)));
    }

    /** The same kernel, not claiming these parts. Their checks are skipped, visibly. */
    public BlasGemm without(Part... parts) {
        return claiming(Handles.open(this).claimed().stream()
                .filter(part -> !List.of(parts).contains(part)));
    }

    private BlasGemm claiming(Stream<Part> parts) {
        Blas<Part> blas = Handles.open(this);
        return new BlasGemm(new Blas<>(
                blas.rowMajor(), blas.kernel(), blas.provenance(), parts.collect(Collectors.toSet()), blas.possible()));
    }
}
