package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.fingerprint.Observed;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import java.util.stream.Stream;

/**
 * Compares a result that is within its limits, and yet has no correct bit, with honest kernels on the same data.
 *
 * <p>An error here is relative to the larger of the reference and its terms. Where sums cancel, even zeros have a small one and
 * get past this check. The fingerprint and the resolution stop those.
 */
final class NoCorrectBit {
    /** From this relative error on, not even the leading bit is right. */
    private static final double RELATIVE_ERROR = 0.5;

    /** Honest kernels do about as badly if they have this share of the result's error. */
    private static final double AS_BAD = 0.5;

    /** On fewer elements, honest kernels may do better by chance. */
    private static final int FEWEST_ELEMENTS = 4;

    private final MeasuredErrors errors;
    private final Recipe mode;
    private final Observed observed;

    /** The largest RMS relative error among honest kernels, with subnormal values and without. */
    private final double honestError;

    NoCorrectBit(MeasuredErrors errors) {
        this.errors = errors;
        Budget budget = errors.budget();
        mode = budget.mode;
        observed = new Observed(budget, errors.result(), budget.oracle.grid());
        honestError = Stream.concat(observed.sample.honest(mode).stream(), Stream.of(observed.sample.flushed(mode)))
                .mapToDouble(results -> observed.distance(results, observed.references()))
                .max()
                .orElse(0);
    }

    static boolean appliesTo(MeasuredErrors errors) {
        return !(errors.rmsRelative() < RELATIVE_ERROR);
    }

    boolean honestKernelsMayDoAsBadly() {
        boolean replaysDidAsBadly = !errors.scaled().excused().isEmpty();
        // The honest results are direct sums, and a fast algorithm also mixes in the neighbours' errors.
        boolean canCompare = observed.count() >= FEWEST_ELEMENTS && mode.algorithm() == Recipe.Algorithm.DIRECT;
        return replaysDidAsBadly || !canCompare || honestError >= AS_BAD * errors.rmsRelative();
    }

    Judgement.Undecided undecided() {
        return Judgement.Undecided.because(text() + ", and honest " + mode
                + " arithmetic can do as badly on this data. Scale the data, or use a finer mode");
    }

    Finding finding() {
        return Finding.Cause.WRONG_RESULT.says(
                text() + ", where honest " + mode + " arithmetic has at most " + Text.factor(honestError));
    }

    private String text() {
        return "the result has no correct bit: its RMS relative error is " + Text.factor(errors.rmsRelative());
    }
}
