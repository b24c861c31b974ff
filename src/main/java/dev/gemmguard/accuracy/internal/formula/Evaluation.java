package dev.gemmguard.accuracy.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A formula's results in one mode: from a few draws at first, and thoroughly wherever a result then seems to fail. */
final class Evaluation {
    /** A tile's draws stay in the processor's cache. */
    static final int TILE = 1 << 15;

    /** Only the tiles that hold doubtful elements are evaluated thoroughly, so these are small. */
    private static final int THOROUGH_TILE = 1 << 12;

    private static final int THOROUGH_DRAWS = 3 * Shaker.MOST_DRAWS;

    /** A result this large has half the draws at first. Its RMS is steady all the same. */
    private static final int LARGE = 1 << 22;

    final Recipe mode;
    final boolean truncation;
    final List<Scales> results;

    private final List<Node> roots;
    private final List<Dense> inputs;
    private final Products products;
    private final Jumps jumps = new Jumps();
    private final Supplier<Schedule> thorough;
    private final Supplier<List<Function<Tiles.Tile, Drawn>>> thoroughRuns = Suppliers.memoize(this::thoroughRuns);
    private final Map<Tiles.Tile, double[]> replayed = new HashMap<>();

    Evaluation(FormulaLayer layer, List<Dense> inputs, Recipe mode, boolean truncation) {
        this.inputs = inputs;
        this.mode = mode;
        this.truncation = truncation;
        roots = Graph.plain(layer.nodes());
        products = Products.of(layer);
        thorough = Suppliers.memoize(() -> new Schedule(roots, THOROUGH_TILE));
        long elements = roots.stream().mapToLong(Node::count).sum();
        int draws = Shaker.MOST_DRAWS / (elements >= LARGE ? 2 : 1);
        Schedule schedule = new Schedule(roots, TILE);
        Memory.require(
                schedule.heapBytes(draws) + Float.BYTES * layer.elements() + 3 * Double.BYTES * elements,
                layer.toString());
        results = roots.stream().map(root -> new Scales(root.count(), draws)).toList();
        for (int first = 0; first < draws; first += schedule.drawsAtOnce(draws)) {
            Function<Tiles.Tile, Drawn> run = run(schedule, schedule.drawsAtOnce(draws), first, Optional.empty());
            int firstDraw = first;
            schedule.tiles.all().parallelStream()
                    .forEach(tile -> results.get(tile.result()).add(tile.start(), run.apply(tile), firstDraw));
        }
        int bits = Math.min(
                mode.stepFormat().bits(),
                layer.multiplyAdds() > 0 ? Math.min(mode.a().bits(), mode.b().bits()) : FloatFormat.FP64.bits());
        Supplier<Boolean> haveNaN =
                Suppliers.memoize(() -> inputs.stream().anyMatch(input -> input.find(Double::isNaN) >= 0));
        results.forEach(scales -> scales.finish(mode, Math.scalb(1.0, -bits), haveNaN::get));
    }

    private Function<Tiles.Tile, Drawn> run(Schedule schedule, int count, int seed, Optional<Jumps> near) {
        Draws draws = new Draws(new Sums(mode, truncation, products, Graph.steps(roots)), inputs, count, seed, near);
        Map<Node, Drawn> shared = draws.run(schedule.shared, Map.of(), 0);
        return tile -> Graph.of(
                draws.run(List.of(tile.node()), shared, 1 + tile.start() + ((long) tile.result() << 32)), tile.node());
    }

    private List<Function<Tiles.Tile, Drawn>> thoroughRuns() {
        int count = thorough.get().drawsAtOnce(Shaker.MOST_DRAWS);
        return IntStream.range(0, THOROUGH_DRAWS / count)
                .mapToObj(run -> run(thorough.get(), count, Shaker.MOST_DRAWS + run, Optional.of(jumps)))
                .toList();
    }

    /** An element's deviation from more draws, with its sums replayed and its jumps allowed; infinite if it has none. */
    synchronized double replayed(int result, int index) {
        Tiles.Tile tile = thorough.get().tiles.around(result, index);
        double deviation = replayed.computeIfAbsent(
                        tile,
                        unused -> new Drawn(
                                        Dense.wrap(
                                                1,
                                                tile.node().count(),
                                                new float[tile.node().count()]),
                                        thoroughRuns.get().stream()
                                                .flatMap(run -> Stream.of(
                                                        run.apply(tile).moves()))
                                                .toArray(double[][]::new))
                                .deviations())[index - tile.start()];
        return Double.isNaN(deviation) ? Double.POSITIVE_INFINITY : deviation;
    }

    Optional<Node> firstJump() {
        return jumps.first();
    }
}
