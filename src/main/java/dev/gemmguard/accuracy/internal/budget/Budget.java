package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;

/** One mode's error model and limits, laid over one oracle. Scales and errors are in the oracle's unit. */
public final class Budget {

    public final Oracle oracle;
    public final Window window;
    public final Recipe mode;
    public final Tolerance tolerance;
    public final Oracle.Model model;
    public final double[] values;
    final double[] squares;
    public final double unit;
    public final double toUnits;
    public final double maxLimit;
    final boolean hasCloseness;

    /** Whether the result is a sum of integers, with nothing after it. */
    public final boolean isExact;

    private final double atol;
    private final double rtol;

    public Budget(Oracle ofAnyResult, Recipe mode, Tolerance tolerance, Dense result) {
        maxLimit = tolerance.maxLimit(ofAnyResult.window().wholeSize());
        oracle = ofAnyResult.fittedTo(result, mode, tolerance.allowsTruncation(mode), limitForQuestions());
        this.mode = mode;
        this.tolerance = tolerance;
        window = oracle.window();
        isExact = oracle.isExact(mode);
        Oracle.Model ofMode = oracle.model(mode, tolerance.allowsTruncation(mode));
        values = oracle.values(mode);
        squares = oracle.squares();
        unit = oracle.unit();
        toUnits = 1 / unit;
        model = ofMode.fittedTo(index -> (result.at(index) - values[index]) * toUnits);
        atol = tolerance.orZero(Limit.ATOL);
        rtol = tolerance.orZero(Limit.RTOL);
        hasCloseness = tolerance.has(Limit.ATOL) || tolerance.has(Limit.RTOL);
    }

    private double limitForQuestions() {
        return Double.isFinite(maxLimit) ? maxLimit : Oracle.USUAL_LIMIT;
    }

    /** Whether the element has any term that is not zero, and a reference that the output can hold. */
    public boolean isLive(int index) {
        return (squares[index] > 0 || values[index] != 0)
                && Math.abs(values[index]) <= mode.output().max();
    }

    /** A result that is stored as floats may be the rounded sum. */
    public boolean isExactly(int index, Dense result) {
        return result.at(index) == values[index]
                || ((!result.isWide() || mode.output() != FloatFormat.FP32)
                        && result.at(index) == mode.output().round(values[index]));
    }

    public double scale(int index) {
        return model.noise(index).scale();
    }
    /** What relative errors are relative to. */
    public double size(int index) {
        return Math.max(Math.abs(values[index] * toUnits), Math.sqrt(squares[index]));
    }

    /** The share of {@code atol + rtol * |reference|} that an absolute error takes. */
    double closeness(int index, double error) {
        return error == 0 ? 0 : error / (atol + rtol * Math.abs(values[index]) + oracle.roomBesideCap(index, mode));
    }

    /** Whether a value is the NaN or infinity that the reference has. A mode may turn infinity into NaN, by a split or a factor that underflows. */
    boolean propagates(int index, double value) {
        if (!Unwritten.is(value) && model.accepts(index, value, limitForQuestions())) {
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
        double reach =
                Oracle.USUAL_LIMIT * unit * Math.sqrt(noise.inputs() + noise.sums() + noise.drift() * noise.drift());
        return Math.signum(value) * values[index] + reach > output.max();
    }

    /** The share of its plain limits that an element takes, given its absolute error. */
    public double capsUsed(int index, double error) {
        if (error == 0) {
            return 0;
        }
        double caps = Math.max(
                error / tolerance.get(Limit.MAX_ABSOLUTE),
                error * toUnits / Math.max(size(index), Double.MIN_NORMAL) / tolerance.get(Limit.MAX_RELATIVE));
        return hasCloseness ? Math.max(caps, closeness(index, error)) : caps;
    }
}
