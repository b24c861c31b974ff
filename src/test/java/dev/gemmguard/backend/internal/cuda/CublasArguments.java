package dev.gemmguard.backend.internal.cuda;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.testing.Checks;
import jcuda.Pointer;
import jcuda.jcublas.cublasHandle;

/** Makes each mode's call on a null handle, so that NVIDIA's own library logs the arguments as it decodes them. */
public final class CublasArguments {
    private CublasArguments() {}

    public static void main(String[] arguments) {
        Routine routine = Routine.of(PrecisionMode.parse(arguments[0]), false);
        BlasCall call = BlasCall.product(
                Handles.open(Matrix.of(3, 7, new float[21])), Handles.open(Matrix.of(7, 5, new float[35])));
        String error = Checks.error(() -> routine.launch(
                new cublasHandle(),
                call,
                routine.scalar().encode(1),
                new Pointer(),
                new Pointer(),
                routine.scalar().encode(0),
                new Pointer()));
        assertThat(error, containsString("CUBLAS_STATUS_NOT_INITIALIZED"));
    }
}
