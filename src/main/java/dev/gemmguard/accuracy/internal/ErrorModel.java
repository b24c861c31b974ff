package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;

/**
 * The typical error of an honest kernel, as a variance per element. R is the reference, Q the sum of squared products
 * and u a unit roundoff; docs/budgets.md gives the model. Each constant is the largest RMS met on uncorrelated data.
 */
final class ErrorModel {
    /** Times u sqrt(k (R^2 + Q)): accumulating to nearest. */
    private static final double NEAREST = 0.28;
    /** The same for a tensor core, which also cuts every product to the alignment of the largest. */
    private static final double ALIGNED = 0.8;
    /** Times u k sqrt(R^2 + Q): a truncating accumulator on zero-mean data. */
    private static final double DRIFT = 0.04;
    /** Times u k |R|: what data of one sign adds to that. */
    private static final double COHERENT_DRIFT = 0.4;
    /** Times u sqrt(Q), per operand, and times u |R| for the output: one rounding to nearest. */
    private static final double ROUNDING = 0.45;
    /** Times u |R|: truncating both operands shrinks every product by this much on average. */
    private static final double TRUNCATED_INPUTS = 1.5;

    private final double inputs;
    private final double additions;
    private final double output;
    private final double drift;
    private final double coherentDrift;
    private final double shrinkage;
    private final double underflow;

    /** The error of the mode at depth k, with all magnitudes in the given unit. */
    ErrorModel(
            PrecisionMode mode,
            int k,
            int inexactOperands,
            boolean truncatedInputs,
            boolean inexactReference,
            double unit) {
        Recipe recipe = Recipe.of(mode);
        // Truncating both terms of a split costs a bit in each.
        double inputRoundoff = Math.scalb(truncatedInputs && recipe.terms() == 2 ? 6.0 : 1.0, -recipe.inputBits());
        double roundoff = Math.scalb(1.0, -recipe.accumulatorBits());
        // A split mode may run its three leading products through one accumulator.
        double steps = recipe.terms() == 1 ? k : 3.0 * k;
        inputs = inexactOperands * square(ROUNDING * inputRoundoff);
        additions = square((recipe.truncating() ? ALIGNED : NEAREST) * roundoff) * steps * (inexactReference ? 2 : 1);
        output = square(ROUNDING * recipe.output().unitRoundoff()) * (mode == PrecisionMode.FP64 ? 2 : 1);
        // An FP8 accumulator is no wider than its aligned terms, so their sum loses nothing more.
        drift = recipe.truncating() && recipe.accumulatorBits() == 24 ? DRIFT * roundoff * steps : 0;
        coherentDrift = recipe.truncating() ? COHERENT_DRIFT * roundoff * steps : 0;
        shrinkage = truncatedInputs && recipe.input() != recipe.storage()
                ? inexactOperands * TRUNCATED_INPUTS / 2 * inputRoundoff
                : 0;
        double lastPlace = recipe.truncating()
                ? Math.scalb(recipe.accumulator().minNormal(), 1 - recipe.accumulatorBits())
                : recipe.accumulator().minSubnormal();
        underflow = Math.max(
                Double.MIN_NORMAL,
                steps * square(lastPlace / unit / 2) + square(recipe.output().minSubnormal() / unit / 2));
    }

    /** Whether {@link #systematic} needs the sum of magnitudes. */
    boolean truncates() {
        return coherentDrift > 0;
    }

    boolean isUnbiased() {
        return coherentDrift == 0 && shrinkage == 0;
    }

    double inputVariance(double squares) {
        return inputs * squares;
    }

    double additionVariance(double referenceSquared, double squares) {
        return additions * (referenceSquared + squares);
    }

    double outputVariance(double referenceSquared) {
        return output * referenceSquared + underflow;
    }

    /** The expected loss toward zero; coherence is |R| over the sum of magnitudes. */
    double systematic(double reference, double squares, double coherence) {
        double loss = (coherentDrift * coherence + shrinkage) * Math.abs(reference);
        return drift == 0 ? loss : loss + drift * Math.sqrt(reference * reference + squares);
    }

    double variance(double reference, double squares, double systematic) {
        double referenceSquared = reference * reference;
        return inputVariance(squares)
                + additionVariance(referenceSquared, squares)
                + outputVariance(referenceSquared)
                + systematic * systematic;
    }

    private static double square(double value) {
        return value * value;
    }
}
