package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.stream.Stream;

/**
 * The typical error of an honest kernel, as a variance per element. R is the reference, Q the sum of squared products
 * and u a unit roundoff; docs/method.md gives the model. Each constant is the largest RMS met on uncorrelated data.
 */
public final class ErrorModel {
    /** Times u sqrt(k (R^2 + Q)): accumulating to nearest. */
    private static final double NEAREST = 0.28;
    /** The same for a tensor core, which also cuts every product to the alignment of the largest. */
    private static final double ALIGNED = 0.8;
    /** Times u k sqrt(R^2 + Q): a truncating accumulator on zero-mean data. */
    private static final double DRIFT = 0.04;
    /** Times u k |R|: what data of one sign adds to that. */
    private static final double COHERENT_DRIFT = 0.4;
    /** Times u and the value: one rounding to nearest. */
    public static final double ROUNDING = 0.45;
    /** Times u |R|: truncating both operands shrinks every product by this much on average. */
    private static final double TRUNCATED_INPUTS = 1.5;

    /** Narrow partial sums may be added one after another, each rounding the total so far. */
    private static final int MOST_SPLITS = 32;

    private static final double CANCELLED = 0x1p-44;

    private final double inputs;
    private final double additions;
    private final double output;
    private final double drift;
    private final double coherentDrift;
    private final double shrinkage;
    private final double underflowOfSums;
    private final double underflow;

    /** The error of the mode at depth k, with all magnitudes in the given unit. */
    public ErrorModel(Recipe mode, int k, boolean truncatedInputs, boolean inexactReference, double unit) {
        Accumulator sums = mode.accumulator();
        double roundoff = Math.scalb(1.0, -sums.bits());
        // A split mode may run its three leading products through one accumulator.
        double allSteps = mode.isSplit() ? 3.0 * k : k;
        double steps = mode.promote() == 0 ? allSteps : Math.min(allSteps, allSteps / k * mode.promote());

        double promotions =
                mode.promote() == 0 ? 0 : square(NEAREST * FloatFormat.FP32.unitRoundoff()) * allSteps / steps;
        double partials = mode.partials()
                .map(format -> square(ROUNDING * format.unitRoundoff()) * (1 + Math.min(MOST_SPLITS, k / 32.0) / 3))
                .orElse(0.0);
        inputs = square(ROUNDING * roundoff(mode.a(), truncatedInputs))
                + square(ROUNDING * roundoff(mode.b(), truncatedInputs));
        additions = (square((sums.truncating() ? ALIGNED : NEAREST) * roundoff) * steps + promotions + partials)
                * (inexactReference ? 2 : 1);
        output = square(ROUNDING * mode.output().unitRoundoff()) * (mode.output() == FloatFormat.FP64 ? 2 : 1);
        // An FP8 accumulator is no wider than its aligned terms, so their sum loses nothing more.
        drift = sums.equals(Accumulator.TENSOR_CORE) ? DRIFT * roundoff * steps : 0;
        coherentDrift = sums.truncating() ? COHERENT_DRIFT * roundoff * steps : 0;
        shrinkage = !truncatedInputs
                ? 0
                : Stream.of(mode.a(), mode.b())
                        .filter(input -> input.format() != mode.storage())
                        .mapToDouble(input -> TRUNCATED_INPUTS / 2 * roundoff(input, true))
                        .sum();
        double lastPlace = Math.scalb(sums.format().minNormal(), 1 - sums.bits());
        underflowOfSums = allSteps * square(lastPlace / unit / 2)
                + mode.partials()
                        .map(format -> MOST_SPLITS * square(format.minSubnormal() / unit / 2))
                        .orElse(0.0);
        underflow = Math.max(
                Double.MIN_NORMAL, underflowOfSums + square(mode.output().minSubnormal() / unit / 2));
    }

    /** Whether a reference is so far below its terms that it is zero but for its own rounding. */
    public static boolean isCancelled(double reference, double terms) {
        return terms > 0 && Math.abs(reference) <= CANCELLED * terms;
    }

    /** Truncating both terms of a split costs a bit in each. */
    public static double roundoff(Input input, boolean truncated) {
        return Math.scalb(truncated && input.terms() == 2 ? 6.0 : 1.0, -input.bits());
    }

    /** Whether {@link #drift} needs the sum of magnitudes. */
    public boolean truncates() {
        return coherentDrift > 0;
    }

    public boolean isUnbiased() {
        return coherentDrift == 0 && shrinkage == 0;
    }

    /** The variance from rounding operands that have every bit in use. */
    public double usualInputVariance(double squares) {
        return inputs * squares;
    }

    /** Coherence is |R| over the sum of magnitudes. */
    public Noise noise(double reference, double squares, double inputVariance, double coherence) {
        return new Noise(
                inputVariance,
                additions * (reference * reference + squares),
                drift(reference, squares, inputVariance, coherence),
                ofOutput(reference));
    }

    /** The variance from adding among the accumulator's subnormals. {@link #ofOutput} includes it. */
    public double underflowOfSums() {
        return underflowOfSums;
    }

    /** The variance from rounding the result. */
    public double ofOutput(double reference) {
        return output * reference * reference + underflow;
    }

    /** The expected loss toward zero. Truncated operands shrink as far as they have bits to lose. */
    public double drift(double reference, double squares, double inputVariance, double coherence) {
        double shrinking = shrinkage == 0 || inputVariance == 0
                ? 0
                : shrinkage * Math.min(1, Math.sqrt(inputVariance / (inputs * squares)));
        double loss = (coherentDrift * coherence + shrinking) * Math.abs(reference);
        return drift == 0 ? loss : loss + drift * Math.sqrt(reference * reference + squares);
    }

    /** Adds all but the inputs' part to the variances, in a loop that vectorises. */
    public void addVariances(double[] references, double[] squares, double[] drifts, double[] variances) {
        for (int j = 0; j < variances.length; j++) {
            double referenceSquared = references[j] * references[j];
            variances[j] += additions * (referenceSquared + squares[j])
                    + output * referenceSquared
                    + underflow
                    + drifts[j] * drifts[j];
        }
    }

    private static double square(double value) {
        return value * value;
    }
}
