package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Unwritten;

/** One mode's error model and limits, laid over one reference. Scales and errors are in the reference's unit. */
final class Budget {
    final Reference reference;
    final Recipe mode;
    final Tolerance tolerance;
    final double[] values;
    final double[] squares;
    final double toUnits;
    final double maxLimit;
    final ErrorModel model;
    private final double[] magnitudes;
    private final double atol;
    private final double rtol;
    final boolean hasCloseness;

    Budget(Reference reference, Recipe mode, Tolerance tolerance) {
        this.reference = reference;
        this.mode = mode;
        this.tolerance = tolerance;
        model = new ErrorModel(
                mode,
                reference.k(),
                reference.rounded(mode),
                tolerance.allowsTruncation(mode),
                reference.hasOwnError(mode),
                reference.unit);
        values = reference.values(mode);
        squares = reference.squares();
        magnitudes = model.truncates() ? reference.magnitudes() : squares;
        toUnits = 1 / reference.unit;
        maxLimit = tolerance.maxLimit(reference.window.whole().elements());
        atol = tolerance.orZero(Limit.ATOL);
        rtol = tolerance.orZero(Limit.RTOL);
        hasCloseness = tolerance.has(Limit.ATOL) || tolerance.has(Limit.RTOL);
    }

    /** Whether the element has any product that is not zero, and a finite reference. */
    boolean isLive(int index) {
        return (squares[index] > 0 || values[index] != 0) && Double.isFinite(values[index]);
    }

    double systematic(int index) {
        double value = values[index] * toUnits;
        return model.systematic(
                value,
                squares[index],
                model.truncates() && magnitudes[index] > 0 ? Math.abs(value) / magnitudes[index] : 0);
    }

    double variance(int index, double systematic) {
        return model.variance(values[index] * toUnits, squares[index], systematic);
    }

    double scale(int index) {
        return Math.sqrt(variance(index, systematic(index)));
    }

    /** The scale with each source of error raised to what a replay met, where that is larger. */
    double widenedScale(int index, double inputError, double additionError) {
        double value = values[index] * toUnits;
        double input = inputError * toUnits;
        double addition = additionError * toUnits * (reference.hasOwnError(mode) ? 2 : 1);
        double systematic = systematic(index);
        return Math.sqrt(Math.max(model.inputVariance(squares[index]), input * input)
                + Math.max(
                        model.additionVariance(value * value, squares[index]) + systematic * systematic,
                        addition * addition)
                + model.outputVariance(value * value));
    }

    /** What relative errors are relative to. */
    double size(int index) {
        return Math.max(Math.abs(values[index] * toUnits), Math.sqrt(squares[index]));
    }

    /** The share of {@code atol + rtol * |reference|} that an absolute error takes. */
    double closeness(int index, double error) {
        return error == 0 ? 0 : error / (atol + rtol * Math.abs(values[index]));
    }

    /** Whether a value is the NaN or infinity that the reference has. A mode may turn infinity into NaN, by a split or a factor that underflows. */
    boolean propagates(int index, double value) {
        return !Double.isFinite(values[index])
                && !Unwritten.is(value)
                && (Double.compare(values[index], value) == 0
                        || (Double.isNaN(value)
                                && (mode.isSplit() || Double.isNaN(new Dot(reference, index).ideal(mode)))));
    }

    /** The share of its plain limits that an element takes, given its absolute error. */
    double capsUsed(int index, double error) {
        if (error == 0) {
            return 0;
        }
        double caps = Math.max(
                error / tolerance.get(Limit.MAX_ABSOLUTE),
                error * toUnits / Math.max(size(index), Double.MIN_NORMAL) / tolerance.get(Limit.MAX_RELATIVE));
        return hasCloseness ? Math.max(caps, closeness(index, error)) : caps;
    }
}
