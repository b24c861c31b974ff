package dev.gemmguard.backend.internal.cuda;

import java.util.function.Function;
import jcuda.jcublas.cublasHandle;
import org.jspecify.annotations.Nullable;

/** One handle for as long as anything holds it, because each has a workspace, and a batch prepares many products at once. */
final class SharedHandle {
    private final Function<Cleanup, cublasHandle> source;
    private Cleanup owner = new Cleanup();
    private @Nullable cublasHandle handle;
    private int holders;

    SharedHandle(Function<Cleanup, cublasHandle> source) {
        this.source = source;
    }

    /** The handle, held until the cleanup runs. */
    synchronized cublasHandle hold(Cleanup cleanup) {
        if (handle == null) {
            try (Cleanup created = new Cleanup()) {
                handle = source.apply(created);
                owner = created.transfer();
            }
        }
        holders++;
        cleanup.add(this::release);
        return handle;
    }

    private synchronized void release() {
        if (--holders == 0) {
            handle = null;
            owner.close();
        }
    }
}
