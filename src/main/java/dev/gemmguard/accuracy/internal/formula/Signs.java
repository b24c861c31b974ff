package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Which steps no error can make negative, as a variance or a softmax's sum. A root or a quotient of one is safe. */
final class Signs {
    private final Map<Node, Boolean> known = new HashMap<>();

    synchronized boolean isNeverNegative(Node root) {
        Graph.order(List.of(root), known::containsKey, Node::needs)
                .forEach(node -> known.computeIfAbsent(node, this::fromArguments));
        return Graph.of(known, root);
    }

    private boolean fromArguments(Node node) {
        List<Boolean> args =
                node.needs().stream().map(arg -> Graph.of(known, arg)).toList();
        boolean all = !args.isEmpty() && !args.contains(false);
        if (node.op instanceof Op.Constant constant) {
            return constant.values().find(value -> value < 0) < 0;
        } else if (node.op instanceof Op.Where) {
            return args.get(1) && args.get(2);
        } else if (node.op instanceof Op.Pick || node.op instanceof Op.Scatter) {
            return args.get(0);
        } else if (node.op instanceof Op.Apply apply) {
            return switch (apply.function()) {
                case ABS, SQRT, EXP, COSH, SIGMOID, ERFC, SOFTPLUS, LESS, EQUAL -> true;
                case MULTIPLY -> all || node.args.get(0).equals(node.args.get(1));
                case ADD, DIVIDE, MIN, POW, TANH, ERF, LOG1P, FLOOR, ROUND -> all;
                case MAX -> args.contains(true);
                default -> false;
            };
        }
        return all;
    }
}
