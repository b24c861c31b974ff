package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A formula's results in one mode: from a few draws at first, and from a second look wherever a result then seems to fail. */
final class Evaluation {
    /** A tile's draws stay in the processor's cache. */
    static final int TILE = 1 << 15;

    /** A result this large has half the draws at first. Its RMS is steady all the same. */
    private static final int LARGE = 1 << 22;

    final Recipe mode;
    final boolean truncation;
    final List<Node> roots;
    final List<Dense> inputs;
    final Products products;
    final List<Scales> results;
    final SecondLook secondLook;

    private final FormulaLayer layer;

    /** The nodes are the layer's results, or changed ones on the same inputs. */
    Evaluation(FormulaLayer layer, List<Node> nodes, List<Dense> inputs, Recipe mode, boolean truncation) {
        this.layer = layer;
        this.inputs = inputs;
        this.mode = mode;
        this.truncation = truncation;
        roots = Graph.plain(nodes);
        products = Products.of(layer);
        Sums sums = new Sums(mode, truncation, products, Graph.steps(roots));
        secondLook = new SecondLook(roots, inputs, sums);
        long elements = roots.stream().mapToLong(Node::count).sum();
        int draws = Look.FIRST.draws / (elements >= LARGE ? 2 : 1);
        Schedule schedule = new Schedule(roots, TILE);
        Memory.require(
                schedule.heapBytes(draws) + Float.BYTES * layer.elements() + 3 * Double.BYTES * elements,
                layer.toString());
        results = roots.stream().map(root -> new Scales(root.count(), draws)).toList();
        int atOnce = schedule.drawsAtOnce(draws);
        for (int first = 0; first < draws; first += atOnce) {
            Function<Tiles.Tile, Drawn> run = new Draws(sums, inputs, atOnce, first, Look.FIRST).over(schedule);
            int firstDraw = first;
            schedule.tiles.all().parallelStream()
                    .forEach(tile -> results.get(tile.result()).add(tile.start(), run.apply(tile), firstDraw));
        }
        int bits = Math.min(
                mode.stepFormat().bits(),
                layer.multiplyAdds() > 0 ? Math.min(mode.a().bits(), mode.b().bits()) : FloatFormat.FP64.bits());
        IntStream.range(0, roots.size())
                .forEach(result -> results.get(result)
                        .finish(
                                mode,
                                Math.scalb(1.0, -bits),
                                values -> Uncancelled.sizes(this, roots.get(result), values)));
    }

    /** Of one other result, on the same inputs and in the same mode. */
    Evaluation of(Node other) {
        return new Evaluation(layer, List.of(other), inputs, mode, truncation);
    }
}
