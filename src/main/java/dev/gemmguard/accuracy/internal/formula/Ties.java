package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The orders that a result leaves to the kernel. One that lists the places of ranked values may list equal values in any order,
 * each of them once. One that is not sorted may come in any order at all.
 */
final class Ties {
    private Ties() {}

    /** The formula with its elements in the kernel's order, wherever the formula allows that order. */
    static Optional<Node> settled(Comparison given, Node root) {
        Optional<Node> unsorted =
                beneath(root, op -> op instanceof Op.AnyOrder).filter(node -> node.count() == root.count());
        Optional<Node> ranks = beneath(root, op -> op instanceof Op.Rank);
        if (ranks.isPresent()) {
            return ofPlaces(given, root, ranks.get(), unsorted);
        }
        return unsorted.filter(Ties::hasOpenPlaces).map(values -> {
            int[] rows = rows(given, root, values);
            return reordered(root, partners(rows, given::value, at -> given.scales.values[at]));
        });
    }

    /** The wanted step, if only views and steps that keep its values lie between it and the result. */
    private static Optional<Node> beneath(Node root, Predicate<Op> isWanted) {
        Node node = root;
        while (!isWanted.test(node.op) && (node.op.keepsValues() || node.op instanceof Op.View)) {
            node = node.args.get(0);
        }
        return Optional.of(node).filter(found -> isWanted.test(found.op));
    }

    /** Where the kernel gave the places too, its values must be in their order. */
    private static boolean hasOpenPlaces(Node values) {
        Node read = values.origin();
        return read.op instanceof Op.Pick
                && Graph.steps(List.of(read.args.get(1))).stream().anyMatch(node -> node.op instanceof Op.AnyOrder);
    }

    private static Optional<Node> ofPlaces(Comparison given, Node root, Node ranks, Optional<Node> unsorted) {
        int length = ranks.length();
        int[] rows = rows(given, root, ranks);
        double[] places = given.given.toDoubles();
        Set<Integer> listed = new HashSet<>();
        for (int at = 0; at < places.length; at++) {
            boolean isPlace = places[at] == Math.rint(places[at]) && places[at] >= 0 && places[at] < length;
            if (!isPlace || !listed.add(rows[at] * length + (int) places[at])) {
                return Optional.empty();
            }
        }
        Dense keys = given.evaluation.exact(ranks.args.get(0));
        IntToDoubleFunction givenKey = at -> keys.at(rows[at] * length + (int) places[at]);
        IntToDoubleFunction ownKey = at -> keys.at(rows[at] * length + (int) given.scales.values[at]);
        int[] partners = unsorted.isPresent()
                ? partners(rows, givenKey, ownKey)
                : IntStream.range(0, places.length).toArray();
        double[] isTied = IntStream.range(0, places.length)
                .mapToDouble(at -> givenKey.applyAsDouble(at) == ownKey.applyAsDouble(partners[at]) ? 1 : 0)
                .toArray();
        return Optional.of(wholes(root, isTied)
                .choose(wholes(root, places), unsorted.isPresent() ? reordered(root, partners) : root));
    }

    /** For each of the kernel's elements, the formula's that has the same rank in the same row. */
    private static int[] partners(int[] rows, IntToDoubleFunction givenKey, IntToDoubleFunction ownKey) {
        List<Integer> ofKernel = sorted(rows, givenKey);
        List<Integer> ofFormula = sorted(rows, ownKey);
        int[] partners = new int[rows.length];
        for (int rank = 0; rank < rows.length; rank++) {
            partners[ofKernel.get(rank)] = ofFormula.get(rank);
        }
        return partners;
    }

    private static List<Integer> sorted(int[] rows, IntToDoubleFunction key) {
        return IntStream.range(0, rows.length)
                .boxed()
                .sorted(Comparator.<Integer>comparingInt(at -> rows[at]).thenComparingDouble(key::applyAsDouble))
                .toList();
    }

    private static Node reordered(Node root, int[] partners) {
        return Moves.pick(
                root, wholes(root, IntStream.of(partners).asDoubleStream().toArray()));
    }

    /** For each element of the result, the row of the step that it shows. */
    private static int[] rows(Comparison given, Node root, Node step) {
        Node numbers = new Node(Node.range(step.count()).op, List.of(), step.sizes, true);
        Dense sources = given.evaluation.exact(
                Graph.rewrite(List.of(root), (original, node) -> original.equals(step) ? numbers : node)
                        .get(0));
        return IntStream.range(0, root.count())
                .map(at -> (int) sources.at(at) / step.length())
                .toArray();
    }

    private static Node wholes(Node like, double[] values) {
        return Node.constant(like.sizes, Dense.wrap(1, values.length, values), true);
    }
}
