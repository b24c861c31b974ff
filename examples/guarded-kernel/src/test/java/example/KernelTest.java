package example;

import static dev.gemmguard.junit.GemmMatchers.computesIn;
import static dev.gemmguard.junit.GemmMatchers.matchesGolden;
import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;

import dev.gemmguard.junit.GemmCase;
import dev.gemmguard.junit.GemmTest;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import org.junit.jupiter.api.Test;

class KernelTest {
    @GemmTest(modes = FP32)
    void staysWithinBudget(GemmCase gemmCase) {
        assertThat(gemmCase.run(MyKernel::multiply), allOf(withinBudget(), matchesGolden()));
    }

    @Test
    void neverDropsToTf32() {
        assertThat(Gemm.ofFloats(MyKernel::multiply), computesIn(FP32).at(Shape.of(64, 128, 1024)));
    }
}
