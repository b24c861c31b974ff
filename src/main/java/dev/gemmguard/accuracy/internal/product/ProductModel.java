package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The error model of one mode, element by element of a product. */
final class ProductModel implements Oracle.Model {
    private final ProductOracle oracle;
    private final Recipe mode;
    private final boolean truncation;
    private final ErrorModel model;
    private final double[] values;
    private final double[] squares;
    private final double[] magnitudes;
    private final double @Nullable [] inputs;
    private final double toUnits;

    private final boolean sumsExactly;

    ProductModel(ProductOracle oracle, Recipe mode, boolean truncation) {
        this(oracle, mode, truncation, oracle.sumsExactly(mode));
    }

    ProductModel(ProductOracle oracle, Recipe mode, boolean truncation, boolean sumsExactly) {
        this.sumsExactly = sumsExactly;
        this.oracle = oracle;
        this.mode = mode;
        this.truncation = truncation;
        model = new ErrorModel(
                mode, sumsExactly ? 1 : oracle.steps(), truncation, oracle.hasOwnError(mode), oracle.unit());
        values = oracle.values(mode);
        squares = oracle.squares();
        magnitudes = model.truncates() ? oracle.magnitudes() : squares;
        inputs = oracle.inputVariance(mode, truncation).orElse(null);
        toUnits = 1 / oracle.unit();
    }

    @Override
    public Noise noise(int index) {
        return model.noise(values[index] * toUnits, squares[index], inputVariance(index), coherence(index));
    }

    private double inputVariance(int index) {
        return inputs == null ? 0 : inputs[index];
    }

    private double coherence(int index) {
        return model.truncates() && magnitudes[index] > 0 ? Math.abs(values[index]) * toUnits / magnitudes[index] : 0;
    }

    @Override
    public void load(
            int first, int count, double[] references, double[] ownSquares, double[] variances, double[] drifts) {
        if (inputs == null) {
            Arrays.fill(variances, 0);
        } else {
            System.arraycopy(inputs, first, variances, 0, count);
        }
        for (int j = 0; j < count && !model.isUnbiased(); j++) {
            drifts[j] = model.drift(references[j], ownSquares[j], variances[j], coherence(first + j));
        }
        model.addVariances(references, ownSquares, drifts, variances);
    }

    @Override
    public IntFunction<Oracle.Replayed> replay() {
        Replay replay = new Replay(oracle, mode, truncation);
        return index -> {
            Replay.Errors met = replay.of(index);
            Noise usual = noise(index);
            double ofSums = sumsExactly ? 0 : met.sums() * toUnits * (oracle.hasOwnError(mode) ? 2 : 1);
            Noise raised = new Noise(
                    Math.max(usual.inputs(), Math.pow(met.inputs() * toUnits, 2)),
                    Math.max(usual.sums(), ofSums * ofSums - usual.drift() * usual.drift()),
                    usual.drift(),
                    usual.output());
            return new Oracle.Replayed(raised, met.ofA() * toUnits, met.ofB() * toUnits, met.inOrder() * toUnits);
        };
    }
}
