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
record OnlineSoftmax(
        int tile, boolean backwards, double top, double lag, DoubleUnaryOperator ofWeight, Running running, Sink sink)
        implements Weighing {
    /** A tile that holds every key, which makes the walk a plain softmax. */
    static final int ALL_KEYS = Integer.MAX_VALUE;

    static final OnlineSoftmax EXACT = of(ALL_KEYS, false);

    record Running(FloatFormat sum, FloatFormat output) {}

    /** When the last score, if it is a sink, joins the sum. That changes what a narrow sum rounds. */
    enum Sink {
        AS_A_KEY,
        BEFORE_THE_KEYS,
        AFTER_THE_KEYS
    }

    /** With nothing rounded. */
    static OnlineSoftmax of(int tile, boolean backwards) {
        return new OnlineSoftmax(
                tile,
                backwards,
                1,
                0,
                weight -> weight,
                new Running(FloatFormat.FP64, FloatFormat.FP64),
                Sink.AS_A_KEY);
    }

    OnlineSoftmax rounding(DoubleUnaryOperator how, double newTop) {
        return new OnlineSoftmax(tile, backwards, newTop, lag, how, running, sink);
    }

    OnlineSoftmax lagging(double by) {
        return new OnlineSoftmax(tile, backwards, top, by, ofWeight, running, sink);
    }

    OnlineSoftmax holding(FloatFormat sum, FloatFormat output) {
        return new OnlineSoftmax(tile, backwards, top, lag, ofWeight, new Running(sum, output), sink);
    }

    OnlineSoftmax adding(Sink when) {
        return new OnlineSoftmax(tile, backwards, top, lag, ofWeight, running, when);
    }

    private int start(int step, int tiles) {
        return (backwards ? tiles - 1 - step : step) * tile;
    }

    @Override
    public ToDoubleFunction<double[]> weigh(double[] scores) {
        int keys = scores.length - (sink == Sink.AS_A_KEY ? 0 : 1);
        int tiles = Parallel.ceilDiv(keys, Math.min(tile, keys));
        double[] weights = new double[scores.length];
        double[] shrinks = new double[tiles];
        double largest = sink == Sink.BEFORE_THE_KEYS ? scores[keys] : -Double.MAX_VALUE;
        double sum = sink == Sink.BEFORE_THE_KEYS ? 1 : 0;
        for (int step = 0; step < tiles; step++) {
            int from = start(step, tiles);
            int to = from + Math.min(tile, keys - from);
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
        double total = sum + (sink == Sink.AFTER_THE_KEYS ? Math.exp(scores[keys] - largest) : 0);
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
