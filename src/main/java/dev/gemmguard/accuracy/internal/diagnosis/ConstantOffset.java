package dev.gemmguard.accuracy.internal.diagnosis;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.fingerprint.Fitter;
import dev.gemmguard.accuracy.internal.fingerprint.Observed;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.internal.Names;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Finds errors that are the same all down each column, or all along each row, as those of a missing bias are. */
final class ConstantOffset {
    /** What a true offset leaves holds the honest errors of two elements. */
    private static final double MOST_SCALES_LEFT = 2 * CauseSearch.USUAL_RMS;

    private enum Along {
        COLUMN,
        ROW
    }

    private final Budget budget;
    private final Dense result;
    private final Observed observed;
    private final int[] indices;

    ConstantOffset(Budget budget, Dense result, Observed observed) {
        this.budget = budget;
        this.result = result;
        this.observed = observed;
        indices = observed.sample.indices;
    }

    Optional<FoundCause> cause() {
        return cause(Along.COLUMN).or(() -> cause(Along.ROW));
    }

    private Optional<FoundCause> cause(Along along) {
        double[] predicted = IntStream.of(indices)
                .mapToDouble(index -> withErrorOf(opposite(index, along), index))
                .toArray();
        Hypothesis bias = Hypothesis.fault(
                "a missing or extra bias", "Check that a bias is added on both sides or on neither.", () -> predicted);
        if (!DoubleStream.of(predicted).allMatch(Double::isFinite)
                || !Fitter.againstReference(observed).fit(bias).reproduces(Fitter.CONVINCING_EVIDENCE)) {
            return Optional.empty();
        }
        String line = Names.of(along);
        if (!leavesHonestErrors(predicted)) {
            return Optional.of(
                    FoundCause.remark(
                            "No cause was found. Each " + line
                                    + " is off by about a constant, but too unevenly for a bias. Roundings that all go one way do that."));
        }
        String sentence = "It looks like " + bias.what() + ": each " + line + " is off by a constant of its own.";
        return Optional.of(FoundCause.fault(bias, List.of(sentence, bias.advice())));
    }

    /** The element that lies half a column or half a row further on, wrapping round at the end. */
    private int opposite(int index, Along along) {
        int columns = budget.window.columns().length;
        int length = along == Along.COLUMN ? budget.window.rows().length : columns;
        int stride = along == Along.COLUMN ? columns : 1;
        int position = index / stride % length;
        return index + ((position + length / 2) % length - position) * stride;
    }

    /** An element's reference plus another's error. NaN if their references are equal, since any error then repeats. */
    private double withErrorOf(int other, int index) {
        return budget.values[other] == budget.values[index]
                ? Double.NaN
                : budget.values[index] + (result.at(other) - budget.values[other]);
    }

    /** Allows for the rounding of a result that the offset may have made far larger. */
    private boolean leavesHonestErrors(double[] predicted) {
        double[] left = IntStream.range(0, predicted.length)
                .mapToDouble(slot -> {
                    double value = result.at(indices[slot]);
                    double usual = budget.scale(indices[slot]) * budget.unit
                            + budget.mode.result().unitRoundoff() * Math.abs(value);
                    return Math.abs(value - predicted[slot]) / usual;
                })
                .sorted()
                .toArray();
        double median = left[left.length / 2];
        return median <= MOST_SCALES_LEFT;
    }
}
