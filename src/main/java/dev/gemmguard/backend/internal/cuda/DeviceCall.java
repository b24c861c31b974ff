package dev.gemmguard.backend.internal.cuda;

import static dev.gemmguard.backend.internal.cuda.CudaStatus.driver;

import dev.gemmguard.operation.internal.kernel.BlasCall;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUevent;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;
import jcuda.jcublas.JCublas2;
import jcuda.jcublas.cublasHandle;
import jcuda.runtime.cudaStream_t;

/** One call with its operands on the device. Every method needs the right context to be current. */
final class DeviceCall {
    private final Routine routine;
    private final cublasHandle handle;
    private final BlasCall call;
    private final Pointer alpha;
    private final Pointer beta;
    private final CUdeviceptr a;
    private final CUdeviceptr b;
    private final CUdeviceptr c;

    DeviceCall(Routine routine, cublasHandle handle, BlasCall call, Cleanup cleanup) {
        this.routine = routine;
        this.handle = handle;
        this.call = call;
        alpha = routine.scalar().encode(call.alpha());
        beta = routine.scalar().encode(call.beta());
        a = upload(call.a(), routine.input(), cleanup);
        b = upload(call.b(), routine.input(), cleanup);
        c = upload(call.c(), routine.output(), cleanup);
        // A small copy may still be under way, and a user's non-blocking stream would not wait for it.
        synchronize();
    }

    private static CUdeviceptr upload(BlasCall.Operand operand, DeviceType type, Cleanup cleanup) {
        CUdeviceptr memory = new CUdeviceptr();
        long bytes = (long) Math.max(1, operand.values().length) * type.bytes;
        driver("cuMemAlloc of " + bytes + " bytes", JCudaDriver.cuMemAlloc(memory, bytes));
        cleanup.add(() -> driver("cuMemFree", JCudaDriver.cuMemFree(memory)));
        driver("cuMemcpyHtoD", JCudaDriver.cuMemcpyHtoD(memory, type.encode(operand.values()), bytes));
        return memory;
    }

    void launch() {
        routine.launch(
                handle,
                call,
                alpha,
                start(a, call.a(), routine.input()),
                start(b, call.b(), routine.input()),
                beta,
                start(c, call.c(), routine.output()));
    }

    private static Pointer start(CUdeviceptr memory, BlasCall.Operand operand, DeviceType type) {
        return memory.withByteOffset((long) operand.offset() * type.bytes);
    }

    static void synchronize() {
        driver("cuCtxSynchronize", JCudaDriver.cuCtxSynchronize());
    }

    /** Waits for the kernel and copies C back, and A and B too if the caller wants to see that they are unchanged. */
    void download(boolean inputsToo) {
        synchronize();
        download(c, call.c(), routine.output());
        if (inputsToo) {
            download(a, call.a(), routine.input());
            download(b, call.b(), routine.input());
        }
    }

    private static void download(CUdeviceptr memory, BlasCall.Operand operand, DeviceType type) {
        byte[] storage = type.storage(operand.values().length);
        driver("cuMemcpyDtoH", JCudaDriver.cuMemcpyDtoH(Pointer.to(storage), memory, storage.length));
        type.decode(storage, operand.values());
    }

    /** The seconds between two events on the handle's stream, around so many launches. */
    double time(int calls) {
        cudaStream_t handleStream = new cudaStream_t();
        CudaStatus.cublas("cublasGetStream", JCublas2.cublasGetStream(handle, handleStream));
        CUstream stream = new CUstream(handleStream);
        try (Cleanup cleanup = new Cleanup()) {
            CUevent start = event(cleanup);
            CUevent end = event(cleanup);
            synchronize();
            driver("cuEventRecord", JCudaDriver.cuEventRecord(start, stream));
            for (int done = 0; done < calls; done++) {
                launch();
            }
            driver("cuEventRecord", JCudaDriver.cuEventRecord(end, stream));
            driver("cuEventSynchronize", JCudaDriver.cuEventSynchronize(end));
            float[] milliseconds = new float[1];
            driver("cuEventElapsedTime", JCudaDriver.cuEventElapsedTime(milliseconds, start, end));
            return milliseconds[0] * 1e-3;
        }
    }

    private static CUevent event(Cleanup cleanup) {
        CUevent event = new CUevent();
        driver("cuEventCreate", JCudaDriver.cuEventCreate(event, 0));
        cleanup.add(() -> driver("cuEventDestroy", JCudaDriver.cuEventDestroy(event)));
        return event;
    }
}
