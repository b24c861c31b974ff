package dev.gemmguard.matrix;

import dev.gemmguard.matrix.internal.FlatKernel;
import dev.gemmguard.operation.internal.kernel.ArrayType;
import java.util.Optional;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;

/**
 * A matrix multiply under test. Adapting one takes a lambda:
 *
 * <pre>{@code
 * Gemm mine = Gemm.ofFloats((a, b, c, m, n, k) -> MyKernel.multiply(a, b, c, m, n, k));
 * Gemm ejml = Gemm.ofEjmlFloats(CommonOps_FDRM::mult);
 * }</pre>
 *
 * <p>The adapters hand over copies of A and B, which must not change, and a C full of NaN, so that an element left unwritten fails. A kernel
 * that adds into every element instead of overwriting it gets zeros, unless it overwrites C in a small product or in any earlier call.
 */
@FunctionalInterface
public interface Gemm {
    /** Returns A times B. */
    Matrix multiply(Matrix a, Matrix b);

    /** Does all conversion, allocation and transfer, so that only the kernel is left to time. */
    default Prepared prepare(Matrix a, Matrix b) {
        // Keeping the result stops the JIT compiler from dropping the call.
        Matrix[] latest = new Matrix[1];
        return () -> latest[0] = multiply(a, b);
    }

    /** One product, ready to be run many times. */
    @FunctionalInterface
    interface Prepared extends AutoCloseable {
        /** Runs the kernel once, or queues it. */
        void run();

        /** Waits for queued work. An asynchronous kernel must override this. */
        default void synchronize() {}

        /** The seconds that so many calls take together. Override this to use a device's own clock. */
        default double time(int calls) {
            synchronize();
            long start = System.nanoTime();
            for (int call = 0; call < calls; call++) {
                run();
            }
            synchronize();
            return (System.nanoTime() - start) * 1e-9;
        }

        @Override
        default void close() {}
    }

    /** A kernel over row-major arrays: a is m by k, b is k by n, and c is m by n. */
    @FunctionalInterface
    interface FloatKernel {
        void multiply(float[] a, float[] b, float[] c, int m, int n, int k);
    }

    /** A kernel over row-major arrays: a is m by k, b is k by n, and c is m by n. */
    @FunctionalInterface
    interface DoubleKernel {
        void multiply(double[] a, double[] b, double[] c, int m, int n, int k);
    }

    /** A kernel over EJML matrices that fills c. */
    @FunctionalInterface
    interface EjmlKernel<M> {
        void multiply(M a, M b, M c);
    }

    /** A kernel for y = A x, where a is row-major and m by k. */
    @FunctionalInterface
    interface MatrixVectorKernel {
        void multiply(float[] a, float[] x, float[] y, int m, int k);
    }

    /** A kernel for the dot product of two arrays of one length. */
    @FunctionalInterface
    interface DotKernel {
        float dot(float[] x, float[] y);
    }

    /** Calls the kernel once for each column of B. */
    static Gemm ofMatrixVector(MatrixVectorKernel kernel) {
        return ofFloats(VectorKernels.byColumn(kernel));
    }

    /** Calls the kernel once for each element of the result. */
    static Gemm ofDot(DotKernel kernel) {
        return ofFloats(VectorKernels.byElement(kernel));
    }

    static Gemm ofFloats(FloatKernel kernel) {
        return FlatKernel.ofProduct(ArrayType.FLOATS, Optional.empty(), kernel::multiply)
                .asGemm();
    }

    static Gemm ofDoubles(DoubleKernel kernel) {
        return FlatKernel.ofProduct(ArrayType.DOUBLES, Optional.empty(), kernel::multiply)
                .asGemm();
    }

    static Gemm ofEjmlFloats(EjmlKernel<FMatrixRMaj> kernel) {
        return ofFloats((a, b, c, m, n, k) -> {
            FMatrixRMaj result = FMatrixRMaj.wrap(m, n, c);
            kernel.multiply(FMatrixRMaj.wrap(m, k, a), FMatrixRMaj.wrap(k, n, b), result);
            if (result.data != c) {
                System.arraycopy(result.data, 0, c, 0, c.length);
            }
        });
    }

    static Gemm ofEjmlDoubles(EjmlKernel<DMatrixRMaj> kernel) {
        return ofDoubles((a, b, c, m, n, k) -> {
            DMatrixRMaj result = DMatrixRMaj.wrap(m, n, c);
            kernel.multiply(DMatrixRMaj.wrap(m, k, a), DMatrixRMaj.wrap(k, n, b), result);
            if (result.data != c) {
                System.arraycopy(result.data, 0, c, 0, c.length);
            }
        });
    }
}
