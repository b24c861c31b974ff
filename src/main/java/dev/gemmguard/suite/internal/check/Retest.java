package dev.gemmguard.suite.internal.check;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Calls a kernel again, on normal values, to settle what a case's own data left open. */
final class Retest {
    /** How many operands each call draws anew. The first keeps the weights, which a kernel may hold a copy of. */
    private static final List<Integer> OPERANDS_DRAWN = List.of(1, 2, 2);

    /** A kernel that is further off than this on other data may only have been written for the case's own. */
    private static final double NEARLY_RIGHT = 0.125;

    private static final List<FloatFormat> NARROWEST_FIRST = List.of(
            FloatFormat.E5M2,
            FloatFormat.E4M3,
            FloatFormat.BF16,
            FloatFormat.FP16,
            FloatFormat.TF32,
            FloatFormat.FP32,
            FloatFormat.FP64);

    private Retest() {}

    /** The verdict of the call that decided, which is a failure only if that bears on the case. Empty if the kernel takes no other data. */
    static Optional<Judgement.Verdict> of(
            Subject subject, Problem problem, Dense result, Fingerprint fingerprint, Tolerance tolerance) {
        Optional<Judgement.Verdict> answer = Optional.empty();
        for (int call = 0; call < OPERANDS_DRAWN.size(); call++) {
            List<Dense> inputs = redrawn(problem, subject.mode, OPERANDS_DRAWN.get(call), call + 1);
            Dense again;
            try {
                again = subject.kernel().call(problem.computation, inputs);
            } catch (Subjects.Misbehaved | GemmGuardException refused) {
                return answer;
            }
            // A kernel that ignores its inputs and returns the same result tells nothing.
            if (Arrays.equals(again.toDoubles(), result.toDoubles())) {
                continue;
            }
            Judgement judgement = Expectation.of(problem.computation, inputs, false)
                    .judge(again, subject.mode, tolerance.withoutCaps());
            if (judgement.verdict() instanceof Judgement.Failed failed) {
                boolean keptWeights = OPERANDS_DRAWN.get(call) == 1;
                boolean bearsOnCase = bearsOnCase(failed, judgement.metrics(), fingerprint, subject.mode, keptWeights);
                return bearsOnCase ? Optional.of(failed) : answer;
            }
            if (judgement.verdict() instanceof Judgement.Passed passed) {
                answer = Optional.of(passed);
                if (judgement.fingerprint().open().isEmpty()) {
                    break;
                }
            }
        }
        return answer;
    }

    /** Whether a failure on other data also fails the case, whose fingerprint is given. */
    private static boolean bearsOnCase(
            Judgement.Failed failed, Metrics metrics, Fingerprint ofCase, Recipe mode, boolean keptWeights) {
        // A coarser arithmetic counts if it would have changed the case's own result.
        Optional<Recipe> ran = failed.diagnosis().looksLike();
        if (ran.isPresent()) {
            return ofCase.isChangedBy(ran.get(), mode);
        }
        // Drawn values that the mode cannot hold are no fault of the kernel.
        if (failed.findings().get(0).cause() == Finding.Cause.OUT_OF_RANGE) {
            return false;
        }
        // With the case's own weights, any failure confirms what the case already suggested.
        if (keptWeights && ofCase.open().filter(Retest::suggestsFault).isPresent()) {
            return true;
        }
        // Otherwise only a small error counts. Garbage may just mean that the kernel takes no other data.
        return Double.isFinite(metrics.budgetUsed()) && metrics.rmsRelative() < NEARLY_RIGHT;
    }

    private static boolean suggestsFault(Fingerprint.Doubt doubt) {
        return !doubt.isOfRounding() || doubt.weight() != Fingerprint.Doubt.Weight.HARMLESS;
    }

    private static List<Dense> redrawn(Problem problem, Recipe mode, int operands, long seed) {
        List<Dense> drawn = problem.computation.draw("normal", -seed, mode.isWide());
        return IntStream.range(0, drawn.size())
                .mapToObj(input -> input < operands
                        ? like(drawn.get(input), problem.inputs.get(input), mode)
                        : problem.inputs.get(input))
                .toList();
    }

    /** Gives drawn values the size and the format of the case's own, so that the kernel rounds nothing that it did not round there. */
    private static Dense like(Dense drawn, Dense given, Recipe mode) {
        if (given instanceof Scaled || drawn instanceof Scaled || (mode.isInteger() && !mode.quantises())) {
            return given instanceof Scaled && drawn instanceof Scaled ? drawn : given;
        }
        double largest = largest(given);
        double scale = FloatFormat.powerOfTwo(Math.getExponent(largest / largest(drawn)));
        FloatFormat format = NARROWEST_FIRST.stream()
                .filter(each -> given.find(value -> Double.isFinite(value) && each.round(value) != value) < 0)
                .findFirst()
                .orElseThrow();
        return largest == 0 ? given : drawn.map(drawn.isWide(), value -> format.round(value * scale));
    }

    private static double largest(Dense values) {
        return DoubleStream.of(values.toDoubles())
                .map(Math::abs)
                .filter(Double::isFinite)
                .max()
                .orElse(0);
    }
}
