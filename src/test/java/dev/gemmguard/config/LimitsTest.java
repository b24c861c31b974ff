package dev.gemmguard.config;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.hasItem;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LimitsTest {
    private static final Limits NONE = Limits.because("a test");

    private static CaseResult check(Limits limits) {
        return check(limits, Backends.gemm("ejml", PrecisionMode.FP32));
    }

    private static CaseResult check(Limits limits, Gemm kernel) {
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            return GemmGuard.configured()
                    .withLimits(limits)
                    .check("mine", kernel, PrecisionMode.FP32, Checks.normal(32, 32, 256));
        }
    }

    @Test
    void each_tight_limit_fails_an_honest_kernel_under_its_own_name() {
        assertEquals(Status.PASSED, check(NONE).status());
        Map.of(
                        "max-headroom",
                        NONE.maxHeadroom(0.5),
                        "rms-headroom",
                        NONE.rmsHeadroom(0.01),
                        "atol",
                        NONE.closeTo(1e-12, 1e-12))
                .forEach((key, limits) -> assertThat(check(limits).findings(), hasItem(containsString(key))));
    }

    @Test
    void the_limit_on_bias_can_be_raised_by_itself() {
        Gemm honest = Backends.gemm("ejml", PrecisionMode.FP32);
        Gemm inflating = (a, b) -> {
            Matrix c = honest.multiply(a, b);
            return Matrix.of(
                    c.rows(),
                    c.columns(),
                    Handles.open(c).map(false, value -> value * (1 + 2e-6)).toFloats());
        };
        Limits roomy = NONE.maxHeadroom(100).rmsHeadroom(100);
        assertThat(check(roomy, inflating).findings(), hasItem(containsString("bias-headroom")));
        assertEquals(List.of(), check(roomy.biasHeadroom(100), inflating).findings());
    }
}
