package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** Evaluates a formula tile by tile, with one more figure beside each value. */
final class Companions {
    private record Pair(Dense values, Dense figures) {}

    private Companions() {}

    /** The root's figures. The rule gives a step's from those of its arguments. */
    static double[] of(Evaluation evaluation, Node root, BiFunction<Step, List<Dense>, Dense> rule) {
        BiFunction<Collection<Node>, Map<Node, Pair>, Map<Node, Pair>> run =
                (roots, known) -> Graph.evaluate(roots, known, (node, args) -> {
                    List<Dense> values = args.stream().map(Pair::values).toList();
                    Step step = new Step(node, values, evaluation.inputs, evaluation.products::reference);
                    return new Pair(
                            step.result,
                            rule.apply(step, args.stream().map(Pair::figures).toList()));
                });
        Schedule schedule = new Schedule(List.of(root), Evaluation.TILE);
        Map<Node, Pair> shared = run.apply(schedule.shared, Map.of());
        double[] all = new double[root.count()];
        schedule.tiles.all().parallelStream().forEach(tile -> {
            Dense figures = Graph.of(run.apply(List.of(tile.node()), shared), tile.node())
                    .figures();
            System.arraycopy(figures.asDoubles(), 0, all, tile.start(), figures.size());
        });
        return all;
    }
}
