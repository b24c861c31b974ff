package dev.gemmguard.backend.internal.cuda;

import static dev.gemmguard.backend.internal.cuda.CudaStatus.driver;

import java.util.function.Supplier;
import jcuda.driver.CUcontext;
import jcuda.driver.JCudaDriver;

/** A context that any thread can work in. */
record CudaContext(CUcontext context) {
    static CudaContext current() {
        CUcontext context = new CUcontext();
        driver("cuCtxGetCurrent", JCudaDriver.cuCtxGetCurrent(context));
        return new CudaContext(context);
    }

    /** Runs with this context current on the calling thread, and then puts the caller's own back. */
    <T> T call(Supplier<T> work) {
        CudaContext previous = current();
        makeCurrent();
        try (Cleanup cleanup = new Cleanup()) {
            cleanup.add(previous::makeCurrent);
            return work.get();
        }
    }

    void run(Runnable work) {
        call(() -> {
            work.run();
            return true;
        });
    }

    private void makeCurrent() {
        driver("cuCtxSetCurrent", JCudaDriver.cuCtxSetCurrent(context));
    }
}
