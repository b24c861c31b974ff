package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.suite.Algorithm;
import java.util.List;

/** Everything that defines a study. */
public record StudyPlan(String name, Algorithm algorithm, int seeds, List<MetricLimit> limits) {
    public StudyPlan {
        if (seeds < 3) {
            throw new GemmGuardException("a study needs at least 3 seeds to measure noise, not " + seeds);
        }
    }
}
