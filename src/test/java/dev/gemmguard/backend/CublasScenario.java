package dev.gemmguard.backend;

import static dev.gemmguard.junit.GemmMatchers.passes;
import static dev.gemmguard.precision.PrecisionMode.BF16_OUT16;
import static dev.gemmguard.precision.PrecisionMode.FP16_ACC16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP64;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.contract.Contract;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Batch;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.JCudaDriver;
import jcuda.jcublas.JCublas2;
import jcuda.jcublas.cublasHandle;
import jcuda.jcublas.cublasMath;

/** What {@link CublasTest} runs through the Java interface, in a JVM that has the stand-ins. */
public final class CublasScenario {
    private static final Shape SHAPE = Shape.of(9, 7, 20);

    private CublasScenario() {}

    public static void main(String[] arguments) {
        if (arguments[0].equals("exceptions")) {
            jcuda.driver.JCudaDriver.setExceptionsEnabled(true);
            jcuda.jcublas.JCublas2.setExceptionsEnabled(true);
            System.out.println(Backends.named("cublas").unavailable().orElse("available"));
            return;
        }
        Workload workload = Workload.of(Values.NORMAL, SHAPE);
        Gemm tf32 = Backends.gemm("cublas", TF32);
        assertEquals(9, tf32.multiply(workload.a(TF32), workload.b(TF32)).rows());
        try (Gemm.Prepared prepared = tf32.prepare(workload.a(TF32), workload.b(TF32))) {
            assertEquals(0.25, prepared.time(3), 1e-9);
        }
        if (arguments[0].equals("all")) {
            aBatchSharesOneHandleAndFreesItsPartsOnFailure();
            everyModeKeepsTheContract();
            parallelCallersKeepTheirOwnModes();
            aUsersHandleIsProbedAsItIs();
        }
    }

    private static void aBatchSharesOneHandleAndFreesItsPartsOnFailure() {
        IntFunction<Gemm.Prepared> prepare = count -> {
            Workload batch = Workload.of(Values.NORMAL, Batch.of(count, SHAPE));
            return batch.operation().loweredOnto(Backends.gemm("cublas", TF32)).prepare(batch.a(TF32), batch.b(TF32));
        };
        try (Gemm.Prepared one = prepare.apply(1);
                Gemm.Prepared many = prepare.apply(40)) {
            assertEquals(0.25, one.time(3), 1e-9);
            many.run();
        }
        assertThat(Checks.error(() -> prepare.apply(100).close()), containsString("CUDA_ERROR_OUT_OF_MEMORY"));
    }

    private static void everyModeKeepsTheContract() {
        Backend cublas = Backends.named("cublas");
        for (PrecisionMode mode : List.of(FP64, FP32, BF16_OUT16)) {
            assertThat(
                    Contract.of(cublas.blas(mode)).inMode(mode).run().stream()
                            .filter(result -> result.status() == Status.FAILED)
                            .toList(),
                    empty());
        }
    }

    private static void parallelCallersKeepTheirOwnModes() {
        Stream.generate(() -> List.of(FP32, TF32, FP16_ACC16)).limit(8).flatMap(List::stream).toList().parallelStream()
                .forEach(mode -> assertEquals(
                        Optional.of(mode),
                        Probe.measure(Backends.gemm("cublas", mode), SHAPE).mode()));
    }

    private static void aUsersHandleIsProbedAsItIs() {
        CUdevice device = new CUdevice();
        CUcontext own = new CUcontext();
        cublasHandle handle = new cublasHandle();
        JCudaDriver.cuDeviceGet(device, 1);
        JCudaDriver.cuDevicePrimaryCtxRetain(own, device);
        JCudaDriver.cuCtxSetCurrent(own);
        JCublas2.cublasCreate(handle);
        assertEquals("fp32", Probe.measure(Cublas.onHandle(handle), SHAPE).name());
        Gemm control = Backends.gemm("cublas", TF32);
        Shape shape = Shape.of(64, 64, 256);
        assertThat(GemmGuard.configured().audit("mine", Cublas.onHandle(handle), control, shape), passes());
        JCublas2.cublasSetMathMode(handle, cublasMath.CUBLAS_TF32_TENSOR_OP_MATH);
        // A call on device 0 in between must leave the caller's context current.
        assertEquals("fp32", Probe.measure(Backends.gemm("cublas", FP32), SHAPE).name());
        Entry audit = ProbeCheck.audit(
                Checks.subject(Cublas.onHandle(handle), FP32),
                Kernel.of(Backends.gemm("cublas", TF32)),
                List.of(),
                Handles.open(SHAPE));
        assertThat(
                audit.toString(), allOf(containsString("mine (stand-in)"), containsString("declared fp32, ran tf32")));
        assertThat(audit.provenance().details(), containsString("device 1"));
        // The contract calls from threads of its own.
        assertEquals(
                Status.PASSED,
                Contract.of(BlasGemm.of(Cublas.onHandle(handle)))
                        .run("propagation")
                        .status());
        assertEquals(0, JCublas2.cublasDestroy(handle));
    }
}
