package dev.gemmguard.suite.internal;

import dev.gemmguard.accuracy.internal.profile.Limit;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.timing.internal.Race;
import dev.gemmguard.timing.internal.Timed;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** The suite's timing step: all of a back end's modes against its FP32, with their goldens. */
final class ModeRace {
    private ModeRace() {}

    static List<Entry> run(
            Session session, Backend backend, List<Subject> subjects, Commands commands, boolean withGolden) {
        PrecisionMode mode =
                backend.modes().contains(PrecisionMode.FP32) ? PrecisionMode.FP32 : Collections.min(backend.modes());
        Subject baseline = Subject.of(backend, backend.gemm(mode), mode, commands);
        List<Subject> racing = Stream.concat(
                        subjects.stream().filter(subject -> subject.mode != mode), Stream.of(baseline))
                .toList();
        List<Entry> entries;
        try {
            entries = race(session, racing, backend.typicalShape(), withGolden);
        } catch (Subjects.Misbehaved e) {
            entries = List.of(TimingCheck.misbehaved(baseline, backend.typicalShape(), e));
        }
        return entries.stream().map(session::record).toList();
    }

    private static List<Entry> race(Session session, List<Subject> racing, Shape shape, boolean withGolden) {
        Subject baseline = racing.get(racing.size() - 1);
        List<TimingCheck> checks = TimingCheck.of(racing, subject -> session.tolerance(subject, shape));
        double seconds = checks.stream().anyMatch(TimingCheck::hasRules)
                ? TimingCheck.SECONDS_WITH_RULES
                : TimingCheck.SECONDS_WITHOUT_RULES * racing.size() / 2;
        List<Timed> results = TimingCheck.race(
                checks, new Race(shape, session.tolerance(baseline, shape).get(Limit.NOISE_BAND), seconds));
        double baselineError = TimingCheck.error(session, baseline, shape);
        String name = TimingCheck.name(shape);
        List<Entry> entries = new ArrayList<>();
        for (int index = 0; index < racing.size(); index++) {
            Subject subject = racing.get(index);
            double errorGrowth = TimingCheck.error(session, subject, shape) / baselineError;
            entries.add(checks.get(index).describe(shape, results.get(index), baseline.mode.toString(), errorGrowth));
            double regression = session.tolerance(subject, shape).get(Limit.TIME_REGRESSION);
            if (withGolden && Double.isFinite(regression)) {
                Baseline speed = Baseline.ofSpeed(
                        subject.mode,
                        name,
                        results.get(index),
                        regression,
                        session.settings.optional(Setting.ENVIRONMENT));
                entries.add(GoldenCheck.of(session, subject, name, shape, speed));
            }
        }
        return entries;
    }
}
