package dev.gemmguard.suite.internal.check;

import dev.gemmguard.backend.Origin;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.timing.Verdict;
import dev.gemmguard.timing.internal.FirstCall;
import dev.gemmguard.timing.internal.Interval;
import dev.gemmguard.timing.internal.Race;
import dev.gemmguard.timing.internal.Timed;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Times subjects against a baseline, and holds each to its timing limits. */
public final class TimingCheck {
    /** Where nothing is asserted, a quick figure will do. */
    static final double SECONDS_WITHOUT_RULES = 1;

    public static final double SECONDS_WITH_RULES = 10;

    private static final List<Limit> RULES = List.of(
            Limit.MIN_SPEEDUP,
            Limit.MAX_SPEEDUP,
            Limit.MAX_SLOWDOWN,
            Limit.MAX_FIRST_CALL,
            Limit.MAX_MILLISECONDS,
            Limit.TIME_REGRESSION);

    private final Subject subject;
    private final Tolerance tolerance;

    private TimingCheck(Subject subject, Tolerance tolerance) {
        this.subject = subject;
        this.tolerance = tolerance;
    }

    /** A check for each subject, the last being the baseline. Nothing is held to a ratio against itself, or against an emulator. */
    public static List<TimingCheck> of(List<Subject> subjects, Function<Subject, Tolerance> tolerances) {
        Subject baseline = subjects.get(subjects.size() - 1);
        return subjects.stream()
                .map(subject -> {
                    Tolerance tolerance = tolerances.apply(subject);
                    return new TimingCheck(
                            subject,
                            subject == baseline || !baseline.provenance().isReal()
                                    ? tolerance.without(
                                            List.of(Limit.MIN_SPEEDUP, Limit.MAX_SPEEDUP, Limit.MAX_SLOWDOWN))
                                    : tolerance);
                })
                .toList();
    }

    /** A limit with the interval that must lie at or below it. */
    private record Rule(Limit limit, Interval measured, double atMost, String finding) {}

    public static String name(Computation operation) {
        return "time-" + operation;
    }

    boolean hasRules() {
        return subject.provenance().isReal()
                && RULES.stream().anyMatch(rule -> tolerance.has(rule) && tolerance.get(rule) > 0);
    }

    /** Races the checks' subjects, the last being the baseline, until every rule or else every verdict is decided. */
    public static List<Timed> race(List<TimingCheck> checks, Race race) {
        boolean anyRule = checks.stream().anyMatch(TimingCheck::hasRules);
        return race.run(
                checks.stream().map(check -> check.subject.kernel()).toList(),
                !anyRule
                        ? Race.UNTIL_VERDICT
                        : results -> IntStream.range(0, checks.size())
                                .allMatch(index -> checks.get(index).isDecided(results.get(index))));
    }

    /** The golden is not known here, so a time regression needs intervals tight enough to decide for an unchanged kernel. */
    private boolean isDecided(Timed timed) {
        double tightness = Math.sqrt(tolerance.get(Limit.TIME_REGRESSION));
        return rules(timed, "").stream().noneMatch(rule -> rule.measured().atMost(rule.atMost()) == Outcome.UNDECIDED)
                && (!tolerance.has(Limit.TIME_REGRESSION)
                        || (timed.ratio().isTighterThan(tightness)
                                && timed.seconds().isTighterThan(tightness)));
    }

    private List<Rule> rules(Timed timed, String baseline) {
        Interval slowdown = timed.ratio().inverse();
        return Stream.of(
                        new Rule(
                                Limit.MIN_SPEEDUP,
                                slowdown,
                                1 / tolerance.orZero(Limit.MIN_SPEEDUP),
                                "the speed-up over " + baseline + " is "
                                        + timed.ratio().describe(Text::factor)),
                        new Rule(
                                Limit.MAX_SPEEDUP,
                                timed.ratio(),
                                tolerance.get(Limit.MAX_SPEEDUP),
                                baseline + " takes " + timed.ratio().describe(Text::factor) + " times as long"),
                        new Rule(
                                Limit.MAX_SLOWDOWN,
                                slowdown,
                                tolerance.get(Limit.MAX_SLOWDOWN),
                                "it takes " + slowdown.describe(Text::factor) + " times as long as " + baseline),
                        new Rule(
                                Limit.MAX_MILLISECONDS,
                                timed.seconds(),
                                tolerance.get(Limit.MAX_MILLISECONDS) * 1e-3,
                                "a call takes " + timed.seconds().describe(Text::seconds)))
                .filter(rule -> hasRules() && Double.isFinite(rule.atMost()))
                .toList();
    }

    /** The error growth is this subject's RMS error over the baseline's, or NaN. */
    public Entry describe(Computation operation, Timed timed, String baseline, double errorGrowth) {
        Entry.Builder entry = subject.entry(Kind.TIMING, name(operation))
                .fact(Fact.VERDICT, timed.verdict().toString())
                .fact(Fact.BASELINE, baseline)
                .figure(Figure.MEDIAN_SECONDS, timed.median())
                .figure(Figure.SPREAD, timed.spread())
                .figure(Figure.GFLOPS, timed.gflops())
                .figure(Figure.SPEEDUP, timed.speedup())
                .figure(Figure.SPEEDUP_LOW, timed.ratio().low())
                .figure(Figure.SPEEDUP_HIGH, timed.ratio().high())
                .figure(Figure.NOISE_BAND, timed.band())
                .figure(Figure.SAMPLES, timed.samples())
                .figure(Figure.FIRST_CALL_SECONDS, timed.firstCall())
                .figure(Figure.OVERHEAD_SECONDS, timed.overhead())
                .figure(Figure.ERROR_GROWTH, errorGrowth);
        if (!subject.provenance().isReal()) {
            return entry.skipped(Outcome.NOT_APPLICABLE, notRealSpeed(subject.provenance()))
                    .build();
        }
        List<Rule> rules = rules(timed, baseline);
        rules.forEach(rule -> apply(rule, entry));
        if (tolerance.has(Limit.MAX_FIRST_CALL)) {
            checkFirstCall(operation, timed, entry);
        }
        if (errorGrowth > 2 && (timed.verdict() == Verdict.SAME || timed.verdict() == Verdict.SLOWER)) {
            entry.warning("it has " + Text.factor(errorGrowth) + " times the error of " + baseline
                    + " and gains no speed: the speed-up is " + timed.ratio().describe(Text::factor));
        }
        boolean isHeld = !rules.isEmpty() || tolerance.has(Limit.MAX_FIRST_CALL);
        return (isHeld ? entry : entry.skipped(Outcome.MEASURED_ONLY, "measured only: no timing limit is set")).build();
    }

    private void checkFirstCall(Computation operation, Timed timed, Entry.Builder entry) {
        try {
            Interval penalty = FirstCall.penalty(subject.kernel(), operation, timed);
            apply(
                    new Rule(
                            Limit.MAX_FIRST_CALL,
                            penalty,
                            tolerance.get(Limit.MAX_FIRST_CALL),
                            "the first call at a new shape takes " + Text.factor(penalty.middle())
                                    + " times a steady one"),
                    entry);
        } catch (Subjects.Misbehaved e) {
            inconclusive("first calls are timed at neighbouring shapes, and there " + e.getMessage(), tolerance, entry);
        }
    }

    private void apply(Rule rule, Entry.Builder entry) {
        Outcome status = rule.measured().atMost(rule.atMost());
        String against = rule.finding() + ", against " + rule.limit().spell(tolerance.get(rule.limit()));
        if (status == Outcome.FAILED) {
            entry.finding(Finding.Cause.TIMING.says(against));
        } else if (status == Outcome.UNDECIDED) {
            inconclusive(against, tolerance, entry);
        }
    }

    static void inconclusive(String what, Tolerance tolerance, Entry.Builder entry) {
        if (tolerance.isOn(Limit.FAIL_INCONCLUSIVE)) {
            entry.finding(Finding.Cause.TIMING.says("inconclusive, and fail-inconclusive is set: " + what));
        } else {
            entry.skipped(Outcome.UNDECIDED, "inconclusive: " + what);
        }
    }

    public static String notRealSpeed(Provenance provenance) {
        return "the time of " + (provenance.origin() == Origin.EMULATED ? "an emulator" : "a stand-in")
                + " says nothing about the card, so no timing limit applies";
    }

    /** One subject against one baseline, or against nothing, held to the given limits alone. */
    public static Entry single(
            Session session,
            Subject subject,
            Optional<Kernel> baseline,
            Computation operation,
            Limit limit,
            double value) {
        Tolerance profile = session.tolerance(subject, operation).without(RULES);
        List<TimingCheck> checks = new ArrayList<>(List.of(new TimingCheck(subject, profile.with(limit, value))));
        baseline.ifPresent(
                other -> checks.add(new TimingCheck(Subject.of("", other, subject.mode, Commands.NONE), profile)));
        Optional<Provenance> unreal = checks.stream()
                .map(check -> check.subject.provenance())
                .filter(Provenance::isModel)
                .findFirst();
        if (unreal.isPresent()) {
            return subject.entry(Kind.TIMING, name(operation))
                    .skipped(Outcome.NOT_APPLICABLE, notRealSpeed(unreal.get()))
                    .build();
        }
        try {
            List<Timed> results = race(checks, new Race(operation, profile.get(Limit.NOISE_BAND), SECONDS_WITH_RULES));
            return checks.get(0)
                    .describe(
                            operation,
                            results.get(0),
                            baseline.isPresent() ? "the other kernel" : "itself",
                            Double.NaN);
        } catch (Subjects.Misbehaved e) {
            return misbehaved(subject, operation, e);
        }
    }

    public static Entry misbehaved(Subject subject, Computation operation, Subjects.Misbehaved cause) {
        return subject.entry(Kind.TIMING, name(operation))
                .finding(Finding.Cause.MISBEHAVED.says(String.valueOf(cause.getMessage())))
                .build();
    }

    /** A subject's RMS relative error on normal values. */
    public static double error(Session session, Subject subject, Computation operation) {
        Problem problem = session.problem(Case.seeded("normal", operation, 0), subject.mode);
        return problem.judge(
                        subject.kernel().call(operation, problem.inputs),
                        subject.mode,
                        session.tolerance(subject, operation))
                .metrics()
                .rmsRelative();
    }
}
