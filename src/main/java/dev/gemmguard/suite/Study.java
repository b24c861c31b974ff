package dev.gemmguard.suite;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.suite.internal.study.MetricLimit;
import dev.gemmguard.suite.internal.study.StudyPlan;
import dev.gemmguard.suite.internal.study.StudyRun;
import java.util.List;
import java.util.stream.Stream;

/**
 * Runs a whole algorithm under several modes and seeds, and compares it with EJML's FP64.
 *
 * <pre>{@code Study.of("solver", MySolver::run).atMost("residual", 1e-5).run(Backends.named("emulated-a100"), FP32, TF32)}</pre>
 */
public final class Study {
    private final StudyPlan plan;

    private Study(StudyPlan plan) {
        this.plan = plan;
    }

    /** A study with five seeds and, so far, no limits. */
    public static Study of(String name, Algorithm algorithm) {
        return new Study(new StudyPlan(name, algorithm::run, 5, List.of()));
    }

    /** At least three, because the seeds' spread is the measure of noise. */
    public Study withSeeds(int seeds) {
        return new Study(new StudyPlan(plan.name(), plan.algorithm(), seeds, plan.limits()));
    }

    /** On every seed, the metric must be no larger. */
    public Study atMost(String metric, double limit) {
        return with(new MetricLimit(metric, MetricLimit.Kind.AT_MOST, limit));
    }

    /** On every seed, the metric must be no smaller. */
    public Study atLeast(String metric, double limit) {
        return with(new MetricLimit(metric, MetricLimit.Kind.AT_LEAST, limit));
    }

    /** On every seed, the metric must be this close to FP64's on the same seed. */
    public Study nearFp64(String metric, double distance) {
        return with(new MetricLimit(metric, MetricLimit.Kind.NEAR_FP64, distance));
    }

    /** The mode's effect on the metric must not stand out from seed-to-seed noise. */
    public Study withinNoise(String metric) {
        return with(new MetricLimit(metric, MetricLimit.Kind.WITHIN_NOISE, 0));
    }

    private Study with(MetricLimit limit) {
        return new Study(new StudyPlan(
                plan.name(),
                plan.algorithm(),
                plan.seeds(),
                Stream.concat(plan.limits().stream(), Stream.of(limit)).toList()));
    }

    /**
     * Runs the given modes, or all of the back end's if none is given.
     *
     * <p>A real library is probed at the algorithm's four largest shapes. A mode that engaged at none of them is
     * skipped, and is never named as the cheapest.
     */
    public StudyResult run(Backend backend, Mode... modes) {
        Stream<Mode> chosen = modes.length > 0
                ? Stream.of(modes)
                : Stream.concat(backend.modes().stream(), backend.declaredModes().stream());
        return new StudyResult(new StudyRun(
                plan, backend, chosen.map(mode -> Handles.open(mode.declared())).toList()));
    }
}
