package dev.gemmguard.suite.internal.study;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.Gemm;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** Everything that defines a study. */
public record StudyPlan(
        String name, BiFunction<Gemm, Long, Map<String, Double>> algorithm, int seeds, List<MetricLimit> limits) {
    public StudyPlan {
        if (seeds < 3) {
            throw new GemmGuardException("a study needs at least 3 seeds to measure noise, not " + seeds);
        }
    }
}
