package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** What cheaper steps cost a formula's results, as their normwise relative error, from runs with those steps emulated. */
public final class Costs {
    private final Reruns reruns;
    private final List<Dense> exact;
    private final Map<String, List<Node>> products;

    public Costs(FormulaLayer layer, List<Dense> inputs) {
        List<Node> roots = Graph.plain(layer.nodes());
        Memory.require(Reruns.heapBytes(roots) * 3 / 2 + Float.BYTES * layer.elements(), layer.toString());
        reruns = new Reruns(roots, inputs, Products.of(layer));
        exact = reruns.evaluate(roots);
        products = reruns.steps.stream()
                .filter(node -> node.op instanceof Op.Product && !node.isWhole)
                .collect(Collectors.groupingBy(Node::toString, LinkedHashMap::new, Collectors.toList()));
        if (!(error(exact) == 0)) {
            throw new GemmGuardException(
                    layer + " gives NaN, infinity or only zeros on these inputs, so no mode has an error to measure");
        }
    }

    /** The multiply-adds of each step that has products, in the formula's order. */
    public Map<String, Double> work() {
        Map<String, Double> work = new LinkedHashMap<>();
        products.forEach((name, nodes) ->
                work.put(name, nodes.stream().mapToDouble(Graph::multiplyAdds).sum()));
        return work;
    }

    /** With one step's products in a mode, and all else exact. */
    public double alone(String step, Recipe mode) {
        List<Node> own = Objects.requireNonNull(products.get(step));
        return error(reruns.changed(
                (original, node) -> own.contains(original) ? Reruns.inMode(node, mode, operand -> true) : node));
    }

    /** With each named step's products in its mode, and every value stored in float32. */
    public double together(Map<String, Recipe> plan) {
        return error(reruns.changed((original, node) -> node.isWhole || node.args.isEmpty() || node.op.onlyMoves()
                ? node
                : node.op instanceof Op.Product
                        ? Reruns.inMode(node, plan.getOrDefault(node.toString(), Presets.FP32), operand -> true)
                        : node.rounded(FloatFormat.FP32)));
    }

    /** With other formulas, over the same inputs, in place of the results. */
    public double of(List<Node> others) {
        return error(reruns.evaluate(others));
    }

    /** Infinite where a result is not finite. */
    private double error(List<Dense> results) {
        double errors = 0;
        double squares = 0;
        for (int result = 0; result < exact.size(); result++) {
            for (int at = 0; at < exact.get(result).size() && !reruns.roots.get(result).isWhole; at++) {
                errors +=
                        Math.pow(results.get(result).at(at) - exact.get(result).at(at), 2);
                squares += Math.pow(exact.get(result).at(at), 2);
            }
        }
        return Double.isNaN(errors / squares) ? Double.POSITIVE_INFINITY : Math.sqrt(errors / squares);
    }

    /** The steps that compute a finite value which the format cannot hold. */
    public List<String> overflowing(FloatFormat format) {
        return reruns.steps.stream()
                .filter(node -> !node.isWhole
                        && !node.args.isEmpty()
                        && !node.op.onlyMoves()
                        && Graph.of(reruns.values, node)
                                        .find(value -> Double.isFinite(value) && Math.abs(value) > format.max())
                                >= 0)
                .map(Node::toString)
                .distinct()
                .toList();
    }
}
