package dev.gemmguard.accuracy.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;

/** One mode's error model and limits, laid over one oracle. Scales and errors are in the oracle's unit. */
final class Budget {
    /** The default profile's limit on one element, for questions that a profile without one still needs answered. */
    static final double USUAL_LIMIT = 8;

    final Oracle oracle;
    final Window window;
    final Recipe mode;
    final Tolerance tolerance;
    final Oracle.Model model;
    final double[] values;
    final double[] squares;
    final double unit;
    final double toUnits;
    final double maxLimit;
    final boolean hasCloseness;

    /** Whether the result is a sum of integers, with nothing after it. */
    final boolean isExact;

    private final double atol;
    private final double rtol;

    Budget(Oracle oracle, Recipe mode, Tolerance tolerance, Dense result) {
        this.oracle = oracle;
        this.mode = mode;
        this.tolerance = tolerance;
        window = oracle.window();
        if ((mode.quantises() || mode.isInteger()) && window.of() instanceof Attention) {
            throw new GemmGuardException(mode + " is a mode for products; attention has no budget for quantising");
        }
        isExact = mode.isInteger() && oracle instanceof ProductOracle && !oracle.hasScales(mode);
        Oracle.Model ofMode = oracle.model(mode, tolerance.allowsTruncation(mode));
        values = oracle.values(mode);
        squares = oracle.squares();
        unit = oracle.unit();
        toUnits = 1 / unit;
        model = ofMode.fittedTo(index -> (result.at(index) - values[index]) * toUnits);
        maxLimit = tolerance.maxLimit(window.wholeSize());
        atol = tolerance.orZero(Limit.ATOL);
        rtol = tolerance.orZero(Limit.RTOL);
        hasCloseness = tolerance.has(Limit.ATOL) || tolerance.has(Limit.RTOL);
    }

    /** Whether the element has any term that is not zero, and a reference that the output can hold. */
    boolean isLive(int index) {
        return (squares[index] > 0 || values[index] != 0)
                && Math.abs(values[index]) <= mode.output().max();
    }

    /** A result that is stored as floats may be the rounded sum. */
    boolean isExactly(int index, Dense result) {
        return result.at(index) == values[index]
                || ((!result.isWide() || mode.output() != FloatFormat.FP32)
                        && result.at(index) == mode.output().round(values[index]));
    }

    double scale(int index) {
        return model.noise(index).scale();
    }
    /** What relative errors are relative to. */
    double size(int index) {
        return Math.max(Math.abs(values[index] * toUnits), Math.sqrt(squares[index]));
    }

    /** The share of {@code atol + rtol * |reference|} that an absolute error takes. */
    double closeness(int index, double error) {
        return error == 0 ? 0 : error / (atol + rtol * Math.abs(values[index]) + oracle.roomBesideCap(index, mode));
    }

    /** Whether a value is the NaN or infinity that the reference has. A mode may turn infinity into NaN, by a split or a factor that underflows. */
    boolean propagates(int index, double value) {
        if (!Unwritten.is(value) && model.accepts(index, value, Double.isFinite(maxLimit) ? maxLimit : USUAL_LIMIT)) {
            return true;
        }
        return !Double.isFinite(values[index])
                && !Unwritten.is(value)
                && !oracle.hasSeveralAnswers(index)
                && (Double.compare(values[index], value) == 0
                        || (Double.isNaN(value)
                                && (mode.isSplit()
                                        || Double.isNaN(mode.result()
                                                .round(oracle.sample(new int[] {index})
                                                        .ideal(mode)[0])))));
    }

    /** Whether a value is what the output's format makes of a reference beyond its range: infinity, or in FP8 the largest code. */
    boolean overflows(int index, double value) {
        FloatFormat output = mode.output();
        if (!(Math.abs(value) >= output.max() && (output.width() == 8 || Double.isInfinite(value)))
                || !Double.isFinite(values[index])) {
            return false;
        }
        Noise noise = model.noise(index);
        double reach = USUAL_LIMIT * unit * Math.sqrt(noise.inputs() + noise.sums() + noise.drift() * noise.drift());
        return Math.signum(value) * values[index] + reach > output.max();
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
