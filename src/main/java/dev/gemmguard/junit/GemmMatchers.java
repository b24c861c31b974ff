package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.Result;
import dev.gemmguard.suite.StudyResult;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.check.TimingCheck;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.hamcrest.Matcher;

/** Hamcrest matchers. Where a check cannot decide, the test goes on, and then ends as a skip unless it fails. */
public final class GemmMatchers {
    private GemmMatchers() {}

    /** Passes for a float32 kernel declared as {@code fp32}; fails if that kernel rounds its inputs to TF32. */
    public static Matcher<CaseResult> withinBudget() {
        return new ResultMatcher<>(CaseResult.class, "a result within its budget", result -> {
            if (result.status() != Status.PASSED) {
                Policy.require(List.of((Entry) Handles.open((Handle<?>) result)));
            }
        });
    }

    /** Passes while the error is as it was recorded; fails if it doubles, gains a bias, or was never recorded. */
    public static Matcher<CaseResult> matchesGolden() {
        return new ResultMatcher<>(
                CaseResult.class,
                "a result that matches its golden",
                result -> result.golden().assertPassed());
    }

    /** Passes for any result that passed, such as that of {@link dev.gemmguard.suite.GemmGuard#audit}. */
    public static Matcher<Result> passes() {
        return new ResultMatcher<>(Result.class, "a check that passes", Result::assertPassed);
    }

    /** {@code computesIn(TF32)} passes for a TF32 kernel and for a more precise one; {@code computesIn(FP32)} fails for a TF32 kernel. */
    public static GemmMatcher computesIn(Mode mode) {
        return new GemmMatcher(
                "a kernel that computes in " + mode,
                (gemm, operation) -> ProbeCheck.run(subject(gemm, Handles.open(mode.declared())), operation));
    }

    /** {@code fasterThan(other, 1.5)} passes for a kernel twice as fast as the other, and fails for one that is as fast. */
    public static GemmMatcher fasterThan(Gemm other, double factor) {
        return timing(
                "at least " + Text.factor(factor) + " times as fast as the other",
                Optional.of(other),
                Limit.MIN_SPEEDUP,
                factor);
    }

    /** {@code noSlowerThan(other, 1.2)} passes for a kernel that takes 10% longer than the other, and fails for 50%. */
    public static GemmMatcher noSlowerThan(Gemm other, double factor) {
        return timing(
                "taking at most " + Text.factor(factor) + " times as long as the other",
                Optional.of(other),
                Limit.MAX_SLOWDOWN,
                factor);
    }

    /** {@code firstCallWithin(5)} fails for a kernel that autotunes for 20 calls' time at each new shape. */
    public static GemmMatcher firstCallWithin(double factor) {
        return timing(
                "whose first call takes at most " + Text.factor(factor) + " times a steady one",
                Optional.empty(),
                Limit.MAX_FIRST_CALL,
                factor);
    }

    /** Passes if the median steady-state call is within the limit. */
    public static GemmMatcher runsWithin(Duration limit) {
        return timing(
                "taking at most " + Text.seconds(limit.toNanos() * 1e-9),
                Optional.empty(),
                Limit.MAX_MILLISECONDS,
                limit.toNanos() * 1e-6);
    }

    /** Passes if the study's algorithm meets all of its limits in the mode. */
    public static Matcher<StudyResult> meetsLimitsIn(Mode mode) {
        return new ResultMatcher<>(
                StudyResult.class,
                "an algorithm that meets its limits in " + mode,
                study -> ResultMatcher.require((Entry) Handles.open((Handle<?>) study.in(mode))));
    }

    private static GemmMatcher timing(String expectation, Optional<Gemm> baseline, Limit limit, double value) {
        if (!(value > 0 && Double.isFinite(value))) {
            throw new GemmGuardException("a timing limit must be above 0 and finite, not " + value);
        }
        return new GemmMatcher(
                "a kernel " + expectation,
                (gemm, operation) -> TimingCheck.single(
                        Session.of(Scope.current()),
                        subject(gemm, Presets.FP32),
                        baseline.map(Kernel::of),
                        operation,
                        limit,
                        value));
    }

    private static Subject subject(Kernel kernel, Recipe mode) {
        Scope.Caller caller = Scope.current().caller();
        return Subject.of(caller.name(), kernel, mode, caller.commands());
    }
}
