package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Every step's exact value, so that a changed formula costs only what lies after the change. */
final class Reruns {
    final List<Node> roots;
    final List<Node> steps;
    final Map<Node, Dense> values;
    private final List<Dense> inputs;
    private final Products products;

    Reruns(List<Node> roots, List<Dense> inputs, Products products) {
        this.roots = roots;
        this.inputs = inputs;
        this.products = products;
        steps = Graph.steps(roots);
        values = Step.evaluate(steps, Map.of(), inputs, products::reference);
    }

    static long heapBytes(List<Node> roots) {
        return Double.BYTES
                * Graph.steps(roots).stream()
                        .filter(node -> node.args.isEmpty() ? node.op instanceof Op.Weight : !node.op.keepsValues())
                        .mapToLong(Node::count)
                        .sum();
    }

    Step step(Node node) {
        return new Step(node, values, products::reference);
    }

    List<Dense> evaluate(List<Node> nodes) {
        Map<Node, Dense> found = Step.evaluate(nodes, values, inputs, products::reference);
        return nodes.stream().map(node -> Graph.of(found, node)).toList();
    }

    /** The roots' values after a change, as in {@link Graph#rewrite}. */
    List<Dense> changed(BinaryOperator<Node> change) {
        return evaluate(Graph.rewrite(roots, change));
    }

    /** A product as a mode computes it, but for its sums. The predicate picks the operands that are rounded, and the result. */
    static Node inMode(Node product, Recipe ran, Predicate<Node> rounds) {
        Node rounded = product.on(
                IntStream.range(0, 2)
                        .mapToObj(arg -> {
                            Node operand = product.args.get(arg);
                            return rounds.test(operand)
                                    ? operand.then(
                                            new Op.Rounded(ran.input(arg == 0).format(), ran.rounding()))
                                    : operand;
                        })
                        .toList(),
                product.sizes);
        return rounds.test(product) ? rounded.rounded(ran.output()) : rounded;
    }
}
