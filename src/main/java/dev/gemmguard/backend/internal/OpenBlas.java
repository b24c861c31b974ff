package dev.gemmguard.backend.internal;

import static org.bytedeco.openblas.global.openblas_nolapack.CblasNoTrans;
import static org.bytedeco.openblas.global.openblas_nolapack.CblasRowMajor;
import static org.bytedeco.openblas.global.openblas_nolapack.CblasTrans;
import static org.bytedeco.openblas.global.openblas_nolapack.cblas_dgemm;
import static org.bytedeco.openblas.global.openblas_nolapack.cblas_sgemm;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.internal.FullBlas;
import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.operation.internal.kernel.Provenance;
import java.util.Arrays;
import java.util.stream.Stream;
import org.bytedeco.javacpp.DoublePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.Pointer;

/** Names OpenBLAS, so that its back end can load without it. */
public final class OpenBlas {
    private OpenBlas() {}

    public static String version() {
        return ClassPath.constant(org.bytedeco.openblas.global.openblas_nolapack.class, "OPENBLAS_VERSION");
    }

    public static Gemm gemm(boolean wide) {
        Gemm onArrays = wide
                ? Gemm.ofDoubles((a, b, c, m, n, k) -> cblas_dgemm(
                        CblasRowMajor,
                        CblasNoTrans,
                        CblasNoTrans,
                        m,
                        n,
                        k,
                        1,
                        a,
                        Math.max(1, k),
                        b,
                        Math.max(1, n),
                        0,
                        c,
                        Math.max(1, n)))
                : Gemm.ofFloats((a, b, c, m, n, k) -> cblas_sgemm(
                        CblasRowMajor,
                        CblasNoTrans,
                        CblasNoTrans,
                        m,
                        n,
                        k,
                        1,
                        a,
                        Math.max(1, k),
                        b,
                        Math.max(1, n),
                        0,
                        c,
                        Math.max(1, n)));
        return new Gemm() {
            @Override
            public Matrix multiply(Matrix a, Matrix b) {
                return onArrays.multiply(a, b);
            }

            /** JNI copies Java arrays on every call, so timed operands live in native memory. */
            @Override
            public Prepared prepare(Matrix a, Matrix b) {
                return new NativeCall(BlasCall.product(Handles.open(a), Handles.open(b)), wide);
            }
        };
    }

    public static BlasGemm blas(boolean wide) {
        return FullBlas.of(
                call -> {
                    try (NativeCall prepared = new NativeCall(call, wide)) {
                        prepared.run();
                        prepared.copyBack();
                    }
                },
                Provenance.OWN_CODE);
    }

    private static final class NativeCall implements Gemm.Prepared {
        private final BlasCall call;
        private final Pointer a;
        private final Pointer b;
        private final Pointer c;

        NativeCall(BlasCall call, boolean wide) {
            this.call = call;
            a = upload(call.a(), wide);
            b = upload(call.b(), wide);
            c = upload(call.c(), wide);
        }

        private static Pointer upload(BlasCall.Operand operand, boolean wide) {
            double[] values = Arrays.copyOf(operand.values(), operand.values().length + 1);
            return wide
                    ? new DoublePointer(values).position(operand.offset())
                    : new FloatPointer(BlasCall.toFloats(values)).position(operand.offset());
        }

        @Override
        public void run() {
            int transA = call.a().transposed() ? CblasTrans : CblasNoTrans;
            int transB = call.b().transposed() ? CblasTrans : CblasNoTrans;
            if (c instanceof DoublePointer out) {
                cblas_dgemm(
                        CblasRowMajor,
                        transA,
                        transB,
                        call.m(),
                        call.n(),
                        call.k(),
                        call.alpha(),
                        (DoublePointer) a,
                        call.a().leading(),
                        (DoublePointer) b,
                        call.b().leading(),
                        call.beta(),
                        out,
                        call.c().leading());
            } else {
                cblas_sgemm(
                        CblasRowMajor,
                        transA,
                        transB,
                        call.m(),
                        call.n(),
                        call.k(),
                        (float) call.alpha(),
                        (FloatPointer) a,
                        call.a().leading(),
                        (FloatPointer) b,
                        call.b().leading(),
                        (float) call.beta(),
                        (FloatPointer) c,
                        call.c().leading());
            }
        }

        void copyBack() {
            download(a, call.a().values());
            download(b, call.b().values());
            download(c, call.c().values());
        }

        private static void download(Pointer from, double[] into) {
            from.position(0);
            Arrays.setAll(
                    into,
                    index -> from instanceof DoublePointer wide ? wide.get(index) : ((FloatPointer) from).get(index));
        }

        @Override
        public void close() {
            Stream.of(a, b, c).forEach(Pointer::close);
        }
    }
}
