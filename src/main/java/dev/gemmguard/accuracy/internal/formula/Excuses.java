package dev.gemmguard.accuracy.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.formula.PlainRuns.Style;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.Arrays;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Why honest arithmetic could give each element that is over its limit at first sight. */
final class Excuses {
    /** Once so many tiles hold an element that nothing explains, more of them cannot change the verdict. */
    private static final int ENOUGH_TILES = 16;

    /** Beyond this share of its limit, a value may be another answer than the reference. */
    private static final double FAR = 0.5;

    /** However noisy the runs are, a value is the same answer as one of them only within this share of it. */
    private static final double SAME_ANSWER = 0.25;

    /** What a saturated run makes of an infinity is no smaller. */
    private static final double SATURATED = 1e100;

    /** Few draws fall short of the largest possible move by up to this factor. */
    private static final double BEYOND_DRAWS = 1.5;

    /** More than so many elements at their limit, and than an eighth of the result, fail the RMS whatever excuses them. */
    private static final int MOST_RARE = 64;

    /** They are within the limit of the second look's scale. */
    final BitSet likely = new BitSet();

    /** Only a rare run is so far off there. */
    final BitSet rare = new BitSet();

    /** They hold what a plain run gives after a step has left its range or its domain. */
    final BitSet right = new BitSet();

    /** Honest runs break there, in too many ways to say whether this is one of them. */
    final BitSet unjudged = new BitSet();

    private final Comparison given;
    private final SecondLook look;
    private final Map<Style, Dense> runs = new EnumMap<>(Style.class);
    private final Map<List<?>, Double> rowSizes = new HashMap<>();
    private final Map<List<?>, Double> rowMoves = new HashMap<>();
    private final Map<List<?>, Double> rowPeaks = new HashMap<>();
    private final Set<Integer> followed = new HashSet<>();
    private final Supplier<Double> relativeError;

    Excuses(Comparison given) {
        this.given = given;
        look = given.evaluation.secondLook;
        relativeError = Suppliers.memoize(() -> Math.max(
                given.scales.typicalRelativeError(),
                given.evaluation.mode.output().unitRoundoff()));
        BitSet doubtful = given.doubtful;
        int failing = 0;
        for (int first = doubtful.nextSetBit(0); first >= 0 && failing < ENOUGH_TILES; ) {
            Tiles.Tile tile = look.tileOf(given.result, first);
            int end = tile.start() + tile.node().count();
            runs.clear();
            BitSet left = new BitSet();
            for (int index = first; index >= 0 && index < end; index = doubtful.nextSetBit(index + 1)) {
                left.set(index - first, !explain(tile, index));
            }
            int start = first;
            if (rare.cardinality() + left.cardinality() <= Math.max(MOST_RARE, given.given.size() / 8)) {
                left.stream().map(at -> start + at).filter(this::isRare).forEach(rare::set);
            }
            failing += left.stream().allMatch(at -> rare.get(start + at)) ? 0 : 1;
            first = doubtful.nextSetBit(end);
        }
    }

    private boolean isRare(int index) {
        double error = given.error(index);
        double ofRoundings = given.allowed(index, given.likelyDeviation(index)) / given.limit;
        return Double.isFinite(error) && error <= BEYOND_DRAWS * look.farthest(given.result, index) + 2 * ofRoundings;
    }

    private double run(Style style, Tiles.Tile tile, int index) {
        return runs.computeIfAbsent(style, unused -> look.plainRuns().of(style, tile))
                .at(index - tile.start());
    }

    private boolean explain(Tiles.Tile tile, int index) {
        double value = given.value(index);
        double used = given.used(index, value);
        if (Unwritten.is(value)) {
            return false;
        }
        // If nothing leaves its range in the run that does so most readily, the other runs need not be made.
        boolean mayBeDisturbed = used > FAR && (Double.isInfinite(used) || isFar(Style.EAGER, tile, index));
        Optional<Style> same = mayBeDisturbed ? sameRun(tile, index) : Optional.empty();
        if (same.isPresent()) {
            right.set(index);
            if (Double.isFinite(used)) {
                follow(same.get(), tile, index);
            }
        } else if (used <= 1) {
            likely.set(index);
        } else {
            unjudged.set(index, given.scales.unknown.get(index) || (mayBeDisturbed && mayBeRight(tile, index, value)));
        }
        return right.get(index) || likely.get(index) || unjudged.get(index);
    }

    private boolean isFar(Style style, Tiles.Tile tile, int index) {
        return given.used(index, run(style, tile, index)) > FAR;
    }

    /** That some order of adding, or some choice of roundings, might overflow is too little to call an overflow right. */
    private Optional<Style> sameRun(Tiles.Tile tile, int index) {
        return Style.HONEST.stream()
                .filter(style -> style.isUsual() || Double.isFinite(given.value(index)))
                .filter(style -> isFar(style, tile, index) && isSame(style, tile, index))
                .findFirst();
    }

    /** What has moved one element far has moved the rest of its row too, some of it by less than the limit. */
    private void follow(Style style, Tiles.Tile tile, int member) {
        int start = startOfRow(tile, member);
        if (!followed.add(start)) {
            return;
        }
        for (int index = start; index < start + tile.node().length(); index++) {
            double run = run(style, tile, index);
            if (given.used(index, run) * given.limit > 1
                    && Math.abs(given.value(index) - run) < Math.abs(run - given.scales.values[index]) / 2
                    && isSame(style, tile, index)) {
                right.set(index);
            }
        }
    }

    private static int startOfRow(Tiles.Tile tile, int index) {
        return index - (index - tile.start()) % tile.node().length();
    }

    private boolean isSame(Style style, Tiles.Tile tile, int index) {
        double value = given.value(index);
        double run = run(style, tile, index);
        if (!Double.isFinite(value) || !Double.isFinite(run)) {
            return Double.compare(value, run) == 0;
        }
        double share = Math.min(SAME_ANSWER, given.limit * relativeError.get());
        return Math.abs(value - run) <= share * size(style, tile, index);
    }

    /** An element that cancels is as large as the middle of its row. A guard's or an underflow's zero is exact. */
    private double size(Style style, Tiles.Tile tile, int index) {
        double own = Math.abs(run(style, tile, index));
        return own == 0 ? 0 : Math.max(own, middleOfRow(rowSizes, style, tile, index, at -> run(style, tile, at)));
    }

    private double largestOfRow(Style style, Tiles.Tile tile, int index) {
        return rowPeaks.computeIfAbsent(
                List.of(style, startOfRow(tile, index)),
                unused -> sizesOfRow(tile, index, at -> run(style, tile, at))
                        .max()
                        .orElse(0));
    }

    /** How far a run has moved an element, or the middle of its row. */
    private double disturbance(Style style, Tiles.Tile tile, int index) {
        IntToDoubleFunction move = at -> run(style, tile, at) - given.scales.values[at];
        return Math.max(Math.abs(move.applyAsDouble(index)), middleOfRow(rowMoves, style, tile, index, move));
    }

    private static double middleOfRow(
            Map<List<?>, Double> known, Style style, Tiles.Tile tile, int index, IntToDoubleFunction figure) {
        return known.computeIfAbsent(
                List.of(style, startOfRow(tile, index)), unused -> Medians.of(sizesOfRow(tile, index, figure)));
    }

    private static DoubleStream sizesOfRow(Tiles.Tile tile, int index, IntToDoubleFunction figure) {
        int start = startOfRow(tile, index);
        return IntStream.range(start, start + tile.node().length())
                .mapToDouble(figure)
                .map(Math::abs)
                .filter(Double::isFinite);
    }

    private boolean mayBeRight(Tiles.Tile tile, int index, double value) {
        double exact = given.scales.values[index];
        double[] answers = Style.HONEST.stream()
                .mapToDouble(style -> run(style, tile, index))
                .toArray();
        if (!Double.isFinite(value)) {
            // Which special value a sum of infinities ends in depends on its order.
            // A NaN in the reference must stay one.
            boolean isPossible = Arrays.stream(answers).anyMatch(answer -> Double.isNaN(answer) || answer == value);
            // Beside a pole, not even the infinity's sign is known.
            boolean isKnown = !isPossible
                    && Arrays.stream(answers).anyMatch(Double::isInfinite)
                    && look.movedRuns(given.result, index).noneMatch(run -> run * exact < 0);
            return !Double.isNaN(exact) && (isPossible || (!isKnown && mayBreak(index)));
        }
        if (Double.isFinite(exact)) {
            double least = FAR * given.allowed(index, given.likelyDeviation(index));
            return Style.HONEST.stream().anyMatch(style -> {
                double moved = disturbance(style, tile, index);
                return Double.isFinite(moved)
                        && moved > least
                        && Math.abs(value - run(style, tile, index)) <= 2 * moved;
            });
        }
        DoubleStream sizes = Style.HONEST.stream()
                .filter(style -> Double.isFinite(run(style, tile, index)))
                .mapToDouble(style -> largestOfRow(style, tile, index));
        // The draws give no scale where the reference is not finite, so only a value of the wrong size is surely wrong.
        double typical = Math.sqrt(given.scales.typicalSquare) * given.scales.unit;
        return sizes.anyMatch(size -> Math.abs(value) <= given.limit * Math.max(size, typical))
                || Math.abs(run(Style.SATURATED, tile, index)) < SATURATED
                || mayBeFinite(index, value);
    }

    private boolean mayBreak(int index) {
        return look.movedRuns(given.result, index).anyMatch(run -> !Double.isFinite(run));
    }

    /** A run that just misses an infinity is still large, so it does not excuse a small value. */
    private boolean mayBeFinite(int index, double value) {
        boolean isUndefined = Double.isNaN(given.scales.values[index]);
        return look.movedRuns(given.result, index)
                .filter(Double::isFinite)
                .anyMatch(run -> isUndefined || given.limit * Math.abs(value) >= Math.abs(run));
    }
}
