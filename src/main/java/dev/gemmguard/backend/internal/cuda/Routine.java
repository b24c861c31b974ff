package dev.gemmguard.backend.internal.cuda;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.precision.PrecisionMode;
import jcuda.Pointer;
import jcuda.jcublas.JCublas2;
import jcuda.jcublas.cublasComputeType;
import jcuda.jcublas.cublasGemmAlgo;
import jcuda.jcublas.cublasHandle;
import jcuda.jcublas.cublasMath;
import jcuda.jcublas.cublasOperation;

/** The cuBLAS call behind a mode. The scalar type is that of alpha and beta, which follows the compute type. */
record Routine(DeviceType input, DeviceType output, DeviceType scalar, int computeType, int mathMode) {
    /** The compute type of the typed routines, {@code cublasSgemm} and {@code cublasDgemm}, which take none. */
    private static final int TYPED = -1;

    private static final int DEFAULT = cublasMath.CUBLAS_DEFAULT_MATH;
    /** Otherwise split-K partial sums may be kept in the 16-bit output type, which the mode does not allow. */
    private static final int WIDE_REDUCTION = cublasMath.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;

    private static final int FLOAT = cublasComputeType.CUBLAS_COMPUTE_32F;

    /** New in cuBLAS 12.9. JCublas 12.6 has no name for it, and passes the number on. */
    private static final int EMULATED_16BFX9 = 78;

    static Routine of(PrecisionMode mode, boolean pedantic) {
        int typedMath = pedantic ? cublasMath.CUBLAS_PEDANTIC_MATH : DEFAULT;
        return switch (mode) {
            case FP64 -> new Routine(DeviceType.F64, DeviceType.F64, DeviceType.F64, TYPED, typedMath);
            case FP32 -> new Routine(DeviceType.F32, DeviceType.F32, DeviceType.F32, TYPED, typedMath);
            case TF32 ->
                new Routine(
                        DeviceType.F32,
                        DeviceType.F32,
                        DeviceType.F32,
                        cublasComputeType.CUBLAS_COMPUTE_32F_FAST_TF32,
                        DEFAULT);
            case BF16X9 -> new Routine(DeviceType.F32, DeviceType.F32, DeviceType.F32, EMULATED_16BFX9, DEFAULT);
            // Real 16-bit operands, because the FAST_16F and FAST_16BF compute types may run as TF32.
            case BF16 -> new Routine(DeviceType.BF16, DeviceType.F32, DeviceType.F32, FLOAT, DEFAULT);
            case FP16 -> new Routine(DeviceType.F16, DeviceType.F32, DeviceType.F32, FLOAT, DEFAULT);
            case BF16_OUT16 -> new Routine(DeviceType.BF16, DeviceType.BF16, DeviceType.F32, FLOAT, WIDE_REDUCTION);
            case FP16_OUT16 -> new Routine(DeviceType.F16, DeviceType.F16, DeviceType.F32, FLOAT, WIDE_REDUCTION);
            case FP16_ACC16 ->
                new Routine(
                        DeviceType.F16, DeviceType.F16, DeviceType.F16, cublasComputeType.CUBLAS_COMPUTE_16F, DEFAULT);
            default -> throw new GemmGuardException("cuBLAS has no " + mode + " mode");
        };
    }

    /** Queues a row-major call. cuBLAS is column-major, and computes the transposed result from swapped operands. */
    void launch(cublasHandle handle, BlasCall call, Pointer alpha, Pointer a, Pointer b, Pointer beta, Pointer c) {
        int opB = call.b().transposed() ? cublasOperation.CUBLAS_OP_T : cublasOperation.CUBLAS_OP_N;
        int opA = call.a().transposed() ? cublasOperation.CUBLAS_OP_T : cublasOperation.CUBLAS_OP_N;
        int ldb = call.b().leading();
        int lda = call.a().leading();
        int ldc = call.c().leading();
        if (computeType != TYPED) {
            // Plain cublasGemmEx takes the same arguments, but given a compute type it computes nothing.
            CudaStatus.cublas(
                    "cublasGemmEx",
                    JCublas2.cublasGemmEx_new(
                            handle,
                            opB,
                            opA,
                            call.n(),
                            call.m(),
                            call.k(),
                            alpha,
                            b,
                            input.code,
                            ldb,
                            a,
                            input.code,
                            lda,
                            beta,
                            c,
                            output.code,
                            ldc,
                            computeType,
                            cublasGemmAlgo.CUBLAS_GEMM_DEFAULT));
        } else if (input == DeviceType.F64) {
            CudaStatus.cublas(
                    "cublasDgemm",
                    JCublas2.cublasDgemm(
                            handle, opB, opA, call.n(), call.m(), call.k(), alpha, b, ldb, a, lda, beta, c, ldc));
        } else {
            CudaStatus.cublas(
                    "cublasSgemm",
                    JCublas2.cublasSgemm(
                            handle, opB, opA, call.n(), call.m(), call.k(), alpha, b, ldb, a, lda, beta, c, ldc));
        }
    }
}
