package dev.gemmguard.backend.internal.cuda;

import dev.gemmguard.GemmGuardException;
import jcuda.driver.CUresult;
import jcuda.jcublas.cublasStatus;

/** Checks statuses, because JCuda's own exceptions are off by default and their switch is global. */
final class CudaStatus {
    private CudaStatus() {}

    static void driver(String call, int status) {
        if (status != CUresult.CUDA_SUCCESS) {
            throw new GemmGuardException(call + " failed with " + CUresult.stringFor(status) + " (" + status + ")");
        }
    }

    static void cublas(String call, int status) {
        if (status != cublasStatus.CUBLAS_STATUS_SUCCESS) {
            throw new GemmGuardException(call + " failed with " + cublasStatus.stringFor(status) + " (" + status + ")");
        }
    }
}
