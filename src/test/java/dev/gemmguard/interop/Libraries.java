package dev.gemmguard.interop;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Conv2d;
import dev.gemmguard.matrix.Gemm;
import java.nio.FloatBuffer;
import java.util.Map;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.global.torch;
import org.ojalgo.matrix.store.R032Store;

/** Adapters for libraries that nobody here wrote. The manual quotes them. */
final class Libraries {
    private Libraries() {}

    /** ojAlgo is column-major, where a row-major A times B reads as B times A. */
    static Gemm ojAlgo() {
        return Gemm.ofFloats((a, b, c, m, n, k) -> {
            R032Store result = R032Store.FACTORY.make(n, m);
            result.fillByMultiplying(ojAlgoStore(b, n, k), ojAlgoStore(a, k, m));
            System.arraycopy(result.data, 0, c, 0, c.length);
        });
    }

    private static R032Store ojAlgoStore(float[] values, int rows, int columns) {
        R032Store store = R032Store.FACTORY.make(rows, columns);
        System.arraycopy(values, 0, store.data, 0, values.length);
        return store;
    }

    static Gemm onnxMatMul(OrtSession session) {
        return Gemm.ofFloats((a, b, c, m, n, k) -> onnx(session, a, new long[] {m, k}, b, new long[] {k, n}, c));
    }

    static Gemm onnxConv(OrtSession session, Conv2d conv) {
        return conv.ofFloats((x, w, y) -> onnx(session, x, conv.inputSizes(), w, conv.weightSizes(), y));
    }

    private static void onnx(OrtSession session, float[] a, long[] sizesOfA, float[] b, long[] sizesOfB, float[] c) {
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        try (OnnxTensor left = OnnxTensor.createTensor(environment, FloatBuffer.wrap(a), sizesOfA);
                OnnxTensor right = OnnxTensor.createTensor(environment, FloatBuffer.wrap(b), sizesOfB);
                OrtSession.Result result = session.run(Map.of("a", left, "b", right))) {
            ((OnnxTensor) result.get(0)).getFloatBuffer().get(c);
        } catch (OrtException e) {
            throw new IllegalStateException(e);
        }
    }

    static Gemm pytorch() {
        return Gemm.ofFloats((a, b, c, m, n, k) -> {
            try (PointerScope unused = new PointerScope()) {
                Tensor product = torch.matmul(Tensor.create(a, m, k), Tensor.create(b, k, n));
                new FloatPointer(product.to(torch.ScalarType.Float).contiguous().data_ptr()).get(c);
            }
        });
    }

    /** The same kernel, float32 in and float32 out, with CPU autocast on. */
    static Gemm pytorchWithAutocast(torch.ScalarType type) {
        return (a, b) -> {
            torch.set_autocast_dtype(torch.DeviceType.CPU, type);
            torch.set_autocast_enabled(torch.DeviceType.CPU, true);
            try {
                return pytorch().multiply(a, b);
            } finally {
                torch.set_autocast_enabled(torch.DeviceType.CPU, false);
            }
        };
    }

    static BlasGemm netlib(dev.ludovic.netlib.BLAS blas) {
        return BlasGemm.ofFloats(
                BlasGemm.Layout.COLUMN_MAJOR,
                (transA, transB, m, n, k, alpha, a, offsetA, lda, b, offsetB, ldb, beta, c, offsetC, ldc) -> blas.sgemm(
                        transA ? "T" : "N",
                        transB ? "T" : "N",
                        m,
                        n,
                        k,
                        alpha,
                        a,
                        offsetA,
                        lda,
                        b,
                        offsetB,
                        ldb,
                        beta,
                        c,
                        offsetC,
                        ldc));
    }
}
