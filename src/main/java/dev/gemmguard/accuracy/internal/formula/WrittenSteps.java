package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Tells what a formula's author wrote from the parts that one of its operators is built of. A message names only the first. */
final class WrittenSteps {
    private final Set<Node> inside = new HashSet<>();

    /** All the steps of one operator have its name. */
    WrittenSteps(List<Node> steps) {
        for (Node node : steps) {
            if (computes(node) && !node.label().isEmpty()) {
                node.args.stream()
                        .map(WrittenSteps::source)
                        .filter(arg -> computes(arg) && arg.label().equals(node.label()))
                        .forEach(arg -> inside.addAll(List.of(node, arg)));
            }
        }
    }

    private static boolean computes(Node node) {
        return !node.args.isEmpty() && !node.op.onlyMoves();
    }

    /** The step that computed a value, before any that only keep or rearrange it. */
    static Node source(Node node) {
        Node source = node;
        while (source.op.keepsValues() || source.op instanceof Op.View) {
            source = source.args.get(0);
        }
        return source;
    }

    static boolean applies(Node node, Fn function) {
        return node.op.equals(new Op.Apply(function));
    }

    /** Whether the step is one of several that make an operator. */
    boolean isInside(Node step) {
        return inside.contains(step);
    }

    /** Whether the author gave a step this number. An epsilon is an argument of its operator, and so the author's. */
    boolean isStated(Node step, Node number) {
        Node constant = number.origin();
        boolean isOfOperator = isInside(step) && constant.label().equals(step.label());
        return !constant.isInner() && (!isOfOperator || Math.abs(number.number().orElse(0.0)) < Node.EPSILON);
    }
}
