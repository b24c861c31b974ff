package dev.gemmguard.accuracy.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.numbers.core.Norm;

/** More draws and plain runs, for the tiles that hold doubtful elements. Each is computed when it is first needed. */
final class SecondLook {
    private static final int TILE = 1 << 12;

    /** The median size of a normal variable, in deviations. */
    private static final double MEDIAN = 0.6745;

    /** What a draw has beyond so many typical moves is a jump. */
    private static final double SMOOTH = 3;

    /** An element that does jump is then within the limit on the RMS. */
    private static final double SHARE_OF_JUMP = 0.6;

    private record Latest(Tiles.Tile tile, StepValues drawn) {}

    private final List<Dense> inputs;
    private final SumErrors sums;
    private final Supplier<Schedule> schedule;
    private final Supplier<PlainRuns> plainRuns;
    private final List<Draws> likely = new ArrayList<>();
    private final Map<Look, List<Function<Tiles.Tile, StepValues>>> runs = new EnumMap<>(Look.class);
    private final Map<Tiles.Tile, double[]> deviations = new HashMap<>();
    private final Map<Look, Latest> latest = new EnumMap<>(Look.class);

    SecondLook(List<Node> roots, List<Dense> inputs, SumErrors sums) {
        this.inputs = inputs;
        this.sums = sums;
        schedule = Suppliers.memoize(() -> new Schedule(roots, TILE));
        plainRuns = Suppliers.memoize(() -> new PlainRuns(schedule.get(), inputs, sums.mode, sums.products));
    }

    Tiles.Tile tileOf(int result, int index) {
        return schedule.get().tiles.around(result, index);
    }

    PlainRuns plainRuns() {
        return plainRuns.get();
    }

    /** Elements are asked for in order, so only the latest tile's draws are kept. */
    synchronized StepValues draws(Look look, Tiles.Tile tile) {
        Latest known = latest.get(look);
        if (known != null && known.tile().equals(tile)) {
            return known.drawn();
        }
        List<StepValues> parts = runs.computeIfAbsent(look, this::start).stream()
                .map(run -> run.apply(tile))
                .toList();
        int each = schedule.get().drawsAtOnce(look.draws);
        StepValues all = new StepValues(
                parts.get(0).values(),
                parts.stream()
                        .flatMap(part -> Stream.of(
                                part.isExact() ? new double[each][tile.node().count()] : part.moves()))
                        .toArray(double[][]::new));
        latest.put(look, new Latest(tile, all));
        return all;
    }

    private List<Function<Tiles.Tile, StepValues>> start(Look look) {
        int count = schedule.get().drawsAtOnce(look.draws);
        List<Draws> all = IntStream.range(0, look.draws / count)
                .mapToObj(run -> new Draws(sums, inputs, count, look.firstSeed + run, look))
                .toList();
        if (look == Look.LIKELY) {
            likely.addAll(all);
        }
        return all.stream().map(draws -> draws.over(schedule.get())).toList();
    }

    /** An element's typical error, with its sums replayed and its likely jumps allowed. */
    synchronized double deviation(int result, int index) {
        Tiles.Tile tile = tileOf(result, index);
        return deviations.computeIfAbsent(tile, this::deviationsOf)[index - tile.start()];
    }

    /** Few draws jump, so their RMS would say too little of a run that does. */
    private double[] deviationsOf(Tiles.Tile tile) {
        StepValues drawn = draws(Look.LIKELY, tile);
        double[] all = new double[drawn.values().size()];
        double[] jumps = new double[all.length];
        for (int at = 0; at < all.length; at++) {
            double[] sizes = finiteSizes(drawn, at);
            if (sizes.length > 0) {
                double typical = sizes[sizes.length / 2] / MEDIAN;
                double beyond = sizes[sizes.length - 1] - SMOOTH * typical;
                jumps[at] = beyond > typical ? beyond : 0;
                all[at] = Math.max(Norm.L2.of(sizes) / Math.sqrt(sizes.length), SHARE_OF_JUMP * beyond);
            }
        }
        // A jump that moves a whole row has missed some of its elements by chance.
        int length = tile.node().length();
        for (int start = 0; start < all.length; start += length) {
            double ofRow = Medians.of(Arrays.stream(jumps, start, start + length));
            for (int at = start; at < start + length; at++) {
                all[at] = Math.max(all[at], all[at] > 0 ? SHARE_OF_JUMP * ofRow : 0);
            }
        }
        return all;
    }

    /** The sizes of an element's finite moves, from the smallest up. */
    private static double[] finiteSizes(StepValues drawn, int at) {
        double[] sizes = drawn.movesOf(at, new double[drawn.moves().length]);
        Arrays.setAll(sizes, draw -> Math.abs(sizes[draw]));
        Arrays.sort(sizes);
        int finite = sizes.length;
        while (finite > 0 && !Double.isFinite(sizes[finite - 1])) {
            finite--;
        }
        return finite == sizes.length ? sizes : Arrays.copyOf(sizes, finite);
    }

    /** The largest finite error that a rare run gives an element. */
    double farthest(int result, int index) {
        Tiles.Tile tile = tileOf(result, index);
        double[] sizes = finiteSizes(draws(Look.RARE, tile), index - tile.start());
        return sizes.length == 0 ? 0 : sizes[sizes.length - 1];
    }

    /** What the runs that have moved give an element, up to those that leave a range or a domain. */
    DoubleStream movedRuns(int result, int index) {
        Tiles.Tile tile = tileOf(result, index);
        return Stream.of(Look.LIKELY, Look.BREAKING).flatMapToDouble(look -> {
            StepValues drawn = draws(look, tile);
            double exact = drawn.values().at(index - tile.start());
            return Stream.of(drawn.moves())
                    .mapToDouble(moves -> moves[index - tile.start()])
                    .filter(move -> move != 0)
                    .map(move -> StepValues.valueOf(exact, move));
        });
    }

    /** The first step at which a likely run has taken a jump. */
    synchronized Optional<Node> firstJump() {
        return likely.stream().flatMap(draws -> draws.firstJump().stream()).findFirst();
    }
}
