package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.TensorUnit;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Span;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One dot product as honest kernels of a mode add it up: in several orders, in IEEE arithmetic and on each kind of tensor core. */
public final class HonestSums {
    /** Times u sqrt(sum of squared partial sums): the typical error of a chain whose errors happen not to pile up. */
    public static final double CHAIN = 0.5;

    /** A sum, its signed error, the largest error met along the way, and the error to expect of its partial sums. */
    public record Trace(double sum, double error, double worst, double typical) {
        public double allowance() {
            return Double.isFinite(typical) ? Math.max(worst, typical) : worst;
        }
    }

    private interface Adder {
        Trace chain(double[] x, double[] y);
    }

    private final Recipe mode;
    private final double unit;
    private final List<Adder> tensorCores;

    /** Scaled operands are given as their values, and a tensor core meets them as codes. */
    public HonestSums(Recipe mode, double unit, boolean scaled) {
        this.mode = mode;
        this.unit = unit;
        tensorCores = Card.STANDARD.stream()
                .flatMap(card -> card.unit(mode).stream())
                .distinct()
                .<Adder>map(core -> (x, y) -> scaled ? asCodes(core, x, y) : tensorChain(core, x, y))
                .toList();
    }

    /** The same ways, in the same order, for any operands of one length. The first is the plain fused chain. */
    public List<Trace> of(double[] x, double[] y) {
        int k = x.length;
        Adder fused = (left, right) -> ieeeChain(left, right, true);
        FloatFormat sums = mode.accumulator().format();
        FloatFormat total = mode.promote() == 0 || sums == FloatFormat.FP64 ? sums : FloatFormat.FP32;
        Order whole = mode.promote() == 0 ? Order.CHAIN : Order.blocks(k, mode.promote());
        List<Trace> traces = new ArrayList<>(List.of(
                inOrder(whole, fused, x, y, total),
                inOrder(whole, (left, right) -> ieeeChain(left, right, false), reversed(x), reversed(y), total)));
        for (Adder core : tensorCores) {
            traces.add(inOrder(whole, core, x, y, total));
            traces.add(inOrder(whole, core, reversed(x), reversed(y), total));
        }
        if (mode.promote() == 0) {
            double[] terms = new double[k];
            Arrays.setAll(terms, p -> x[p] * y[p] / unit);
            Order worst = Order.worstFor(terms);
            Stream.of(worst, new Order(1, 8), Order.split(k, 2))
                    .forEach(order -> traces.add(inOrder(order, fused, x, y, total)));
            if (worst.run() >= 8 && !tensorCores.isEmpty()) {
                traces.add(inOrder(worst, tensorCores.get(0), x, y, total));
            } else {
                traces.add(traces.get(0));
            }
        }
        mode.partials()
                .ifPresent(format -> IntStream.of(2, 4, 8, 32)
                        .forEach(count -> traces.add(inOrder(Order.split(k, count), fused, x, y, format))));
        return traces;
    }

    private Trace inOrder(Order order, Adder adder, double[] x, double[] y, FloatFormat format) {
        if (order.equals(Order.CHAIN)) {
            return adder.chain(x, y);
        }
        double sum = 0;
        double error = 0;
        double worst = 0;
        double variance = 0;
        for (int lane = 0; lane < Math.min(order.lanes(), Parallel.ceilDiv(x.length, order.run())); lane++) {
            Trace part = adder.chain(order.lane(x, lane), order.lane(y, lane));
            double rounded = format.round(sum + format.round(part.sum()));
            error += part.error() + (rounded - (sum + part.sum()));
            sum = rounded;
            worst = Math.max(Math.max(worst, part.worst()), Double.isFinite(error) ? Math.abs(error) : 0);
            variance += Math.pow(part.typical() / unit, 2) + Math.pow(CHAIN * format.unitRoundoff() * sum / unit, 2);
        }
        return new Trace(sum, error, worst, Math.sqrt(variance) * unit);
    }

    private Trace ieeeChain(double[] x, double[] y, boolean fused) {
        FloatFormat format = mode.accumulator().format();
        double toUnits = 1 / unit;
        double sum = 0;
        double error = 0;
        double worst = 0;
        double partialSquares = 0;
        for (int p = 0; p < x.length && Double.isFinite(sum); p++) {
            double product = x[p] * y[p];
            double term = fused ? product : format.round(product);
            double exact = sum + term;
            double rounded = format.round(exact);
            // Knuth's two-sum recovers what the double addition itself lost, which is all the error in FP64.
            double added = exact - sum;
            error += (rounded - exact) + (term - product) - ((sum - (exact - added)) + (term - added));
            sum = rounded;
            if (Math.abs(error) > worst && Double.isFinite(error)) {
                worst = Math.abs(error);
            }
            partialSquares += (sum * toUnits) * (sum * toUnits);
        }
        return new Trace(sum, error, worst, CHAIN * format.unitRoundoff() * Math.sqrt(partialSquares) * unit);
    }

    private Trace asCodes(TensorUnit core, double[] x, double[] y) {
        int top = mode.accumulator().format() == FloatFormat.FP32 ? Math.getExponent(FloatFormat.E4M3.max()) : 0;
        ToDoubleFunction<double[]> scaleOf = line -> FloatFormat.powerOfTwo(
                Math.max(-200, Math.getExponent(Span.of(line, 0, line.length).largest())) - top);
        double ofX = scaleOf.applyAsDouble(x);
        double ofY = scaleOf.applyAsDouble(y);
        Trace trace = tensorChain(
                core,
                DoubleStream.of(x).map(value -> value / ofX).toArray(),
                DoubleStream.of(y).map(value -> value / ofY).toArray());
        return new Trace(trace.sum() * ofX * ofY, trace.error() * ofX * ofY, trace.worst() * ofX * ofY, 0);
    }

    private static Trace tensorChain(TensorUnit core, double[] x, double[] y) {
        double sum = 0;
        double exact = 0;
        double worst = 0;
        for (int from = 0; from < x.length; from += core.size()) {
            int to = Math.min(x.length, from + core.size());
            sum = core.step(x, y, from, to, sum);
            for (int p = from; p < to; p++) {
                exact += x[p] * y[p];
            }
            if (Double.isFinite(sum)) {
                worst = Math.max(worst, Math.abs(sum - exact));
            }
        }
        return new Trace(sum, sum - exact, worst, 0);
    }

    private static double[] reversed(double[] values) {
        double[] reversed = new double[values.length];
        Arrays.setAll(reversed, index -> values[values.length - 1 - index]);
        return reversed;
    }
}
