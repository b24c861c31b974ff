package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A result that lists the places of ranked values may list equal values in any order, each of them once. */
final class Ties {
    private Ties() {}

    /** The formula with the kernel's own places wherever those hold the same value as the formula's do. */
    static Optional<Node> settled(Comparison given, Node root) {
        Node ranks = root;
        while (ranks.op.keepsValues() || ranks.op instanceof Op.View) {
            ranks = ranks.args.get(0);
        }
        if (!(ranks.op instanceof Op.Rank)) {
            return Optional.empty();
        }
        Node ranked = ranks.args.get(0);
        Node sources = sources(root, ranks);
        Map<Node, Dense> exact = Step.evaluate(
                List.of(ranked, sources), Map.of(), given.evaluation.inputs, given.evaluation.products::reference);
        Dense keys = Graph.of(exact, ranked);
        int length = ranked.length();
        double[] places = given.given.toDoubles();
        double[] isTied = new double[places.length];
        Set<Integer> listed = new HashSet<>();
        for (int at = 0; at < places.length; at++) {
            int row = (int) Graph.of(exact, sources).at(at) / length * length;
            boolean isPlace = places[at] == Math.rint(places[at]) && places[at] >= 0 && places[at] < length;
            if (!isPlace || !listed.add(row + (int) places[at])) {
                return Optional.empty();
            }
            isTied[at] = keys.at(row + (int) places[at]) == keys.at(row + (int) given.scales.values[at]) ? 1 : 0;
        }
        return Optional.of(wholes(root, isTied).choose(wholes(root, places), root));
    }

    /** For each element of the result, the flat index of the rank that it is. */
    private static Node sources(Node root, Node ranks) {
        Node numbers = new Node(Node.range(ranks.count()).op, List.of(), ranks.sizes, true);
        return Graph.rewrite(List.of(root), (original, node) -> original.equals(ranks) ? numbers : node)
                .get(0);
    }

    private static Node wholes(Node like, double[] values) {
        return Node.constant(like.sizes, Dense.wrap(1, values.length, values), true);
    }
}
