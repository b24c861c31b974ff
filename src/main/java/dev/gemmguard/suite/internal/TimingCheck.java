package dev.gemmguard.suite.internal;

import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.profile.Limit;
import dev.gemmguard.accuracy.internal.profile.Tolerance;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Subjects;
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
            Limit.MIN_SPEEDUP, Limit.MAX_SLOWDOWN, Limit.MAX_FIRST_CALL, Limit.MAX_MILLISECONDS, Limit.TIME_REGRESSION);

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
                            subject == baseline || baseline.origin() != Origin.HARDWARE
                                    ? tolerance.without(List.of(Limit.MIN_SPEEDUP, Limit.MAX_SLOWDOWN))
                                    : tolerance);
                })
                .toList();
    }

    /** A limit with the interval that must lie at or below it. */
    private record Rule(Limit limit, Interval measured, double atMost, String finding) {}

    public static String name(Operation operation) {
        return "time-" + operation;
    }

    boolean hasRules() {
        return subject.origin() == Origin.HARDWARE
                && RULES.stream().anyMatch(rule -> tolerance.has(rule) && tolerance.get(rule) > 0);
    }

    /** Races the checks' subjects, the last being the baseline, until every rule or else every verdict is decided. */
    public static List<Timed> race(List<TimingCheck> checks, Race race) {
        boolean anyRule = checks.stream().anyMatch(TimingCheck::hasRules);
        return race.run(
                checks.stream().map(check -> check.subject.gemm()).toList(),
                !anyRule
                        ? Race.UNTIL_VERDICT
                        : results -> IntStream.range(0, checks.size())
                                .allMatch(index -> checks.get(index).isDecided(results.get(index))));
    }

    /** The golden is not known here, so a time regression needs intervals tight enough to decide for an unchanged kernel. */
    private boolean isDecided(Timed timed) {
        double tightness = Math.sqrt(tolerance.get(Limit.TIME_REGRESSION));
        return rules(timed, "").stream().noneMatch(rule -> rule.measured().atMost(rule.atMost()) == Status.SKIPPED)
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
    public Entry describe(Operation operation, Timed timed, String baseline, double errorGrowth) {
        Entry.Builder entry = subject.entry(Kind.TIMING, name(operation))
                .fact("verdict", timed.verdict().toString())
                .fact("baseline", baseline)
                .figure("medianSeconds", timed.median())
                .figure("spread", timed.spread())
                .figure("gflops", timed.gflops())
                .figure("speedup", timed.speedup())
                .figure("speedupLow", timed.speedupLow())
                .figure("speedupHigh", timed.speedupHigh())
                .figure("noiseBand", timed.band())
                .figure("samples", timed.samples())
                .figure("firstCallSeconds", timed.firstCall())
                .figure("overheadSeconds", timed.overhead())
                .figure("errorGrowth", errorGrowth);
        if (subject.origin() != Origin.HARDWARE) {
            return entry.skipped(notRealSpeed(subject.origin())).build();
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
        return (isHeld ? entry : entry.skipped(Entry.MEASURED_ONLY)).build();
    }

    private void checkFirstCall(Operation operation, Timed timed, Entry.Builder entry) {
        try {
            Interval penalty = FirstCall.penalty(subject.gemm(), operation, timed);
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
        Status status = rule.measured().atMost(rule.atMost());
        String against = rule.finding() + ", against " + rule.limit().spell(tolerance.get(rule.limit()));
        if (status == Status.FAILED) {
            entry.finding(against);
        } else if (status == Status.SKIPPED) {
            inconclusive(against, tolerance, entry);
        }
    }

    static void inconclusive(String what, Tolerance tolerance, Entry.Builder entry) {
        if (tolerance.isOn(Limit.FAIL_INCONCLUSIVE)) {
            entry.finding("inconclusive, and fail-inconclusive is set: " + what);
        } else {
            entry.skipped("inconclusive: " + what);
        }
    }

    public static String notRealSpeed(Origin origin) {
        return "the time of " + (origin == Origin.EMULATED ? "an emulator" : "a stand-in")
                + " says nothing about the card, so no timing limit applies";
    }

    /** One subject against one baseline, or against nothing, held to the given limits alone. */
    public static Entry single(
            Session session, Subject subject, Optional<Gemm> baseline, Operation operation, Limit limit, double value) {
        Tolerance profile = session.tolerance(subject, operation).without(RULES);
        List<TimingCheck> checks = new ArrayList<>(List.of(new TimingCheck(subject, profile.with(limit, value))));
        baseline.ifPresent(
                other -> checks.add(new TimingCheck(Subject.of("", other, subject.mode, Commands.NONE), profile)));
        Optional<Origin> unreal = checks.stream()
                .map(check -> check.subject.origin())
                .filter(origin -> origin != Origin.HARDWARE)
                .findFirst();
        if (unreal.isPresent()) {
            return subject.entry(Kind.TIMING, name(operation))
                    .skipped(notRealSpeed(unreal.get()))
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

    static Entry misbehaved(Subject subject, Operation operation, Subjects.Misbehaved cause) {
        return subject.entry(Kind.TIMING, name(operation))
                .finding(String.valueOf(cause.getMessage()))
                .build();
    }

    /** A subject's RMS relative error on normal values. */
    public static double error(Session session, Subject subject, Operation operation) {
        Problem problem = session.problem(Workload.of(Values.NORMAL, operation), subject.mode);
        return problem.judge(
                        Subjects.call(subject.gemm(), problem.a, problem.b, problem.lowering),
                        subject.mode,
                        session.tolerance(subject, operation))
                .metrics()
                .rmsRelative();
    }
}
