package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.internal.RowSums;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;

/** How a kernel turns a query's scores into its result for any column of V. Scores past the last value only add to the divisor. */
interface Weighing {
    ToDoubleFunction<double[]> weigh(double[] scores);

    /** An exact sum of the values, under the weights that the scores give. */
    static Weighing by(UnaryOperator<double[]> weights) {
        return scores -> {
            double[] own = weights.apply(scores);
            return values -> RowSums.dot(values, own);
        };
    }
}
