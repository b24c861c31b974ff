package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.internal.RowSums;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Some elements of a result, against which predictions are measured. */
final class Witnesses {
    final int[] indices;
    final double[] results;
    final double[] references;
    final double[] errors;

    private final double[] weights;

    Witnesses(int[] indices, double[] results, Scales scales) {
        this.indices = indices;
        this.results = results;
        references =
                IntStream.of(indices).mapToDouble(index -> scales.values[index]).toArray();
        weights = IntStream.of(indices)
                .mapToDouble(index ->
                        1 / Math.max(Math.abs(scales.values[index]), Math.sqrt(scales.squares[index]) * scales.unit))
                .toArray();
        errors = difference(results, references);
    }

    double weight(int slot) {
        return weights[slot];
    }

    /** Relative to the elements' sizes, and zero where either is not finite. */
    double[] difference(double[] one, double[] other) {
        return IntStream.range(0, one.length)
                .mapToDouble(slot -> (one[slot] - other[slot]) * weights[slot])
                .map(value -> Double.isFinite(value) ? value : 0)
                .toArray();
    }

    double squaredErrors() {
        return RowSums.dot(errors, errors);
    }

    /** The squared errors that a prediction leaves unexplained. */
    double left(double[] predicted) {
        double[] rest = difference(results, predicted);
        return DoubleStream.of(predicted).anyMatch(Double::isNaN)
                        && DoubleStream.of(references).noneMatch(Double::isNaN)
                ? Double.POSITIVE_INFINITY
                : RowSums.dot(rest, rest);
    }
}
