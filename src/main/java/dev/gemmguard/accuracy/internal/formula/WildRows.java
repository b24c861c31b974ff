package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.formula.PlainRuns.Style;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Rows that are off by half their size or more, and within their limits all the same. Garbage would be within them too, so
 * such a row is right only if a possible run gives it.
 */
final class WildRows {
    private static final double WILD = 0.5;

    /** A run gives a row if it is this near, as a share of the row and of its error. */
    private static final double NEAR = 0.25;

    /** In scales: a row of less than this size is not told from zero by honest arithmetic. */
    private static final double STANDS_OUT = 2;

    /** In scales: the RMS error that honest runs seldom pass in a long row. */
    private static final double USUAL_NOISE = 3;

    private final Comparison given;
    private final double[] reference;
    private final SecondLook look;
    private final int length;
    private final double toUnits;

    WildRows(Comparison given, double[] reference) {
        this.given = given;
        this.reference = reference;
        look = given.evaluation.secondLook;
        length = given.root.length();
        toUnits = 1 / given.scales.unit;
    }

    /** The first that no run gives. */
    Optional<Integer> first() {
        int[] wild = IntStream.range(0, reference.length / length)
                .parallel()
                .filter(row -> isWild(row * length))
                .toArray();
        return IntStream.of(wild)
                .filter(row -> !isPossible(row * length))
                .boxed()
                .findFirst();
    }

    private double squares(int from, int to, IntToDoubleFunction figure) {
        double sum = 0;
        for (int index = from; index < to; index++) {
            sum += Double.isFinite(reference[index] + given.value(index))
                    ? Math.pow(figure.applyAsDouble(index) * toUnits, 2)
                    : 0;
        }
        return sum;
    }

    private boolean isWild(int start) {
        int end = start + length;
        double error = squares(start, end, given::error);
        double floor = Math.pow(given.evaluation.mode.output().minSubnormal() * toUnits, 2);
        return error > length * floor
                && error >= WILD * WILD * squares(start, end, index -> reference[index])
                && !(isSmallBesideTerms(start, error) && isUsualNoise(start, error));
    }

    /** A row that cancels or underflows is as large as its terms, or as half a typical row. */
    private boolean isSmallBesideTerms(int start, double squaredError) {
        Scales scales = given.scales;
        double ofTerms = squares(
                start,
                start + length,
                index -> Math.max(Math.abs(reference[index]), Math.sqrt(scales.squares[index]) * scales.unit));
        return squaredError < WILD * WILD * Math.max(ofTerms, length * scales.typicalSquare / 4);
    }

    /** By the first draws, which take no jump. A row that stands out from its noise has something to lose, and gets less room. */
    private boolean isUsualNoise(int start, double squaredError) {
        int end = start + length;
        double noise = squares(start, end, index -> given.allowed(index, given.scales.deviations[index]) / given.limit);
        boolean standsOut = squares(start, end, index -> reference[index]) > STANDS_OUT * STANDS_OUT * noise;
        double room = standsOut ? Math.max(USUAL_NOISE, given.limit / Math.sqrt(length)) : given.limit;
        return squaredError <= room * room * noise;
    }

    private boolean isPossible(int start) {
        int end = start + length;
        double allowed = NEAR * NEAR * Math.min(squares(start, end, given::error), squares(start, end, given::value));
        for (int from = start; from < end; ) {
            Tiles.Tile tile = look.tileOf(given.result, from);
            int first = from;
            int last = Math.min(end, tile.start() + tile.node().count());
            double share = allowed * (last - first) / length;
            if (runs(tile)
                    .noneMatch(run -> squares(first, last, index -> given.value(index) - run.at(index - tile.start()))
                            <= share)) {
                return false;
            }
            from = last;
        }
        return true;
    }

    private Stream<Dense> runs(Tiles.Tile tile) {
        StepValues likely = look.draws(Look.LIKELY, tile);
        return Stream.concat(
                IntStream.range(0, likely.moves().length).mapToObj(likely::in),
                Stream.of(Style.UNFUSED, Style.FUSED)
                        .map(style -> look.plainRuns().of(style, tile)));
    }
}
