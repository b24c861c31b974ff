package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Metrics;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Subjects;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** One subject on one workload: its budget first, and its golden when asked. */
public final class AccuracyCheck {
    private final Entry entry;
    private final Optional<Metrics> metrics;
    private final Lazy<Entry> golden;
    private final BooleanSupplier expectsGolden;

    private AccuracyCheck(Session session, Subject subject, Problem problem, Entry entry, Optional<Metrics> metrics) {
        this.entry = session.record(entry);
        this.metrics = metrics;
        golden = new Lazy<>(
                () -> session.record(GoldenCheck.ofError(session, subject, problem, entry.outcome(), metrics)));
        expectsGolden = session::expectsGoldens;
    }

    public static AccuracyCheck run(Session session, Subject subject, Case workload) {
        Problem problem = session.problem(workload, subject.mode);
        try {
            return of(session, subject, workload, subject.compute(workload, problem));
        } catch (Subjects.Misbehaved e) {
            return new AccuracyCheck(
                    session,
                    subject,
                    problem,
                    subject.entry(Kind.BUDGET, workload.name())
                            .finding(Finding.Cause.MISBEHAVED.says(String.valueOf(e.getMessage())))
                            .build(),
                    Optional.empty());
        }
    }

    public static AccuracyCheck of(Session session, Subject subject, Case workload, Dense result) {
        Problem problem = session.problem(workload, subject.mode);
        Size expected = Size.of(problem.computation.resultSizes());
        if (!Size.of(result).equals(expected)) {
            throw new GemmGuardException(
                    "the result of " + workload.name() + " must be " + expected + ", not " + Size.of(result));
        }
        return of(
                session,
                subject,
                problem,
                result,
                problem.judge(result, subject.mode, session.tolerance(subject, problem.computation)));
    }

    static AccuracyCheck of(Session session, Subject subject, Problem problem, Dense result, Judgement judgement) {
        Entry entry = describe(subject, problem, result, judgement, session.tolerance(subject, problem.computation));
        return new AccuracyCheck(session, subject, problem, entry, Optional.of(judgement.metrics()));
    }

    private static Entry describe(
            Subject subject, Problem problem, Dense result, Judgement judgement, Tolerance tolerance) {
        Computation operation = problem.computation;
        Entry.Builder entry = subject.entry(Kind.BUDGET, problem.name)
                .fact(Fact.SHAPE, operation)
                .fact(Fact.PROFILE, tolerance.profile())
                .notes(judgement.notes());
        judgement.looksLike().ifPresent(mode -> name(entry, mode));
        judgement.warning().ifPresent(entry::warning);
        judgement.undecided().ifPresent(why -> entry.skipped(Outcome.UNDECIDED, why));
        List<Finding> findings = new SecondOpinion(entry, subject, problem, judgement, tolerance).findings(result);
        judgement
                .trait()
                .shares()
                .ifPresent(shares -> entry.figure(Figure.QUANTISING_ERROR, shares.quantising())
                        .figure(Figure.KERNEL_ERROR, shares.kernel())
                        .note("on a sample, quantising costs an RMS relative error of " + Text.sci(shares.quantising())
                                + ", and the kernel adds " + Text.sci(shares.kernel())));
        Metrics metrics = judgement.metrics();
        if (metrics.notFinite() > 0) {
            entry.figure(Figure.NOT_FINITE_SHARE, metrics.notFinite());
        }
        if (judgement.smallestCaught() != 0) {
            entry.fact(Fact.METHOD, "screened").figure(Figure.SMALLEST_ERROR_CAUGHT, judgement.smallestCaught());
        }
        return entry.findings(findings)
                .fact(Fact.WORST, metrics.worst())
                .diagnosis(judgement.diagnosis())
                .map(judgement.map())
                .figure(Figure.K, operation.depth())
                .figure(Figure.MAX_ABSOLUTE, metrics.maxAbsolute())
                .figure(Figure.MAX_RELATIVE, metrics.maxRelative())
                .figure(Figure.NORMWISE, metrics.normwise())
                .figure(Figure.RMS, metrics.rms())
                .figure(Figure.RMS_RELATIVE, metrics.rmsRelative())
                .figure(Figure.MAX_ULPS, metrics.maxUlps())
                .figure(Figure.BIAS, metrics.bias())
                .figure(Figure.EFFECTIVE_BITS, metrics.effectiveBits())
                .figure(Figure.WORST_ROW, metrics.worstRow())
                .figure(Figure.WORST_COLUMN, metrics.worstColumn())
                .figure(Figure.BUDGET_USED, metrics.budgetUsed())
                .figure(Figure.ALLOWED_RMS_RELATIVE, metrics.allowed())
                .build();
    }

    static Entry.Builder name(Entry.Builder entry, Recipe ran) {
        return entry.fact(Fact.MEASURED, presetCovering(ran)).fact(Fact.DECLARATION, ran);
    }

    /** The released value of the fact: a preset's name. None covers a kernel that quantises, so that is spelt out. */
    static String presetCovering(Recipe mode) {
        Recipe rounded = mode.withRound(Optional.empty());
        return rounded.isPreset() || rounded.quantises()
                ? rounded.toString()
                : Presets.ALL.stream()
                        .filter(rounded::isAtLeast)
                        .findFirst()
                        .map(Recipe::preset)
                        .orElse("unrecognised");
    }

    public Entry entry() {
        return entry;
    }

    public Optional<Metrics> metrics() {
        return metrics;
    }

    public boolean expectsGolden() {
        return expectsGolden.getAsBoolean();
    }

    public Entry golden() {
        return golden.get();
    }

    @Override
    public String toString() {
        return entry.toString();
    }
}
