package dev.gemmguard.formula.internal;

import dev.gemmguard.precision.internal.Scheme;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A formula's results, cut into tiles that can each be computed alone, so that memory stays linear in the tensors. The cut is
 * carried up the graph as far as each step works line by line. What lies beyond is computed once, and shared.
 */
public final class Tiles {
    /** The elements of one result from a flat index on. */
    public record Tile(int result, int start, Node node) {}

    /** A tile that multiplies by a whole matrix must be at least this share of it, or reading that matrix takes the time. */
    private static final int SHARE_OF_FACTOR = 8;

    /** A tile reads its weights from their files again, so it is as large as its draws leave room for. */
    private static final int WITH_WEIGHTS = 1 << 22;

    private static final int WHOLE = -1;

    private final List<Tile> all = new ArrayList<>();
    private final Set<Node> whole = new HashSet<>();
    private final int most;

    /** Where the formula allows it, no step of a tile has more than so many elements. */
    public Tiles(List<Node> results, int most) {
        this.most = most;
        IntStream.range(0, results.size()).forEach(result -> cut(new Tile(result, 0, results.get(result)), false));
    }

    public List<Tile> all() {
        return all;
    }

    /** The tile that has an element. */
    public Tile around(int result, int index) {
        int at = Collections.binarySearch(
                all,
                new Tile(result, index, all.get(0).node()),
                Comparator.comparingInt(Tile::result).thenComparingInt(Tile::start));
        return all.get(at >= 0 ? at : -at - 2);
    }

    /** What is to be computed before any tile. Each tile reads its own weights, which are too large to hold together. */
    public List<Node> shared() {
        return Graph.order(all.stream().map(Tile::node).toList(), whole::contains, Node::needs).stream()
                .filter(node -> whole.contains(node) && !(node.op instanceof Op.Weight))
                .toList();
    }

    private void cut(Tile tile, boolean isPart) {
        Node root = tile.node();
        int axis = IntStream.range(0, root.rank())
                .filter(each -> root.size(each) > 1)
                .findFirst()
                .orElse(WHOLE);
        List<Node> order = Graph.order(List.of(root), whole::contains, node -> node.args);
        Map<Node, Integer> axes = axis == WHOLE ? Map.of() : axesOf(order, axis);
        long largest = axes.keySet().stream().mapToLong(Node::count).max().orElse(0);
        long limit = axes.keySet().stream()
                .filter(node -> node.op instanceof Op.Product)
                .flatMap(node -> node.args.stream())
                .filter(factor -> !axes.containsKey(factor))
                .mapToLong(factor -> factor.op instanceof Op.Weight ? WITH_WEIGHTS : factor.count() / SHARE_OF_FACTOR)
                .reduce(most, Math::max);
        if (largest <= limit) {
            if (!isPart) {
                whole.add(root);
            }
            all.add(tile);
            return;
        }
        order.stream().filter(node -> !axes.containsKey(node)).forEach(whole::add);
        int size = root.size(axis);
        int height = (int) Math.max(1, size * limit / largest);
        for (int from = 0; from < size; from += height) {
            Tile part = new Tile(
                    tile.result(),
                    tile.start() + from * (root.count() / size),
                    part(order, axes, from, Math.min(size, from + height)));
            if (height == 1) {
                cut(part, true);
            } else {
                all.add(part);
            }
        }
    }

    /** The nodes that can be cut, each with the one axis that all its users cut it along. */
    private Map<Node, Integer> axesOf(List<Node> order, int ofRoot) {
        Map<Node, Integer> wanted = new HashMap<>(Map.of(order.get(order.size() - 1), ofRoot));
        Map<Node, Integer> axes = new HashMap<>();
        for (int at = order.size() - 1; at >= 0; at--) {
            Node node = order.get(at);
            int axis = wanted.getOrDefault(node, WHOLE);
            Optional<List<Integer>> ofArgs =
                    axis == WHOLE || whole.contains(node) ? Optional.empty() : axesOfArgs(node, axis);
            ofArgs.ifPresent(unused -> axes.put(node, axis));
            for (int arg = 0; arg < node.args.size(); arg++) {
                wanted.merge(
                        node.args.get(arg),
                        ofArgs.isPresent() ? ofArgs.get().get(arg) : WHOLE,
                        (one, other) -> one.equals(other) ? one : WHOLE);
            }
        }
        return axes;
    }

    /** Empty where the step mixes the lines along that axis. */
    private static Optional<List<Integer>> axesOfArgs(Node node, int axis) {
        Op op = node.op;
        boolean isLast = axis == node.rank() - 1;
        if (op instanceof Op.View view) {
            int along = view.axes().get(axis);
            boolean isAll = along >= 0
                    && Collections.frequency(view.axes(), along) == 1
                    && view.steps().get(axis) == 1
                    && node.args.get(0).size(along) == node.size(axis);
            return Optional.of(List.of(isAll ? along : WHOLE));
        }
        if (op instanceof Op.Reshape) {
            Node source = node.args.get(0);
            return Moves.upTo(source.rank()).stream()
                    .filter(along -> source.size(along) == node.size(axis)
                            && Moves.product(source.sizes.subList(0, along))
                                    == Moves.product(node.sizes.subList(0, axis)))
                    .findFirst()
                    .map(List::of);
        }
        if (node.args.isEmpty()
                || op instanceof Op.Scatter
                || (op instanceof Op.Join join && join.axis() == axis)
                || (isLast && needsWholeRows(op))
                || scheme(op).filter(scheme -> scheme.lines() > 1).isPresent()) {
            return Optional.empty();
        }
        List<Integer> aligned = node.args.stream()
                .map(arg -> Moves.repeated(arg.sizes, node.sizes).get(axis))
                .toList();
        boolean needsFirstWhole = op instanceof Op.Pick || (op instanceof Op.Product && isLast);
        return Optional.of(
                needsFirstWhole
                        ? Moves.with(aligned, 0, WHOLE)
                        : op instanceof Op.Product && axis == node.rank() - 2
                                ? Moves.with(aligned, 1, WHOLE)
                                : aligned);
    }

    private static boolean needsWholeRows(Op op) {
        return op instanceof Op.Rank
                || op instanceof Op.RunningSum
                || op instanceof Op.Logits
                || scheme(op).isPresent();
    }

    private static Optional<Scheme> scheme(Op op) {
        if (op instanceof Op.Quantised quantised) {
            return Optional.of(quantised.scheme());
        }
        return op instanceof Op.MayQuantise may ? Optional.of(may.scheme()) : Optional.empty();
    }

    private static Node part(List<Node> order, Map<Node, Integer> axes, int from, int to) {
        Map<Node, Node> parts = new HashMap<>();
        for (Node node : order.stream().filter(axes::containsKey).toList()) {
            int axis = Graph.of(axes, node);
            List<Integer> ofArgs = axesOfArgs(node, axis).orElseThrow();
            parts.put(
                    node,
                    node.op instanceof Op.View && !axes.containsKey(node.args.get(0))
                            ? Moves.slice(node, axis, from, to)
                            : node.on(
                                    Moves.upTo(ofArgs.size()).stream()
                                            .map(arg -> ofArgs.get(arg) == WHOLE
                                                    ? node.args.get(arg)
                                                    : parts.containsKey(node.args.get(arg))
                                                            ? Graph.of(parts, node.args.get(arg))
                                                            : Moves.slice(
                                                                    node.args.get(arg), ofArgs.get(arg), from, to))
                                            .toList(),
                                    Moves.with(node.sizes, axis, to - from)));
        }
        return Graph.of(parts, order.get(order.size() - 1));
    }
}
