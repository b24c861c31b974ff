package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;

/** A formula's results in one mode: from a few draws at first, and from a second look wherever a result then seems to fail. */
final class Evaluation {
    /** A tile's draws stay in the processor's cache. */
    static final int TILE = 1 << 15;

    /** A result this large has half the draws at first. Its RMS is steady all the same. */
    private static final int LARGE = 1 << 22;

    /** The mode that was asked for. Its quantising is in the roots, and the rest of it is in {@link #mode}. */
    final Recipe declared;

    final Recipe mode;
    final boolean truncation;
    final List<Node> roots;
    final List<Dense> inputs;
    final Products products;
    final List<Scales> results;
    final SecondLook secondLook;

    final FormulaLayer layer;

    /** For each result that is logits, by its number, how far the draws moved its predictions. */
    final Map<Integer, Predictions> predictions = new HashMap<>();

    /** The nodes are the layer's results, or changed ones on the same inputs. */
    Evaluation(FormulaLayer layer, List<Node> nodes, List<Dense> inputs, Recipe declared, boolean truncation) {
        this.layer = layer;
        this.inputs = inputs;
        this.declared = declared;
        mode = ModeSteps.rest(declared);
        if (mode.isWide() && layer.decoder().isPresent()) {
            throw new GemmGuardException(
                    "a language model's weights are read as float32, so it cannot be judged in " + declared);
        }
        this.truncation = truncation;
        roots = ModeSteps.allowed(Graph.plain(nodes), declared);
        products = Products.of(layer);
        SumErrors sums = new SumErrors(mode, truncation, products, Graph.steps(roots));
        secondLook = new SecondLook(roots, inputs, sums);
        long elements = roots.stream().mapToLong(Node::count).sum();
        int draws = Look.FIRST.draws / (elements >= LARGE ? 2 : 1);
        Schedule schedule = new Schedule(roots, TILE);
        Memory.require(
                schedule.heapBytes(draws) + Float.BYTES * layer.elements() + 3 * Double.BYTES * elements,
                layer.toString());
        results = roots.stream().map(root -> new Scales(root.count(), draws)).toList();
        IntStream.range(0, roots.size())
                .filter(result -> roots.get(result).op instanceof Op.Logits)
                .forEach(result -> predictions.put(
                        result, new Predictions(roots.get(result).length())));
        int atOnce = schedule.drawsAtOnce(draws);
        for (int first = 0; first < draws; first += atOnce) {
            Function<Tiles.Tile, StepValues> run = new Draws(sums, inputs, atOnce, first, Look.FIRST).over(schedule);
            int firstDraw = first;
            // A language model's tiles are too large to hold several, and its products use all cores anyway.
            StreamSupport.stream(
                            schedule.tiles.all().spliterator(), layer.decoder().isEmpty())
                    .forEach(tile -> add(tile, run.apply(tile), firstDraw));
        }
        predictions
                .keySet()
                .forEach(result -> PooledDeviations.raise(
                        results.get(result).deviations, roots.get(result).length()));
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

    private void add(Tiles.Tile tile, StepValues drawn, int firstDraw) {
        results.get(tile.result()).add(tile.start(), drawn, firstDraw);
        Predictions ofLogits = predictions.get(tile.result());
        if (ofLogits != null) {
            ofLogits.add(drawn.values().asDoubles(), drawn.moves());
        }
    }

    /** A node's float64 reference on the same inputs. */
    Dense exact(Node node) {
        return Graph.of(Step.evaluate(List.of(node), Map.of(), inputs, products::reference), node);
    }

    /** The evaluation of one other result, on the same inputs and in the same mode. */
    Evaluation of(Node other) {
        return new Evaluation(layer, List.of(other), inputs, declared, truncation);
    }
}
