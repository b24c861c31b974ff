package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.Arrays;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/**
 * A fused attention kernel's walk over the keys, a tile at a time, with a running maximum, sum and output.
 *
 * @param top what the largest weight is scaled to before it is rounded
 * @param lag how far the scores may rise above the running maximum before it moves
 * @param running the formats that hold the running sum and the running output between tiles
 */
record OnlineSoftmax(int tile, boolean backwards, double top, double lag, DoubleUnaryOperator ofWeight, Running running)
        implements AttentionSample.Weighing {
    static final OnlineSoftmax EXACT = of(Integer.MAX_VALUE, false);

    record Running(FloatFormat sum, FloatFormat output) {}

    /** With nothing rounded. */
    static OnlineSoftmax of(int tile, boolean backwards) {
        return new OnlineSoftmax(
                tile, backwards, 1, 0, weight -> weight, new Running(FloatFormat.FP64, FloatFormat.FP64));
    }

    OnlineSoftmax rounding(DoubleUnaryOperator how, double newTop) {
        return new OnlineSoftmax(tile, backwards, newTop, lag, how, running);
    }

    OnlineSoftmax lagging(double by) {
        return new OnlineSoftmax(tile, backwards, top, by, ofWeight, running);
    }

    OnlineSoftmax holding(FloatFormat sum, FloatFormat output) {
        return new OnlineSoftmax(tile, backwards, top, lag, ofWeight, new Running(sum, output));
    }

    private int start(int step, int tiles) {
        return (backwards ? tiles - 1 - step : step) * tile;
    }

    /** There may be more scores than values, as in a padded tile. */
    @Override
    public ToDoubleFunction<double[]> weigh(double[] scores) {
        int tiles = Parallel.ceilDiv(scores.length, Math.min(tile, scores.length));
        double[] weights = new double[scores.length];
        double[] shrinks = new double[tiles];
        double largest = -Double.MAX_VALUE;
        double sum = 0;
        for (int step = 0; step < tiles; step++) {
            int from = start(step, tiles);
            int to = from + Math.min(tile, scores.length - from);
            double next = largest;
            for (int key = from; key < to; key++) {
                next = Math.max(next, scores[key]);
            }
            next = next - largest <= lag ? largest : next;
            shrinks[step] = Math.exp(largest - next);
            largest = next;
            sum *= shrinks[step];
            for (int key = from; key < to; key++) {
                double weight = Math.exp(scores[key] - largest);
                sum += weight;
                weights[key] = ofWeight.applyAsDouble(weight * top) / top;
            }
            sum = running.sum().round(sum);
        }
        double total = sum;
        return values -> {
            double output = 0;
            for (int step = 0; step < tiles; step++) {
                int from = start(step, tiles);
                output *= shrinks[step];
                for (int key = from, to = from + Math.min(tile, values.length - from); key < to; key++) {
                    output += weights[key] * values[key];
                }
                output = running.output().round(output);
            }
            return total == 0 ? 0 : output / total;
        };
    }

    /** The exact weights, which add up to one unless no key is seen. */
    static double[] weights(double[] scores) {
        double largest = DoubleStream.of(scores).reduce(-Double.MAX_VALUE, Math::max);
        double[] weights = new double[scores.length];
        Arrays.setAll(weights, key -> Math.exp(scores[key] - largest));
        double sum = RowSums.total(weights);
        RowMap.scale(weights, sum == 0 ? 0 : 1 / sum);
        return weights;
    }
}
