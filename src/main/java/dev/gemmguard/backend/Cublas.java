package dev.gemmguard.backend;

import dev.gemmguard.backend.internal.cuda.CublasGemm;
import dev.gemmguard.matrix.Gemm;
import jcuda.jcublas.cublasHandle;

/** cuBLAS handles that your own code made. This class needs JCublas on the class path. */
public final class Cublas {
    private Cublas() {}

    /**
     * {@code cublasSgemm} on your handle, exactly as you set it up. Call this with the handle's CUDA context
     * current; any thread can then use the kernel. It neither changes nor destroys the handle.
     */
    public static Gemm onHandle(cublasHandle handle) {
        return CublasGemm.onHandle(handle);
    }
}
