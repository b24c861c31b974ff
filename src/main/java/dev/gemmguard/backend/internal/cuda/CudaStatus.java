package dev.gemmguard.backend.internal.cuda;

import dev.gemmguard.GemmGuardException;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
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

    /** The status of a driver call, also where JCuda's exceptions are on and carry only its name. */
    static int ofDriver(IntSupplier call) {
        try {
            return call.getAsInt();
        } catch (jcuda.CudaException e) {
            return IntStream.range(1, CUresult.CUDA_ERROR_UNKNOWN)
                    .filter(status -> CUresult.stringFor(status).equals(e.getMessage()))
                    .findFirst()
                    .orElse(CUresult.CUDA_ERROR_UNKNOWN);
        }
    }
}
