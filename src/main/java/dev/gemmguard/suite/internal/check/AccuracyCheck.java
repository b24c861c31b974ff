package dev.gemmguard.suite.internal.check;

import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.backward.Identities;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.diagnosis.Diagnosis;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Subjects;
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
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The one way from a case to its verdict, which every front takes: the budget first, and the golden when asked. */
public final class AccuracyCheck {
    /** One result's check. */
    private record Part(Entry entry, Optional<Metrics> metrics, boolean hasGolden, Supplier<Entry> golden) {
        static Part of(Session session, Subject subject, Problem problem, Entry entry, Optional<Metrics> metrics) {
            return new Part(
                    session.record(entry),
                    metrics,
                    problem.edges.isEmpty(),
                    Suppliers.memoize(() ->
                            session.record(GoldenCheck.ofError(session, subject, problem, entry.outcome(), metrics))));
        }
    }

    private final List<Part> parts;
    private final List<Entry> entriesInOrder;
    private final BooleanSupplier expectsGolden;

    private AccuracyCheck(Session session, List<Part> parts) {
        this.parts = parts.stream()
                .sorted(Comparator.comparing(part -> part.entry().outcome(), Comparator.reverseOrder()))
                .toList();
        entriesInOrder = parts.stream().map(Part::entry).toList();
        expectsGolden = () -> parts.get(0).hasGolden() && session.expectsGoldens();
    }

    public static AccuracyCheck run(Session session, Subject subject, Case workload) {
        if (workload.source() instanceof Case.Standard standard) {
            return new StandardCheck(session, subject, workload, standard).run();
        }
        Problem problem = session.problem(workload, subject.mode);
        return run(session, subject, problem, () -> subject.compute(workload, problem));
    }

    static AccuracyCheck run(Session session, Subject subject, Problem problem, Supplier<Dense> kernel) {
        try {
            return of(session, subject, problem, HandedIn.each(problem.computation, kernel.get()));
        } catch (Subjects.Misbehaved e) {
            return misbehaved(session, subject, problem, String.valueOf(e.getMessage()));
        }
    }

    /** For a check that has its verdict without a result to judge. */
    static AccuracyCheck of(Session session, Entry entry) {
        Entry noGolden = new Entry.Builder(Kind.GOLDEN, entry.subject(), entry.mode(), entry.name())
                .skipped(Outcome.NOT_APPLICABLE, "there is no result to record")
                .build();
        return new AccuracyCheck(
                session, List.of(new Part(session.record(entry), Optional.empty(), false, () -> noGolden)));
    }

    static AccuracyCheck misbehaved(Session session, Subject subject, Problem problem, String message) {
        Entry.Builder entry = subject.entry(Kind.BUDGET, problem).finding(Finding.Cause.MISBEHAVED.says(message));
        addSearches(entry, problem, true);
        return new AccuracyCheck(session, List.of(Part.of(session, subject, problem, entry.build(), Optional.empty())));
    }

    private static void addSearches(Entry.Builder entry, Problem problem, boolean hasFailed) {
        entry.notes(problem.notes);
        problem.edges.ifPresent(edges -> edges.addTo(entry, hasFailed));
        if (hasFailed) {
            entry.diagnosis(problem.blame.apply(problem.computation));
            problem.example.get().ifPresent(example -> entry.fact(Fact.EXAMPLE, example));
        }
    }

    public static AccuracyCheck of(Session session, Subject subject, Case workload, Dense result) {
        return of(
                session,
                subject,
                session.problem(workload, subject.mode),
                HandedIn.each(workload.computation(), result));
    }

    public static AccuracyCheck of(Session session, Subject subject, Problem problem, List<HandedIn> results) {
        return of(session, Collections.nCopies(results.size(), subject), problem, results);
    }

    /** With a subject for each result, since their modes may differ. */
    public static AccuracyCheck of(Session session, List<Subject> subjects, Problem problem, List<HandedIn> results) {
        Subject subject = subjects.get(0);
        List<Dense> values = results.stream().map(HandedIn::values).toList();
        List<Problem> each = problem.each(values);
        IntStream.range(0, each.size()).forEach(at -> requireSize(each.get(at), values.get(at)));
        List<Part> byIdentities = Identities.of(problem.computation, problem.inputs, values, subject.mode).stream()
                .map(identity -> judge(
                        session, subject, problem.as(identity), results.get(0).holding(identity.product())))
                .toList();
        return new AccuracyCheck(
                session,
                !byIdentities.isEmpty()
                        ? byIdentities
                        : IntStream.range(0, each.size())
                                .mapToObj(at -> judge(
                                        session,
                                        subjects.get(at),
                                        each.get(at),
                                        results.get(at).holding(each.get(at).judgedPart(values.get(at)))))
                                .toList());
    }

    private static void requireSize(Problem problem, Dense result) {
        Size expected = Size.of(problem.computation.resultSizes());
        if (!Size.of(result).equals(expected)) {
            throw new GemmGuardException(
                    "the result of " + problem.name + " must be " + expected + ", not " + Size.of(result));
        }
    }

    /** A result that fails its mode but passes its excuse is recorded under the excuse. */
    private static Part judge(Session session, Subject declared, Problem problem, HandedIn result) {
        Function<Subject, Judgement> judge =
                each -> problem.judge(result.values(), each.mode, session.tolerance(each, problem.computation));
        Optional<Recipe> narrower = result.narrowerThan(declared.mode);
        if (narrower.isPresent()) {
            // The operands may have been narrowed too, as autocast does after the caller has seen them.
            Recipe ran = !narrower.get().usesTensorCores()
                            && judge.apply(declared.in(narrower.get())).verdict() instanceof Judgement.Failed failed
                    ? failed.diagnosis().looksLike().orElse(narrower.get())
                    : narrower.get();
            Entry entry = name(HandedIn.place(declared.entry(Kind.BUDGET, problem), result.circumstances()), ran)
                    .finding(Finding.Cause.ARITHMETIC.says("declared " + declared.mode + ", ran " + ran
                            + HandedIn.underAutocast(result.circumstances()) + ": the result is a tensor of "
                            + narrower.get().output()))
                    .build();
            return Part.of(session, declared, problem, entry, Optional.empty());
        }
        Subject subject = declared;
        Judgement judgement = judge.apply(declared);
        Optional<Subject> excused = judgement.hasNoFinding()
                ? Optional.empty()
                : result.excuse(declared.mode, problem.computation).map(declared::in);
        Optional<Judgement> second = excused.map(judge).filter(Judgement::hasNoFinding);
        if (second.isPresent()) {
            subject = excused.get();
            judgement = second.get();
        }
        Entry entry = describe(
                subject, problem, result, judgement, problem.limits(session.tolerance(subject, problem.computation)));
        return Part.of(session, subject, problem, entry, Optional.of(judgement.metrics()));
    }

    private static Entry describe(
            Subject subject, Problem problem, HandedIn result, Judgement judgement, Tolerance tolerance) {
        Computation operation = problem.computation;
        Entry.Builder entry = subject.entry(Kind.BUDGET, problem)
                .fact(Fact.SHAPE, operation)
                .fact(Fact.PROFILE, tolerance.profile())
                .notes(FileMistakes.notes(problem, result, judgement, subject.mode))
                .notes(judgement.notes());
        if (judgement.verdict() instanceof Judgement.Passed passed) {
            passed.warning().ifPresent(entry::warning);
        } else if (judgement.verdict() instanceof Judgement.Undecided undecided) {
            if (result.circumstances().contains(HandedIn.Circumstance.WATCHED) && undecided.isNotFinite()) {
                // A model that runs on NaN is broken, and no other data can be given to it.
                entry.finding(Finding.Cause.SPECIAL_VALUE.says(
                        "most of its result is NaN or infinite, so it cannot be checked"));
            } else {
                entry.skipped(Outcome.UNDECIDED, undecided.why());
            }
        } else if (judgement.verdict() instanceof Judgement.Failed failed) {
            HandedIn.place(entry, result.circumstances()).map(failed.map());
            Optional<NodeSearch.Place> place = problem.place.get();
            // A cause that was fitted to the outputs is a guess, which a node that fails alone overrules.
            if (place.flatMap(NodeSearch.Place::node).isEmpty()) {
                name(entry, failed.diagnosis());
            }
            place.ifPresent(found -> found.addTo(entry));
        }
        List<Finding> findings =
                new SecondOpinion(entry, subject, problem, judgement, tolerance).findings(result.values());
        judgement
                .fingerprint()
                .shares()
                .ifPresent(shares -> entry.figure(Figure.QUANTISING_ERROR, shares.quantising())
                        .figure(Figure.KERNEL_ERROR, shares.kernel())
                        .note("on a sample, quantising costs an RMS relative error of " + Text.sci(shares.quantising())
                                + ", and the kernel adds " + Text.sci(shares.kernel())));
        judgement.figures().forEach(entry::figure);
        Metrics metrics = judgement.metrics();
        if (metrics.notFinite() > 0) {
            entry.figure(Figure.NOT_FINITE_SHARE, metrics.notFinite());
        }
        if (judgement.verdict() instanceof Judgement.Passed) {
            entry.figure(Figure.RESOLUTION, metrics.resolution());
        }
        if (!Double.isNaN(operation.condition())) {
            entry.figure(Figure.CONDITION_NUMBER, operation.condition())
                    .note("the errors are backward errors. The matrix's condition number is "
                            + Text.sci(operation.condition())
                            + ", and the result's own error may be larger by that factor");
        }
        if (judgement.smallestCaught() != 0) {
            entry.fact(Fact.METHOD, "screened").figure(Figure.SMALLEST_ERROR_CAUGHT, judgement.smallestCaught());
        }
        addSearches(entry, problem, !findings.isEmpty());
        double used = Math.max(
                metrics.budgetUsed(), problem.edges.map(EdgeReport::used).orElse(0.0));
        return entry.findings(findings)
                .fact(Fact.WORST, metrics.worst())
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
                .figure(Figure.BUDGET_USED, used)
                .figure(Figure.ALLOWED_RMS_RELATIVE, metrics.allowed())
                .build();
    }

    static Entry.Builder name(Entry.Builder entry, Diagnosis diagnosis) {
        diagnosis.looksLike().ifPresent(ran -> name(entry, ran));
        diagnosis.topic().ifPresent(topic -> entry.fact(Fact.LOOKS_LIKE, topic));
        diagnosis.step().ifPresent(step -> entry.fact(Fact.STEP, step));
        if (!diagnosis.twins().isEmpty()) {
            entry.fact(
                    Fact.ALSO_FITS,
                    diagnosis.twins().stream().map(Recipe::toString).collect(Collectors.joining(" ")));
        }
        return entry.diagnosis(diagnosis.lines());
    }

    /** The fact {@code measured} is a preset's name. None covers a kernel that quantises, so that is spelt out. */
    private static Entry.Builder name(Entry.Builder entry, Recipe ran) {
        Recipe rounded = ran.withRound(Optional.empty());
        String preset = rounded.isPreset() || rounded.quantises()
                ? rounded.toString()
                : Presets.ALL.stream()
                        .filter(rounded::isAtLeast)
                        .findFirst()
                        .map(Recipe::preset)
                        .orElse("unrecognised");
        return entry.fact(Fact.MEASURED, preset).fact(Fact.DECLARATION, ran);
    }

    /** The budgets' entries, the weightiest first, and then the goldens' if they are wanted. */
    public List<Entry> entries(boolean withGolden) {
        return Stream.concat(parts.stream().map(Part::entry), withGolden ? goldens() : Stream.empty())
                .toList();
    }

    private Stream<Entry> goldens() {
        return parts.stream()
                .map(part -> part.golden().get())
                .sorted(Comparator.comparing(Entry::outcome).reversed());
    }

    /** In the order of the results. */
    List<Entry> entriesInOrder() {
        return entriesInOrder;
    }

    /** That of the weightiest result. */
    public Entry entry() {
        return parts.get(0).entry();
    }

    public Optional<Metrics> metrics() {
        return parts.get(0).metrics();
    }

    public boolean expectsGolden() {
        return expectsGolden.getAsBoolean();
    }

    public Entry golden() {
        return goldens().findFirst().orElseThrow();
    }

    @Override
    public String toString() {
        return entry().toString();
    }
}
