package dev.gemmguard.suite;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.BF16X3;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP64;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.lessThanOrEqualTo;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.cli.SilentBackend;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StudyTest {
    private static final Backend CARD = Backends.named("emulated-a100");

    /** One metric that precision decides, and one that the seed does. */
    private static Map<String, Double> algorithm(Gemm gemm, long seed) {
        Workload workload = Workload.of(Values.NORMAL, Shape.of(8, 8, 32), seed);
        double[] exact = Float64Product.ejml(Handles.open(workload.a(FP64)), Handles.open(workload.b(FP64)));
        double[] got = gemm.multiply(workload.a(FP64), workload.b(FP64)).toDoubles();
        return Map.of(
                "error",
                IntStream.range(0, 64)
                        .mapToDouble(index -> Math.abs(got[index] - exact[index]))
                        .max()
                        .orElseThrow(),
                "corner",
                got[0]);
    }

    private static final Study STUDY = Study.of("toy", StudyTest::algorithm);

    @Test
    void tells_a_mode_s_effect_from_the_seeds_noise_and_names_the_cheapest_mode() {
        StudyResult result = STUDY.atMost("error", 1e-3).withinNoise("corner").run(CARD);
        assertTrue(result.hasEffect(TF32, "error"));
        assertFalse(result.hasEffect(TF32, "corner"));
        assertEquals(Optional.of(BF16X3), result.cheapestMode());
        assertThat(
                result.in(TF32).findings(),
                hasItem(startsWith("error must be at most 0.001, but is not on 5 of 5 seeds")));
        assertThat(result.gemmShare(), allOf(greaterThan(0.0), lessThanOrEqualTo(1.0)));
    }

    @Test
    void a_mode_that_never_engaged_is_skipped_and_not_recommended() {
        StudyResult result = STUDY.atMost("error", 1e-3).run(new SilentBackend());
        assertEquals(Status.SKIPPED, result.in(TF32).status());
        assertThat(result.in(TF32).toString(), containsString("tf32 did not engage: at [8x8x32] it ran as fp32"));
        assertEquals(Optional.of(FP32), result.cheapestMode());
    }

    @Test
    void each_kind_of_limit_can_fail() {
        for (Study study :
                List.of(STUDY.atLeast("corner", 1e9), STUDY.nearFp64("corner", 1e-9), STUDY.withinNoise("error"))) {
            assertEquals(Status.FAILED, study.run(CARD, BF16).in(BF16).status());
        }
    }

    @Test
    void runs_as_many_seeds_as_asked_but_no_fewer_than_three() {
        assertThat(
                STUDY.withSeeds(7)
                        .atMost("error", 1e-3)
                        .run(CARD, TF32)
                        .in(TF32)
                        .findings(),
                hasItem(containsString("on 7 of 7 seeds")));
        assertThat(Checks.error(() -> STUDY.withSeeds(2).atMost("error", 1).run(CARD)), containsString("3 seeds"));
    }

    @Test
    void a_study_that_would_check_nothing_is_an_error() {
        assertThat(Checks.error(() -> STUDY.run(CARD)), containsString("has no limit"));
        assertThat(Checks.error(() -> STUDY.atMost("eror", 1).run(CARD)), containsString("did you mean 'error'?"));
        assertThat(
                Checks.error(() -> Study.of("idle", (gemm, seed) -> Map.of("x", 1.0))
                        .atMost("x", 1)
                        .run(CARD)),
                containsString("never called the Gemm"));
    }
}
