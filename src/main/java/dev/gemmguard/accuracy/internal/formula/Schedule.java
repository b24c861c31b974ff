package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Tiles;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** How a formula is evaluated within bounded memory: in tiles, and a few draws at a time. */
final class Schedule {
    /** The values that the draws may hold at once, which is 384 MiB. It is fixed, so that no verdict depends on the heap. */
    private static final long MOST_HELD = 3L << 24;

    /** Within these 64 MiB, a look takes all its draws in one pass. */
    private static final long FEW_HELD = 1L << 23;

    /** Each pass over a language model reads all its weights again, so its draws may hold so many times as much. */
    private static final int MORE_WITH_WEIGHTS = 3;

    final Tiles tiles;
    final List<Node> shared;

    private final long ofOneDraw;
    private final long ofValues;
    private final long mostHeld;

    Schedule(List<Node> results, int tileElements) {
        tiles = new Tiles(results, tileElements);
        shared = tiles.shared();
        Set<Node> exact = new HashSet<>();
        List<Node> roots = Stream.concat(
                        shared.stream(), Stream.of(tiles.all().get(0).node()))
                .toList();
        Graph.steps(roots).stream()
                .filter(node ->
                        node.isWhole || node.args.isEmpty() || (node.op.onlyMoves() && exact.containsAll(node.args)))
                .forEachOrdered(exact::add);
        boolean hasWeights = exact.stream().anyMatch(node -> node.op instanceof Op.Weight);
        mostHeld = MOST_HELD * (hasWeights ? MORE_WITH_WEIGHTS : 1);
        ofOneDraw = Graph.peak(roots, node -> node.args.isEmpty(), node -> exact.contains(node) ? 0 : node.count());
        ofValues = Graph.peak(roots, node -> node.args.isEmpty() && !(node.op instanceof Op.Weight), Node::count);
    }

    /** It divides the draws that are wanted. Each pass computes the exact values and their replays again, so fewer are quicker. */
    int drawsAtOnce(int wanted) {
        if (wanted * ofOneDraw <= FEW_HELD) {
            return wanted;
        }
        long fitting = Math.min(StepDraws.USUAL_DRAWS, mostHeld / ofOneDraw);
        return (int) Long.highestOneBit(Math.max(1, Math.min(wanted, fitting)));
    }

    long heapBytes(int draws) {
        return Double.BYTES * (2 * ofValues + drawsAtOnce(draws) * ofOneDraw);
    }
}
