package dev.gemmguard.suite.internal.check;

import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.golden.internal.Drift;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import java.util.List;
import java.util.Optional;

/** Compares what was measured with the goldens, or records it. */
public final class GoldenCheck {
    private GoldenCheck() {}

    /** Only a result that passed its budget has an error worth comparing. */
    static Entry ofError(Session session, Subject subject, Problem problem, Outcome budget, Optional<Metrics> metrics) {
        Entry.Builder entry = subject.entry(Kind.GOLDEN, problem);
        if (problem.edges.isPresent() && budget != Outcome.FAILED) {
            return entry.skipped(
                            Outcome.NOT_APPLICABLE, "edges have no golden, because their inputs depend on the kernel")
                    .build();
        }
        if (budget == Outcome.UNDECIDED) {
            return entry.skipped(
                            Outcome.UNDECIDED, "the budget is undecided, so there is no error to record or compare")
                    .build();
        }
        if (budget == Outcome.FAILED || metrics.isEmpty()) {
            return entry.rerun("")
                    .finding(Finding.Cause.OVER_BUDGET.says("the result is over budget, so it is not "
                            + (session.settings.isOn(Setting.UPDATE) ? "recorded" : "compared with its golden")))
                    .build();
        }
        double regression = session.tolerance(subject, problem.computation).get(Limit.REGRESSION);
        Baseline baseline = Baseline.ofError(
                subject.mode,
                problem.name,
                problem.snapshot.get(),
                metrics.get(),
                problem.computation.depth(),
                regression);
        // An emulator gives the same bits on every machine.
        if (!subject.provenance().isModel() && session.goldens.mayBeOfAnotherMachine(subject.name, baseline)) {
            entry.diagnosis(aboutEnvironments(session, subject, problem));
        }
        return of(session, subject, entry, problem.caseName, problem.computation, baseline);
    }

    private static List<String> aboutEnvironments(Session session, Subject subject, Problem problem) {
        String cause =
                "Another order of sums can do this, as on a CPU with another vector width. Such a machine needs goldens"
                        + " of its own, under a label that each of its runs gives (Environments, in docs/goldens.md).";
        // With a label, the usual command already records for this machine.
        return session.settings.optional(Setting.ENVIRONMENT).isPresent()
                ? List.of(cause)
                : List.of(
                        cause,
                        "If only the machine changed, record one for it: "
                                + recordUnder("LABEL", subject, problem.caseName));
    }

    private static String recordUnder(String label, Subject subject, String caseName) {
        String command = subject.commands.record(subject.name, subject.mode.toString(), caseName);
        String option = subject.commands.environmentOption();
        return command.contains(option) ? command : command + " " + option + Text.shellWord(label);
    }

    public static Entry of(Session session, Subject subject, String name, Computation operation, Baseline baseline) {
        return of(session, subject, subject.entry(Kind.GOLDEN, name), name, operation, baseline);
    }

    private static Entry of(
            Session session,
            Subject subject,
            Entry.Builder entry,
            String caseName,
            Computation operation,
            Baseline baseline) {
        // Without the run's label, the printed command would overwrite the golden that all machines share.
        session.settings
                .optional(Setting.ENVIRONMENT)
                .ifPresent(label -> entry.rerun(recordUnder(label, subject, caseName)));
        Drift drift = session.goldens.check(subject.name, baseline);
        entry.findings(drift.findings()).figure(Figure.RATIO, drift.ratio());
        for (String open : drift.undecided()) {
            if (baseline.isOfSpeed()) {
                TimingCheck.inconclusive(open, session.tolerance(subject, operation), entry);
            } else {
                entry.skipped(Outcome.UNDECIDED, open);
            }
        }
        drift.notes().forEach(entry::warning);
        drift.change().ifPresent(change -> entry.fact(Fact.RECORDED, change));
        return entry.build();
    }
}
