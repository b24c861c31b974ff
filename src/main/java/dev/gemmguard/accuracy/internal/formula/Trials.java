package dev.gemmguard.accuracy.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A tile of a failed result, on which changes to the formula are tried. Each reuses all that lies before it. */
final class Trials {
    /** The true change predicts the errors with a slope that is mostly this near to 1. */
    private static final double SLOPE_WIDTH = 0.02;

    /** The work that may go into whole runs of one kind of suspect. */
    private static final double WORK = 1 << 25;

    private static final int FEWEST_RUNS = 8;

    /** The mildest mask in use is -10,000. */
    private static final double MASKED = -9000;

    final Node root;
    private final double squaredErrors;
    final List<Node> steps;
    final Witnesses witnesses;

    private final int[] places;

    private final Reruns reruns;
    private final Recipe mode;

    private final Supplier<Map<Node, double[]>> gradients = Suppliers.memoize(this::gradients);

    Trials(Tiles.Tile tile, Witnesses witnesses, List<Dense> inputs, Products products, Recipe mode) {
        this.witnesses = witnesses;

        this.mode = mode;
        root = tile.node();
        places = IntStream.of(witnesses.indices)
                .map(index -> index - tile.start())
                .toArray();
        reruns = new Reruns(List.of(root), inputs, products);
        steps = reruns.steps;
        squaredErrors = witnesses.squaredErrors();
    }

    /** Every step's values are held, and a gradient for each. */
    static long heapBytes(Tiles.Tile tile) {
        return 2 * Reruns.heapBytes(List.of(tile.node()));
    }

    /** The cost of running all steps once, in operations on single values. */
    private double work() {
        return steps.stream()
                .filter(node -> !node.args.isEmpty())
                .mapToDouble(node -> node.count() + Graph.multiplyAdds(node) / 32)
                .sum();
    }

    /** The sampled results, as the mode stores them, with the given steps changed. */
    double[] predict(Collection<Node> at, UnaryOperator<Node> change) {
        return DoubleStream.of(exactly(at, change)).map(mode.output()::round).toArray();
    }

    double[] exactly(Collection<Node> at, UnaryOperator<Node> change) {
        Set<Node> changed = Set.copyOf(at);
        return reruns.changed((original, node) -> changed.contains(original) ? change.apply(node) : node)
                .get(0)
                .pick(places)
                .asDoubles();
    }

    /** A fault that changes these steps. It must reproduce the results, and names its step if it has only one. */
    Hypothesis fault(List<Node> at, String what, String advice, UnaryOperator<Node> change) {
        Optional<String> step = at.size() == 1 ? Optional.of(at.get(0).toString()) : Optional.empty();
        return Hypothesis.fault(what, step.map(name -> ", in " + name).orElse(""), advice, () -> predict(at, change))
                .at(step, Hypothesis.REPRODUCED);
    }

    Dense values(Node step) {
        return Graph.of(reruns.values, step);
    }

    /** Of a step that is built on the formula's own. */
    Dense evaluate(Node node) {
        return reruns.evaluate(List.of(node)).get(0);
    }

    /** Whether a step's values hide some scores from a softmax that they are added to. */
    boolean isMask(Node node) {
        return Graph.of(reruns.values, node).find(value -> value <= MASKED) >= 0;
    }

    /** The row of each sampled element. */
    int row(int slot) {
        return places[slot] / root.length();
    }

    /** How far a change goes along with the errors, as a multiple of them, and the variance that chance gives that slope. */
    record Agreement(double slope, double variance) {
        Agreement plus(Agreement other) {
            return new Agreement(slope + other.slope, variance + other.variance);
        }

        /** Whether the change goes along with nearly all of the errors. */
        boolean fitsAll() {
            return Math.abs(slope - 1) <= 2 * SLOPE_WIDTH;
        }

        /** The logarithm of the odds that the change made the errors, if its size is unknown. */
        double ofAnySize() {
            return variance > 0 ? slope * slope / variance / 2 : Double.NEGATIVE_INFINITY;
        }

        /** A rounded weight moves all pixels alike, which the variance does not know. But so many independent errors can tell only so much. */
        double ofItsOwnSize(double independent) {
            Agreement likely = new Agreement(slope, Math.max(variance, slope * slope / independent));
            return slope > 0
                    ? likely.ofAnySize()
                            + Math.log(likely.variance) / 2
                            - Math.log1p(Math.pow((slope - 1) / SLOPE_WIDTH, 2))
                    : Double.NEGATIVE_INFINITY;
        }
    }

    private int runs() {
        return (int) Math.max(FEWEST_RUNS, WORK / work());
    }

    boolean canRunAll(int candidates) {
        return candidates <= runs();
    }

    /** The candidates that are worth a whole run, in their own order. */
    <T> Stream<T> likeliest(List<T> all, ToDoubleFunction<T> odds) {
        if (canRunAll(all.size())) {
            return all.stream();
        }
        double[] known = all.parallelStream().mapToDouble(odds).toArray();
        return IntStream.range(0, all.size())
                .boxed()
                .sorted(Comparator.comparingDouble(index -> -known[index]))
                .limit(runs())
                .sorted()
                .map(all::get);
    }

    /** That takes only the step itself, since one backward pass has carried the errors to every step. */
    Agreement agreement(Node at, UnaryOperator<Node> change) {
        double[] gradient = gradients.get().get(at);
        if (gradient == null || !(squaredErrors > 0)) {
            return new Agreement(0, 0);
        }
        Dense before = Graph.of(reruns.values, at);
        Dense after = reruns.evaluate(List.of(change.apply(at))).get(0);
        double sum = 0;
        double squares = 0;
        for (int index = 0; index < gradient.length; index++) {
            double share = gradient[index] * (after.at(index) - before.at(index));
            sum += Double.isFinite(share) ? share : 0;
            squares += Double.isFinite(share) ? share * share : 0;
        }
        return new Agreement(sum / squaredErrors, squares / squaredErrors / squaredErrors);
    }

    private Map<Node, double[]> gradients() {
        Set<Node> variable = new HashSet<>();
        steps.stream()
                .filter(node -> !node.isWhole
                        && ((node.op instanceof Op.Input || !node.op.onlyMoves())
                                ? !node.op.isFixed()
                                : node.needs().stream().anyMatch(variable::contains)))
                .forEachOrdered(variable::add);
        Map<Node, double[]> all = new HashMap<>(Map.of(root, new double[root.count()]));
        double[] errors = witnesses.errors;
        IntStream.range(0, places.length)
                .forEach(slot -> Graph.of(all, root)[places[slot]] =
                        errors[slot] == 0 ? 0 : errors[slot] * witnesses.weight(slot));
        for (int at = steps.size() - 1; at >= 0; at--) {
            Node node = steps.get(at);
            double[] gradient = all.get(node);
            Step step = reruns.step(node);
            for (int arg = 0; gradient != null && arg < step.args.size(); arg++) {
                if (variable.contains(node.args.get(arg)) && step.follows(arg)) {
                    step.link(arg)
                            .pull(gradient, all.computeIfAbsent(node.args.get(arg), from -> new double[from.count()]));
                }
            }
        }
        return all;
    }
}
