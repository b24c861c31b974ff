package example;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.GemmGuard;
import org.junit.jupiter.api.Test;

class FlakyTest {
    private static int runs;

    @Test
    void failsOnlyTheFirstTime() {
        Gemm gemm = runs++ == 0 ? (a, b) -> a : Gemm.ofFloats(MyKernel::multiply);
        GemmGuard.configured().probe("flaky", gemm, PrecisionMode.FP32, Shape.of(4, 5, 6)).assertPassed();
    }
}
