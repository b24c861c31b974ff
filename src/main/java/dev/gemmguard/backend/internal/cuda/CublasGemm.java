package dev.gemmguard.backend.internal.cuda;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.backend.internal.Traceable;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.internal.BlasCall;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.precision.PrecisionMode;
import java.util.function.Function;
import java.util.function.Supplier;
import jcuda.jcublas.JCublas2;
import jcuda.jcublas.cublasHandle;
import org.jspecify.annotations.Nullable;

/** A cuBLAS routine as a subject. Each product has a handle of its own, so no math mode or thread can meet another. */
public final class CublasGemm implements Gemm, Traceable {
    private final Routine routine;
    private final @Nullable CudaDevice device;
    private final Function<Cleanup, cublasHandle> handles;

    private CublasGemm(Routine routine, @Nullable CudaDevice device, Function<Cleanup, cublasHandle> handles) {
        this.routine = routine;
        this.device = device;
        this.handles = handles;
    }

    static CublasGemm of(PrecisionMode mode, boolean pedantic) {
        Routine routine = Routine.of(mode, pedantic);
        return new CublasGemm(routine, CudaDevice.chosen(), cleanup -> {
            cublasHandle handle = CudaDevice.newHandle(cleanup);
            CudaStatus.cublas("cublasSetMathMode", JCublas2.cublasSetMathMode(handle, routine.mathMode()));
            return handle;
        });
    }

    static CublasGemm untouched() {
        return new CublasGemm(Routine.of(PrecisionMode.FP32, false), CudaDevice.chosen(), CudaDevice::newHandle);
    }

    public static Gemm onHandle(cublasHandle handle) {
        int[] pointerMode = new int[1];
        CudaStatus.cublas("cublasGetPointerMode", JCublas2.cublasGetPointerMode(handle, pointerMode));
        if (pointerMode[0] != jcuda.jcublas.cublasPointerMode.CUBLAS_POINTER_MODE_HOST) {
            throw new GemmGuardException(
                    "the handle is in device pointer mode; set CUBLAS_POINTER_MODE_HOST while GemmGuard uses it");
        }
        return new CublasGemm(Routine.of(PrecisionMode.FP32, false), null, cleanup -> handle);
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        BlasCall call = BlasCall.product(a, b);
        compute(call, false);
        Dense result = Dense.wrap(call.m(), call.n(), call.c().values());
        return routine.output() == DeviceType.F64 ? result : result.stored(false);
    }

    @Override
    public Origin origin() {
        return CudaDevice.chosen().isStandIn() ? Origin.STAND_IN : Origin.HARDWARE;
    }

    @Override
    public String details() {
        return CudaDevice.chosen().details();
    }

    void compute(BlasCall call) {
        compute(call, true);
    }

    private void compute(BlasCall call, boolean readInputsBack) {
        inContext(() -> {
            try (Cleanup cleanup = new Cleanup()) {
                DeviceCall onDevice = new DeviceCall(routine, handles.apply(cleanup), call, cleanup);
                onDevice.launch();
                onDevice.download(readInputsBack);
            }
        });
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        return fromContext(() -> {
            try (Cleanup cleanup = new Cleanup()) {
                return new Resident(
                        new DeviceCall(routine, handles.apply(cleanup), BlasCall.product(a, b), cleanup),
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
            inContext(call::launch);
        }

        @Override
        public void synchronize() {
            inContext(DeviceCall::synchronize);
        }

        @Override
        public double time(int calls) {
            return fromContext(() -> call.time(calls));
        }

        @Override
        public void close() {
            inContext(cleanup::close);
        }
    }

    private <T> T fromContext(Supplier<T> work) {
        return device == null ? work.get() : device.inContext(work);
    }

    private void inContext(Runnable work) {
        fromContext(() -> {
            work.run();
            return true;
        });
    }
}
