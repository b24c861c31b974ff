package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.accuracy.Accuracy;
import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Metrics;
import dev.gemmguard.accuracy.internal.profile.Tolerance;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Lowering;
import dev.gemmguard.matrix.internal.Size;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.suite.CaseResult;
import java.util.List;
import java.util.Optional;

/** One subject on one workload: its budget first, and its golden when asked. */
public final class AccuracyCheck implements CaseResult {
    private final Entry entry;
    private final Optional<Accuracy> accuracy;
    private final Lazy<Entry> golden;

    private AccuracyCheck(Session session, Subject subject, Workload workload, Entry entry, Optional<Metrics> metrics) {
        this.entry = session.record(entry);
        accuracy = metrics.map(Accuracy.class::cast);
        golden = new Lazy<>(() -> session.record(
                GoldenCheck.ofError(session, subject, workload, metrics.filter(unused -> !entry.failed()))));
    }

    public static AccuracyCheck run(Session session, Subject subject, Workload workload) {
        Problem problem = session.problem(workload, subject.mode);
        try {
            return of(session, subject, workload, subject.compute(workload, problem));
        } catch (Subjects.Misbehaved e) {
            return new AccuracyCheck(
                    session,
                    subject,
                    workload,
                    subject.entry(Kind.BUDGET, workload.name())
                            .finding(String.valueOf(e.getMessage()))
                            .build(),
                    Optional.empty());
        }
    }

    public static AccuracyCheck of(Session session, Subject subject, Workload workload, Matrix result) {
        Problem problem = session.problem(workload, subject.mode);
        Size expected = Size.of(problem.lowering.sizesOfC());
        if (!Size.of(result).equals(expected)) {
            throw new GemmGuardException(
                    "the result of " + workload + " must be " + expected + ", not " + Size.of(result));
        }
        Tolerance tolerance = session.tolerance(subject, workload.operation());
        Judgement judgement = problem.judge(Dense.of(result), subject.mode, tolerance);
        Entry entry = describe(subject, workload.name(), workload.operation(), judgement, tolerance);
        return new AccuracyCheck(session, subject, workload, entry, Optional.of(judgement.metrics()));
    }

    /** Joins a judgement with the probe's word, where the budget is too loose to decide or has already failed. */
    static Entry describe(Subject subject, String name, Operation operation, Judgement judgement, Tolerance tolerance) {
        Entry.Builder entry = subject.entry(Kind.BUDGET, name)
                .fact("shape", operation.toString())
                .fact("profile", tolerance.profile())
                .notes(judgement.notes());
        judgement.looksLike().ifPresent(mode -> entry.fact(Entry.MEASURED, mode.toString()));
        String loose = "on this case the budget is too loose to reject "
                + Recipe.nextCoarser(subject.mode).map(PrecisionMode::toString).orElse("");
        if (subject.isCallable() && (!judgement.separates() || !judgement.passed())) {
            askProbe(entry, subject, operation, judgement, loose);
        } else if (!judgement.separates()) {
            entry.warning(loose + "; only a probe of the code that computed it can tell them apart");
        }
        Metrics metrics = judgement.metrics();
        if (Double.isNaN(metrics.budgetUsed())) {
            entry.skipped("every element of the reference is NaN or infinite, so there is no error to measure");
        }
        if (judgement.smallestCaught() != 0) {
            entry.fact("method", "screened").figure("smallestErrorCaught", judgement.smallestCaught());
        }
        return entry.findings(judgement.findings())
                .diagnosis(judgement.diagnosis())
                .map(judgement.map())
                .figure("k", Lowering.of(operation).shape().k())
                .figure("maxAbsolute", metrics.maxAbsolute())
                .figure("maxRelative", metrics.maxRelative())
                .figure("normwise", metrics.normwise())
                .figure("rms", metrics.rms())
                .figure("rmsRelative", metrics.rmsRelative())
                .figure("maxUlps", metrics.maxUlps())
                .figure("bias", metrics.bias())
                .figure("effectiveBits", metrics.effectiveBits())
                .figure("worstRow", metrics.worstRow())
                .figure("worstColumn", metrics.worstColumn())
                .figure("budgetUsed", metrics.budgetUsed())
                .figure("allowedRmsRelative", metrics.allowed())
                .build();
    }

    private static void askProbe(
            Entry.Builder entry, Subject subject, Operation operation, Judgement judgement, String loose) {
        Measured measured;
        try {
            measured = subject.probe(operation);
        } catch (Subjects.Misbehaved e) {
            // A kernel may refuse the probe's extreme values, which is no fault on this case.
            String refused = "the probe could not run: " + e.getMessage();
            if (judgement.passed()) {
                entry.skipped(loose + ", and " + refused);
            } else {
                entry.note(refused);
            }
            return;
        }
        // Of a plain bug, the probe could only repeat what the budget has found.
        if (judgement.passed() || !measured.isUnrecognised()) {
            entry.fact(Entry.MEASURED, measured.name());
            entry.findings(
                    measured.isWithin(subject.mode) ? List.of() : List.of(ProbeCheck.headline(subject.mode, measured)));
        }
        if (!judgement.separates()) {
            entry.note(loose + ", so the probe decided: it measured " + measured.name())
                    .fact("decidedBy", "probe");
        }
    }

    public Entry entry() {
        return entry;
    }

    @Override
    public Status status() {
        return entry.status();
    }

    @Override
    public List<String> findings() {
        return entry.findings();
    }

    @Override
    public List<String> notes() {
        return entry.notes();
    }

    @Override
    public Optional<Accuracy> accuracy() {
        return accuracy;
    }

    @Override
    public Entry golden() {
        return golden.get();
    }

    @Override
    public String toString() {
        return entry.toString();
    }
}
