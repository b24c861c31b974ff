package dev.gemmguard.backend.internal.cuda;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.tensor.internal.Dense;
import java.util.function.Consumer;
import java.util.function.Function;
import jcuda.jcublas.JCublas2;
import jcuda.jcublas.cublasHandle;

/** A cuBLAS routine as a subject. It shares no handle with another subject, so no math mode can leak. */
public final class CublasGemm implements Gemm, Consumer<BlasCall>, Traceable {
    private final Routine routine;
    private final CudaDevice device;
    private final CudaContext context;
    private final Function<Cleanup, cublasHandle> handles;
    private final SharedHandle timedHandle;

    private CublasGemm(
            Routine routine, CudaDevice device, CudaContext context, Function<Cleanup, cublasHandle> handles) {
        this.routine = routine;
        this.device = device;
        this.context = context;
        this.handles = handles;
        timedHandle = new SharedHandle(handles);
    }

    private static CublasGemm onChosenDevice(Routine routine, Function<Cleanup, cublasHandle> handles) {
        CudaDevice device = CudaDevice.chosen();
        return new CublasGemm(routine, device, device.primary, handles);
    }

    public static CublasGemm of(PrecisionMode mode, boolean pedantic) {
        Routine routine = Routine.of(mode, pedantic);
        return onChosenDevice(routine, cleanup -> {
            cublasHandle handle = CudaDevice.newHandle(cleanup);
            CudaStatus.cublas("cublasSetMathMode", JCublas2.cublasSetMathMode(handle, routine.mathMode()));
            return handle;
        });
    }

    public static CublasGemm untouched() {
        return onChosenDevice(Routine.of(PrecisionMode.FP32, false), CudaDevice::newHandle);
    }

    public static Gemm onHandle(cublasHandle handle) {
        int[] pointerMode = new int[1];
        CudaStatus.cublas("cublasGetPointerMode", JCublas2.cublasGetPointerMode(handle, pointerMode));
        if (pointerMode[0] != jcuda.jcublas.cublasPointerMode.CUBLAS_POINTER_MODE_HOST) {
            throw new GemmGuardException(
                    "the handle is in device pointer mode; set CUBLAS_POINTER_MODE_HOST while GemmGuard uses it");
        }
        return new CublasGemm(
                Routine.of(PrecisionMode.FP32, false), CudaDevice.current(), CudaContext.current(), cleanup -> handle);
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        BlasCall call = BlasCall.product(Handles.open(a), Handles.open(b));
        compute(call, false);
        Dense result = Dense.wrap(call.m(), call.n(), call.c().values());
        return routine.output() == DeviceType.F64
                ? Handles.wrap(Matrix.class, result)
                : Handles.wrap(Matrix.class, result.stored(false));
    }

    @Override
    public Provenance provenance() {
        return device.provenance();
    }

    @Override
    public void accept(BlasCall call) {
        compute(call, true);
    }

    private void compute(BlasCall call, boolean readInputsBack) {
        context.run(() -> {
            try (Cleanup cleanup = new Cleanup()) {
                DeviceCall onDevice = new DeviceCall(routine, handles.apply(cleanup), call, cleanup);
                onDevice.launch();
                onDevice.download(readInputsBack);
            }
        });
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        return context.call(() -> {
            try (Cleanup cleanup = new Cleanup()) {
                return new Resident(
                        new DeviceCall(
                                routine,
                                timedHandle.hold(cleanup),
                                BlasCall.product(Handles.open(a), Handles.open(b)),
                                cleanup),
                        cleanup.transfer());
            }
        });
    }

    /** Operands that stay on the device until closed. */
    private final class Resident implements Prepared {
        private final DeviceCall call;
        private final Cleanup cleanup;

        Resident(DeviceCall call, Cleanup cleanup) {
            this.call = call;
            this.cleanup = cleanup;
        }

        @Override
        public void run() {
            context.run(call::launch);
        }

        @Override
        public void synchronize() {
            context.run(DeviceCall::synchronize);
        }

        @Override
        public double time(int calls) {
            return context.call(() -> call.time(calls));
        }

        @Override
        public void close() {
            context.run(cleanup::close);
        }
    }
}
