package dev.gemmguard.formula.internal;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Walks over a formula's nodes. None recurses, because a model may be thousands of steps deep. */
public final class Graph {
    private Graph() {}

    /** The roots and all that they reach, each after its arguments. A leaf is listed, and not looked into. */
    public static List<Node> order(
            Collection<Node> roots, Predicate<Node> isLeaf, Function<Node, List<Node>> arguments) {
        Set<Node> done = new LinkedHashSet<>();
        Set<Node> opened = new HashSet<>();
        Deque<Node> waiting = new ArrayDeque<>(roots);
        while (!waiting.isEmpty()) {
            Node node = waiting.getFirst();
            if (opened.add(node) && !isLeaf.test(node)) {
                List<Node> args = arguments.apply(node);
                for (int arg = args.size() - 1; arg >= 0; arg--) {
                    if (!done.contains(args.get(arg))) {
                        waiting.push(args.get(arg));
                    }
                }
            } else {
                done.add(waiting.pop());
            }
        }
        return List.copyOf(done);
    }

    /** The steps that the roots' values need. */
    public static List<Node> steps(Collection<Node> roots) {
        return order(roots, node -> false, Node::needs);
    }

    /** Computes what is not known yet, and keeps only the roots' values. */
    public static <T> Map<Node, T> evaluate(
            Collection<Node> roots, Map<Node, T> known, BiFunction<Node, List<T>, T> step) {
        List<Node> order = order(roots, known::containsKey, Node::needs);
        Map<Node, Integer> uses = uses(roots, order, known::containsKey);
        Map<Node, T> values = new HashMap<>();
        for (Node node : order) {
            if (known.containsKey(node)) {
                values.put(node, known.get(node));
            } else {
                values.put(
                        node,
                        step.apply(
                                node,
                                node.needs().stream()
                                        .map(arg -> of(values, arg))
                                        .toList()));
                node.needs().stream()
                        .filter(arg -> uses.merge(arg, -1, Integer::sum) == 0)
                        .forEach(values::remove);
            }
        }
        return values;
    }

    /** A value that must be there. */
    public static <T> T of(Map<Node, T> values, Node node) {
        return Objects.requireNonNull(values.get(node));
    }

    private static Map<Node, Integer> uses(Collection<Node> roots, List<Node> order, Predicate<Node> isLeaf) {
        Map<Node, Integer> uses = new HashMap<>();
        Stream.concat(roots.stream(), order.stream().filter(isLeaf.negate()).flatMap(node -> node.needs().stream()))
                .forEach(node -> uses.merge(node, 1, Integer::sum));
        return uses;
    }

    /** The most that {@link #evaluate} holds at once, with as much again for the work of the step in hand. */
    public static long peak(Collection<Node> roots, Predicate<Node> isLeaf, ToLongFunction<Node> weight) {
        List<Node> order = order(roots, isLeaf, Node::needs);
        Map<Node, Integer> uses = uses(roots, order, isLeaf);
        long held = 0;
        long peak = 0;
        for (Node node : order.stream().filter(isLeaf.negate()).toList()) {
            held += weight.applyAsLong(node);
            peak = Math.max(peak, held + weight.applyAsLong(node));
            held -= node.needs().stream()
                    .filter(arg -> uses.merge(arg, -1, Integer::sum) == 0 && !isLeaf.test(arg))
                    .mapToLong(weight)
                    .sum();
        }
        return peak;
    }

    /**
     * The roots, with each node replaced by what the change makes of it. The change gets the original, and the same step on
     * its new arguments. A node that nothing has changed stays itself, so that its known value still serves.
     */
    public static List<Node> rewrite(List<Node> roots, BinaryOperator<Node> change) {
        return rewrite(roots, node -> false, change);
    }

    /** The same, of the steps after some that stay as they are. */
    public static List<Node> rewrite(List<Node> roots, Predicate<Node> stays, BinaryOperator<Node> change) {
        Map<Node, Node> rewritten = new HashMap<>();
        for (Node node : order(roots, stays, each -> each.args)) {
            if (stays.test(node)) {
                rewritten.put(node, node);
                continue;
            }
            List<Node> args = node.args.stream().map(arg -> of(rewritten, arg)).toList();
            rewritten.put(node, change.apply(node, args.equals(node.args) ? node : node.on(args, node.sizes)));
        }
        return roots.stream().map(root -> of(rewritten, root)).toList();
    }

    /** Without the known mistakes. */
    public static List<Node> plain(List<Node> roots) {
        return rewrite(roots, (original, node) -> node.op instanceof Op.Mistake ? node.args.get(0) : node);
    }

    /** The terms behind each element of a sum or a product, and 0 for any other step. */
    public static int terms(Node node) {
        return node.op instanceof Op.Sum || node.op instanceof Op.Product || node.op instanceof Op.RunningSum
                ? node.args.get(0).length()
                : 0;
    }

    public static double multiplyAdds(Node node) {
        return node.op instanceof Op.Product ? (double) node.count() * terms(node) : 0;
    }
}
