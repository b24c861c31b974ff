package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A variance or a covariance, however it is written, as the suspect of having been computed in one pass. No one can predict
 * those errors without the order of addition, so the kernel's own values of that step are recovered from its results.
 */
final class OnePass {
    private static final String COVARIANCE = "a one-pass covariance, mean(x * y) - mean(x) * mean(y)";

    /** Unless the uncentred sum is this many times the centred one, nothing cancels. */
    private static final double CANCELS = 4;

    /** The median error must be at least this share of the uncentred sum's roundoff. */
    private static final double LEAST_ERROR = 1.0 / 8;

    /** It may be at most this many such roundoffs, times the square root of the number of terms. */
    private static final double MOST_ERROR = 4;

    /** A value that is fitted to this many results or more cannot match them all by chance. */
    private static final int MANY_RESULTS = 8;

    /** The largest relative change that still acts linearly. */
    private static final double NUDGE = 0x1p-20;

    /** How far from a whole number the ratio of two nudges' effects may be. */
    private static final double WHOLE = 0.05;

    private static final int NEWTON_STEPS = 10;

    /** A value's nearness to a grid is minus the logarithm of its distance: 1 ± 1 by chance. Each value must add this much. */
    private static final double NEARER = 2;

    /** The total must exceed that by this margin, so that a few values cannot reach it by chance. */
    private static final double NEARER_IN_ALL = 12;

    private final Trials trials;
    private final Node sum;
    private final List<Node> centred;
    private final double[] exact;
    private final double[] uncentred;

    private OnePass(Trials trials, Node sum, List<Node> centred) {
        this.trials = trials;
        this.sum = sum;
        this.centred = centred;
        exact = trials.values(sum).asDoubles();
        uncentred = trials.evaluate(Graph.rewrite(
                                List.of(sum),
                                (original, node) -> centred.contains(original)
                                        ? Moves.expand(original.args.get(0), original.sizes)
                                        : node)
                        .get(0))
                .asDoubles();
    }

    static Stream<Hypothesis> suspects(Trials trials, Recipe mode) {
        List<OnePass> cancelling = trials.steps.stream()
                .flatMap(node -> of(trials, node).stream())
                .filter(each -> each.cancellation() > CANCELS)
                .toList();
        List<FloatFormat> formats =
                Stream.of(mode.stepFormat(), FloatFormat.FP32).distinct().toList();
        return trials.likeliest(cancelling, OnePass::cancellation).flatMap(each -> each.fit(formats).stream());
    }

    private static Optional<OnePass> of(Trials trials, Node node) {
        Node terms = node.op instanceof Op.Sum ? WrittenSteps.source(node.args.get(0)) : node;
        if (!(node.op instanceof Op.Product
                || (node.op instanceof Op.Sum && WrittenSteps.applies(terms, Fn.MULTIPLY)))) {
            return Optional.empty();
        }
        List<Node> factors = terms.args.stream().map(WrittenSteps::source).toList();
        return factors.stream().allMatch(OnePass::isCentred)
                ? Optional.of(new OnePass(trials, node, factors))
                : Optional.empty();
    }

    private static boolean isCentred(Node node) {
        if (!WrittenSteps.applies(node, Fn.SUBTRACT)) {
            return false;
        }
        Node mean = WrittenSteps.source(node.args.get(1));
        Node total = WrittenSteps.applies(mean, Fn.DIVIDE) || WrittenSteps.applies(mean, Fn.MULTIPLY)
                ? WrittenSteps.source(mean.args.get(0))
                : mean;
        return total.op instanceof Op.Sum
                && WrittenSteps.source(total.args.get(0)).equals(WrittenSteps.source(node.args.get(0)));
    }

    private double cancellation() {
        return median(IntStream.range(0, exact.length).mapToDouble(at -> Math.abs(uncentred[at] / exact[at])));
    }

    private static double median(DoubleStream values) {
        return Medians.of(values.filter(value -> !Double.isNaN(value)));
    }

    private double[] resultsWith(double[] values) {
        return trials.exactly(
                List.of(sum), node -> Node.constant(sum.sizes, Dense.wrap(1, values.length, values), false));
    }

    private static double[] nudged(double[] values) {
        return DoubleStream.of(values).map(value -> value * (1 + NUDGE)).toArray();
    }

    /** For each sampled result, the one value of the step that it follows, or -1. A nudge that grows with the place shows which. */
    private int[] owners(double[] base, double[] moved) {
        double[] marked = resultsWith(IntStream.range(0, exact.length)
                .mapToDouble(at -> exact[at] * (1 + NUDGE * (at + 1) / exact.length))
                .toArray());
        return IntStream.range(0, base.length)
                .map(slot -> {
                    double place = exact.length * (marked[slot] - base[slot]) / (moved[slot] - base[slot]) - 1;
                    boolean isOne =
                            Math.abs(place - Math.rint(place)) < WHOLE && place > -1 && place < exact.length - WHOLE;
                    return isOne ? (int) Math.rint(place) : -1;
                })
                .toArray();
    }

    /** For each value, how many nudges bring its results nearest to the kernel's; NaN where none of them tells. */
    private double[] nudges(int[] owners, double[] base, double[] moved) {
        double[] errors = trials.witnesses.difference(trials.witnesses.results, base);
        double[] direction = trials.witnesses.difference(moved, base);
        double[] along = new double[exact.length];
        double[] squares = new double[exact.length];
        for (int slot = 0; slot < owners.length; slot++) {
            if (owners[slot] >= 0 && Double.isFinite(trials.witnesses.results[slot])) {
                along[owners[slot]] += errors[slot] * direction[slot];
                squares[owners[slot]] += direction[slot] * direction[slot];
            }
        }
        Arrays.setAll(along, at -> along[at] / squares[at]);
        return along;
    }

    private Optional<Hypothesis> fit(List<FloatFormat> formats) {
        double[] base = resultsWith(exact);
        double[] moved = resultsWith(nudged(exact));
        int[] owners = owners(base, moved);
        double[] nudges = nudges(owners, base, moved);
        int[] seen = IntStream.range(0, exact.length)
                .filter(at -> Double.isFinite(nudges[at]))
                .toArray();
        double error =
                median(IntStream.of(seen).mapToDouble(at -> Math.abs(nudges[at] * NUDGE * exact[at] / uncentred[at])));
        Optional<FloatFormat> format = formats.stream()
                .filter(each -> error > LEAST_ERROR * each.unitRoundoff()
                        && error < MOST_ERROR * Math.sqrt(Graph.terms(sum)) * each.unitRoundoff())
                .findFirst();
        if (format.isEmpty()) {
            return Optional.empty();
        }
        // A variance that comes out negative has no root.
        double[] negative =
                resultsWith(DoubleStream.of(exact).map(value -> -value).toArray());
        double[] predicted;
        if (IntStream.of(owners).filter(owner -> owner >= 0).count() >= (long) MANY_RESULTS * seen.length) {
            predicted = IntStream.range(0, base.length)
                    .mapToDouble(slot -> owners[slot] >= 0 && Double.isFinite(nudges[owners[slot]])
                            ? base[slot] + nudges[owners[slot]] * (moved[slot] - base[slot])
                            : base[slot])
                    .toArray();
        } else {
            double[] recovered = recovered(owners);
            if (!isOnGrid(recovered, seen, format.get())) {
                return Optional.empty();
            }
            predicted = resultsWith(recovered);
        }
        double reach = MOST_ERROR * Math.sqrt(Graph.terms(sum)) * format.get().unitRoundoff();
        Arrays.setAll(
                predicted,
                slot -> owners[slot] >= 0
                                && Double.isNaN(trials.witnesses.results[slot])
                                && reach * Math.abs(uncentred[owners[slot]]) > Math.abs(exact[owners[slot]])
                        ? negative[slot]
                        : predicted[slot]);
        boolean isVariance = sum.op instanceof Op.Sum
                && WrittenSteps.source(centred.get(0).args.get(0))
                        .equals(WrittenSteps.source(centred.get(1).args.get(0)));
        return Optional.of(Hypothesis.fault(
                        isVariance ? Functions.ONE_PASS : COVARIANCE,
                        sum.label().isEmpty() ? "" : ", in " + sum,
                        isVariance ? Functions.ONE_PASS_ADVICE : "Take the means off before multiplying.",
                        () -> predicted)
                .at(Optional.of(sum.toString()), Hypothesis.REPRODUCED));
    }

    /** The values that give the kernel's results, by Newton's method. A step that leaves the domain is halved. */
    private double[] recovered(int[] owners) {
        double[] values = exact.clone();
        double[] before = exact.clone();
        for (int step = 0; step < NEWTON_STEPS; step++) {
            double[] nudges = nudges(owners, resultsWith(values), resultsWith(nudged(values)));
            for (int at = 0; at < values.length; at++) {
                if (Double.isFinite(nudges[at])) {
                    before[at] = values[at];
                    values[at] *= 1 + NUDGE * nudges[at];
                } else if (values[at] != 0) {
                    values[at] = (values[at] + before[at]) / 2;
                }
            }
        }
        return values;
    }

    /**
     * With a value fitted to each result, any errors fit. But a difference of two large numbers is a multiple of their last
     * place, whether they are sums or means.
     */
    private boolean isOnGrid(double[] values, int[] seen, FloatFormat format) {
        double terms = Graph.terms(sum);
        return DoubleStream.of(1, terms, 1 / terms)
                .anyMatch(scale -> IntStream.of(seen)
                                .mapToDouble(at -> {
                                    double places = Math.scalb(
                                            values[at] * scale,
                                            format.bits() - Math.getExponent(uncentred[at] * scale));
                                    return -Math.log(
                                            Math.max(2 * Math.abs(places - Math.rint(places)), Math.exp(-2 * NEARER)));
                                })
                                .sum()
                        > NEARER * seen.length + NEARER_IN_ALL);
    }
}
