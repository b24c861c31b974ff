package dev.gemmguard.accuracy.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.BitSet;
import java.util.function.Supplier;

/** A kernel's values of one result, beside that result's reference and scales. */
final class Comparison {
    /** Among so few elements, one at half its limit can fail the RMS or the bias. */
    private static final int FEW = 64;

    final Evaluation evaluation;
    final int result;
    final Node root;
    final Scales scales;
    final Dense given;

    /** The limit on one element, in scales. */
    final double limit;

    /** The elements that are over the limit at first sight. The judge knows of those that rightly overflow the output. */
    final BitSet doubtful;

    private final ErrorModel output;
    private final double toUnits;
    private final Supplier<RowScales> rows;

    Comparison(Evaluation evaluation, int result, Dense given, double limit) {
        this.evaluation = evaluation;
        this.result = result;
        this.given = given;
        this.limit = limit;
        root = evaluation.roots.get(result);
        scales = evaluation.results.get(result);
        Recipe mode = evaluation.mode;
        boolean isStored = FinalStore.isAlreadyIn(mode.output(), root, mode);
        output = new ErrorModel(isStored ? mode.withOutput(mode.storage()) : mode, 1, false, false, scales.unit);
        toUnits = 1 / scales.unit;
        rows = Suppliers.memoize(() -> new RowScales(root, scales, mode));
        doubtful = doubtful();
    }

    /** The same values, beside a changed formula. */
    Comparison with(Node other) {
        return new Comparison(evaluation.of(other), 0, given, limit);
    }

    double value(int index) {
        return given.at(index);
    }

    double error(int index) {
        return Math.abs(value(index) - scales.values[index]);
    }

    /** The variance from storing a value, in the scales' unit. */
    double ofOutput(double valueInUnits) {
        return root.isWhole ? Double.MIN_NORMAL : output.ofOutput(valueInUnits);
    }

    /** The largest error that a deviation allows an element. */
    double allowed(int index, double deviation) {
        return limit
                * scales.unit
                * new Noise(0, 0, deviation * toUnits, ofOutput(scales.values[index] * toUnits)).scale();
    }

    double likelyDeviation(int index) {
        return Math.max(
                evaluation.secondLook.deviation(result, index), rows.get().least(index));
    }

    /** The share of the second look's limit that a value takes. It is infinite unless both it and the reference are finite. */
    double used(int index, double value) {
        double error = Math.abs(value - scales.values[index]);
        return Double.isFinite(error) ? error / allowed(index, likelyDeviation(index)) : Double.POSITIVE_INFINITY;
    }

    private BitSet doubtful() {
        FloatFormat format = evaluation.mode.output();
        double strictness = given.size() <= FEW ? 2 : 1;
        return Spread.where(given.size(), index -> {
            double exact = scales.values[index];
            double value = value(index);
            if (Double.isFinite(exact) && Double.isFinite(value)) {
                double error = strictness * Math.abs(value - exact);
                return error > limit * scales.deviations[index] && error > allowed(index, scales.deviations[index]);
            }
            return Double.compare(value, exact) != 0 && value != format.round(exact);
        });
    }
}
