package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.function.DoubleFunction;

/** An oracle for an operation whose steps are not known. Its reference is computed once, and serves every mode. */
public abstract class PrecomputedOracle implements Oracle {
    protected final Window window;
    protected final double[] values;
    protected final double unit;
    protected final double[] squares;

    /** The largest of the sizes sets the unit, and the function gives the squares in that unit. */
    protected PrecomputedOracle(Window window, double[] values, Dense sizes, DoubleFunction<double[]> squaresInUnit) {
        this.window = window;
        this.values = values;
        unit = FloatFormat.powerOfTwo(Extent.of(List.of(sizes)).exponent());
        squares = squaresInUnit.apply(unit);
    }

    @Override
    public final Window window() {
        return window;
    }

    @Override
    public final double unit() {
        return unit;
    }

    @Override
    public final double[] values(Recipe mode) {
        return values;
    }

    @Override
    public final double[] squares() {
        return squares;
    }

    /** With no steps to run in other arithmetic, the only honest run is the ideal one. */
    protected abstract static class IdealSample extends Sample {
        protected IdealSample(int[] indices) {
            super(indices);
        }

        @Override
        public final List<double[]> computeRuns(Recipe operands, Recipe sums) {
            return List.of(ideal(operands));
        }
    }
}
