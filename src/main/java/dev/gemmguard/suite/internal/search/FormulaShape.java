package dev.gemmguard.suite.internal.search;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.tensor.internal.Size;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What the steps of a formula say of the data that suits it.
 *
 * @param varied the inputs that get edges: the first real one, and those of its sizes. Weights keep their usual values
 */
record FormulaShape(List<Node> inputs, List<Integer> varied, List<Node> steps, List<Node> results) {
    static FormulaShape of(FormulaLayer layer, Predicate<Node> mayVary) {
        List<Node> inputs = layer.inputNodes();
        List<Node> real = inputs.stream()
                .filter(input -> !input.isWhole && mayVary.test(input))
                .toList();
        List<Integer> varied = real.stream()
                .filter(input -> input.sizes.equals(real.get(0).sizes))
                .map(inputs::indexOf)
                .toList();
        return new FormulaShape(inputs, varied, Graph.steps(layer.nodes()), layer.nodes());
    }

    /** Of each varied input. */
    Size size() {
        return varied.isEmpty() ? new Size(1, 1) : Size.of(inputs.get(varied.get(0)).sizes);
    }

    /** Whether each element of each result depends only on the inputs' elements at its own place. */
    boolean isElementwise() {
        return results.stream().allMatch(result -> result.count() == size().elements())
                && steps.stream().allMatch(FormulaShape::keepsPlaces);
    }

    private static boolean keepsPlaces(Node step) {
        return step.args.isEmpty()
                || step.op instanceof Op.Apply
                || step.op instanceof Op.Where
                || step.op instanceof Op.Rounded
                || step.op.keepsValues()
                || (step.op instanceof Op.View && step.args.get(0).count() == 1);
    }

    /** Whether the formula takes a maximum off before an exponential. */
    boolean shiftsByMaximum() {
        return steps.stream().anyMatch(step -> is(step, Fn.EXP) && followsMaximum(step));
    }

    private static boolean followsMaximum(Node step) {
        return Graph.steps(List.of(step)).stream()
                .anyMatch(earlier -> earlier.op instanceof Op.Largest
                        || (is(earlier, Fn.MAX)
                                && earlier.args.stream().noneMatch(arg -> arg.op instanceof Op.Constant)));
    }

    /** Whether an input goes into such an exponential, with nothing but shifts and factors on the way. */
    boolean holdsLogits(int input) {
        Set<Node> linear = new HashSet<>(Set.of(inputs.get(input)));
        for (Node step : steps) {
            long from = step.needs().stream().filter(linear::contains).count();
            if (from > 0 && is(step, Fn.EXP) && followsMaximum(step)) {
                return true;
            }
            boolean scales =
                    from == 1 && (is(step, Fn.MULTIPLY) || (is(step, Fn.DIVIDE) && linear.contains(step.args.get(0))));
            if (from > 0 && (step.op.onlyMoves() || is(step, Fn.ADD) || is(step, Fn.SUBTRACT) || scales)) {
                linear.add(step);
            }
        }
        return false;
    }

    static boolean is(Node step, Fn function) {
        return step.op instanceof Op.Apply apply && apply.function() == function;
    }
}
