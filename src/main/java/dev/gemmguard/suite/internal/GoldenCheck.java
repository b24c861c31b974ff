package dev.gemmguard.suite.internal;

import dev.gemmguard.accuracy.internal.Metrics;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.golden.internal.Drift;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Compares what was measured with the goldens, or records it. */
final class GoldenCheck {
    private GoldenCheck() {}

    /** Only a result that passed its budget has an error worth comparing. */
    static Entry ofError(Session session, Subject subject, Problem problem, Outcome budget, Optional<Metrics> metrics) {
        Entry.Builder entry = subject.entry(Kind.GOLDEN, problem.name);
        if (budget == Outcome.UNDECIDED) {
            return entry.skipped(
                            Outcome.UNDECIDED, "the budget is undecided, so there is no error to record or compare")
                    .build();
        }
        if (budget == Outcome.FAILED || metrics.isEmpty()) {
            return entry.rerun("")
                    .finding(Finding.Cause.GOLDEN.says("the result is over budget, so it is not "
                            + (session.settings.isOn(Setting.UPDATE) ? "recorded" : "compared with its golden")))
                    .build();
        }
        Snapshot snapshot = problem.snapshot.get();
        Tolerance tolerance = session.tolerance(subject, problem.computation);
        List<Drift> drifts = new ArrayList<>(List.of(session.goldens.check(snapshot)));
        if (drifts.get(0).findings().isEmpty()) {
            drifts.add(session.goldens.check(
                    subject.name,
                    Baseline.ofError(subject.mode, snapshot, metrics.get(), tolerance.get(Limit.REGRESSION))));
        }
        return describe(entry, drifts, tolerance);
    }

    static Entry of(Session session, Subject subject, String name, Computation operation, Baseline baseline) {
        return describe(
                subject.entry(Kind.GOLDEN, name),
                List.of(session.goldens.check(subject.name, baseline)),
                session.tolerance(subject, operation));
    }

    private static Entry describe(Entry.Builder entry, List<Drift> drifts, Tolerance tolerance) {
        for (Drift drift : drifts) {
            entry.findings(drift.findings().stream()
                            .map(Finding.Cause.GOLDEN::says)
                            .toList())
                    .figure(Figure.RATIO, drift.ratio());
            drift.undecided().forEach(what -> TimingCheck.inconclusive(what, tolerance, entry));
            drift.notes().forEach(entry::warning);
        }
        String changes =
                drifts.stream().flatMap(drift -> drift.change().stream()).collect(Collectors.joining("; "));
        return (changes.isEmpty() ? entry : entry.fact(Fact.RECORDED, changes)).build();
    }
}
