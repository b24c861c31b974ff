package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Metrics;
import dev.gemmguard.accuracy.internal.profile.Limit;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.golden.internal.Drift;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.matrix.Workload;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Compares what was measured with the goldens, or records it. */
final class GoldenCheck {
    private GoldenCheck() {}

    /** The metrics are empty if the result was not within its budget. */
    static Entry ofError(Session session, Subject subject, Workload workload, Optional<Metrics> metrics) {
        Entry.Builder entry = subject.entry(Kind.GOLDEN, workload.name());
        if (metrics.isEmpty()) {
            return entry.rerun("")
                    .finding("the result is over budget, so it is not "
                            + (session.settings.isOn(Setting.UPDATE) ? "recorded" : "compared with its golden"))
                    .build();
        }
        Snapshot snapshot = session.problem(workload, subject.mode).snapshot.get();
        double regression = session.tolerance(subject, workload.operation()).get(Limit.REGRESSION);
        return describe(session, entry, () -> {
            Drift reference = session.goldens.check(snapshot);
            return reference.findings().isEmpty()
                    ? List.of(
                            reference,
                            session.goldens.check(
                                    subject.name, Baseline.ofError(subject.mode, snapshot, metrics.get(), regression)))
                    : List.of(reference);
        });
    }

    static Entry of(Session session, Subject subject, String name, Baseline baseline) {
        return describe(
                session,
                subject.entry(Kind.GOLDEN, name),
                () -> List.of(session.goldens.check(subject.name, baseline)));
    }

    private static Entry describe(Session session, Entry.Builder entry, Supplier<List<Drift>> comparison) {
        List<Drift> drifts;
        try {
            drifts = comparison.get();
        } catch (GemmGuardException e) {
            // The report of a run that met a damaged file must not be green.
            session.record(
                    entry.rerun("").finding(String.valueOf(e.getMessage())).build());
            throw e;
        }
        for (Drift drift : drifts) {
            entry.findings(drift.findings()).figure("ratio", drift.ratio());
            drift.notes().forEach(entry::warning);
        }
        String changes =
                drifts.stream().flatMap(drift -> drift.change().stream()).collect(Collectors.joining("; "));
        return (changes.isEmpty() ? entry : entry.fact(Entry.RECORDED, changes)).build();
    }
}
