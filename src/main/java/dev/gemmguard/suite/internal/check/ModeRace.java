package dev.gemmguard.suite.internal.check;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.timing.internal.Race;
import dev.gemmguard.timing.internal.SizeSweep;
import dev.gemmguard.timing.internal.Timed;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Times subjects against the last of them, and sets each one's speed-up beside its growth in error. */
public final class ModeRace {
    private final Session session;
    private final List<Subject> subjects;
    private final Computation operation;
    private final List<TimingCheck> checks;
    private final double band;
    private final double seconds;
    private final List<Timed> results;
    private final List<Entry> entries;

    /** Without a limit on its seconds, a race is short unless it has something to decide. */
    public ModeRace(
            Session session, List<Subject> subjects, Computation operation, String baselineName, OptionalDouble limit) {
        this.session = session;
        this.subjects = subjects;
        this.operation = operation;
        int last = subjects.size() - 1;
        checks = TimingCheck.of(subjects, subject -> session.tolerance(subject, operation));
        band = session.tolerance(subjects.get(limit.isPresent() ? 0 : last), operation)
                .get(Limit.NOISE_BAND);
        seconds = limit.orElse(
                checks.stream().anyMatch(TimingCheck::hasRules)
                        ? TimingCheck.SECONDS_WITH_RULES
                        : TimingCheck.SECONDS_WITHOUT_RULES * subjects.size() / 2);
        results = TimingCheck.race(checks, new Race(operation, band, seconds));
        double[] errors = subjects.stream()
                .mapToDouble(subject -> TimingCheck.error(session, subject, operation))
                .toArray();
        entries = IntStream.rangeClosed(0, last)
                .mapToObj(index -> checks.get(index)
                        .describe(operation, results.get(index), baselineName, errors[index] / errors[last]))
                .toList();
    }

    public List<Entry> entries() {
        return entries;
    }

    /** The first subject against the baseline. */
    public Timed first() {
        return results.get(0);
    }

    /** The same race at smaller sizes, each with a fifth of the time. */
    public SizeSweep sweep(Shape largest, Consumer<Shape> starting) {
        return SizeSweep.run(largest, shape -> {
            starting.accept(shape);
            return shape.equals(largest)
                    ? results
                    : TimingCheck.race(checks, new Race(Handles.open(shape), band, seconds / 5));
        });
    }

    /** Each subject's speed against its golden, where the profile asks for that. */
    public List<Entry> goldens() {
        String name = TimingCheck.name(operation);
        List<Entry> goldens = new ArrayList<>();
        for (int index = 0; index < subjects.size(); index++) {
            Subject subject = subjects.get(index);
            double regression = session.tolerance(subject, operation).get(Limit.TIME_REGRESSION);
            if (Double.isFinite(regression)) {
                goldens.add(GoldenCheck.of(
                        session,
                        subject,
                        name,
                        operation,
                        Baseline.ofSpeed(
                                subject.mode,
                                name,
                                results.get(index),
                                regression,
                                session.settings.optional(Setting.ENVIRONMENT))));
            }
        }
        return goldens;
    }
}
