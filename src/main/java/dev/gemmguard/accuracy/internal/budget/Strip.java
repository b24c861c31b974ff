package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.tensor.internal.Dense;

/** A run of elements with their errors and scales, in the reference's unit. Its loops have one index, so they vectorise. */
final class Strip {
    static final int LENGTH = 256;

    final double[] references = new double[LENGTH];
    final double[] errors = new double[LENGTH];
    final double[] systematic = new double[LENGTH];
    final double[] perSize = new double[LENGTH];
    final double[] perScale = new double[LENGTH];
    private final double[] squares = new double[LENGTH];
    private final Budget budget;

    Strip(Budget budget) {
        this.budget = budget;
    }

    void load(Dense result, int first, int count) {
        System.arraycopy(budget.values, first, references, 0, count);
        System.arraycopy(budget.squares, first, squares, 0, count);
        result.copyRow(0, first, count, errors);
        subtract(errors, references, budget.toUnits);
        budget.model.load(first, count, references, squares, perScale, systematic);
        largerSquares(references, squares, perSize);
        inverseRoots(perSize);
        inverseRoots(perScale);
        for (int j = count; j < LENGTH; j++) {
            leaveOut(j);
        }
    }

    /** Makes an element count for nothing in any sum. */
    void leaveOut(int j) {
        references[j] = 0;
        errors[j] = 0;
        systematic[j] = 0;
        perSize[j] = 0;
        perScale[j] = 0;
    }

    private static void subtract(double[] results, double[] references, double toUnits) {
        for (int j = 0; j < results.length; j++) {
            results[j] = (results[j] - references[j]) * toUnits;
            references[j] *= toUnits;
        }
    }

    private static void largerSquares(double[] references, double[] squares, double[] into) {
        for (int j = 0; j < into.length; j++) {
            into[j] = Math.max(references[j] * references[j], squares[j]) + Double.MIN_NORMAL;
        }
    }

    private static void inverseRoots(double[] values) {
        for (int j = 0; j < values.length; j++) {
            values[j] = 1 / Math.sqrt(values[j]);
        }
    }
}
