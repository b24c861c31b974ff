package dev.gemmguard.operation.internal.formula;

import static dev.gemmguard.operation.internal.Edges.Group.CONSTANT;
import static dev.gemmguard.operation.internal.Edges.Group.DOMINANT;
import static dev.gemmguard.operation.internal.Edges.Group.FAR_BELOW_ZERO;
import static dev.gemmguard.operation.internal.Edges.Group.MAGNITUDES;
import static dev.gemmguard.operation.internal.Edges.Group.MASKED;
import static dev.gemmguard.operation.internal.Edges.Group.ONE_SIGN;
import static dev.gemmguard.operation.internal.Edges.Group.SORTED;
import static dev.gemmguard.operation.internal.Edges.Group.TIED;
import static dev.gemmguard.operation.internal.Edges.Group.ZERO;

import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Edges;
import java.util.List;
import java.util.Random;
import java.util.function.BiPredicate;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** The rows on which kernels break, whatever their formula. The first of each group come first, for layers with few rows. */
public final class EdgeRows {
    /** An exponential of this overflows float64 too. */
    private static final double FAR = 1000;

    /** The lanes of an unrolled loop over the widest vectors. */
    private static final int MOST_LANES = 64;

    private static final int BLOCK = 32;

    /** It keeps a ramp's values off round numbers, where a gradient may have two right values. */
    private static final double OFF_ROUND = 0.37;

    /** The values of one row, from a normal value for each place. */
    public interface Values {
        double at(int place, int length, double normal);
    }

    /**
     * One kind of row.
     *
     * @param words completes "a row that"
     * @param peak where its ruling element lies, from the length; -1 if it has none
     */
    public record Row(Edges.Group group, String words, Values values, IntUnaryOperator peak) {
        Row(Edges.Group group, String words, Values values) {
            this(group, words, values, length -> -1);
        }

        public double[] draw(int length, Random random) {
            return IntStream.range(0, length)
                    .mapToDouble(place -> values.at(place, length, random.nextGaussian()))
                    .toArray();
        }
    }

    private static final List<Row> FINITE = List.of(
            farBelowZero(120),
            new Row(ZERO, "is all zero", (place, length, normal) -> 0),
            ruled("last", FAR, length -> length - 1),
            constant(1),
            new Row(
                    TIED,
                    "has its largest value first and last",
                    (place, length, normal) -> isEnd(place, length) ? 8 : normal),
            new Row(ONE_SIGN, "is large and positive", (place, length, normal) -> FAR + 10 * Math.abs(normal)),
            ruled("first", FAR, length -> 0),
            new Row(
                    ZERO,
                    "has zeros of both signs among its values",
                    (place, length, normal) -> place % 2 == 0 ? 0 * normal : normal),
            farBelowZero(FAR),
            ruled("in the tail", FAR, length -> Math.max(0, length - 2)),
            new Row(SORTED, "rises", (place, length, normal) -> 40.0 * (place + OFF_ROUND) / length - 20),
            constant(-0.7),
            ruled("first", 20, length -> 0),
            magnitude(-20),
            new Row(TIED, "has only a few whole numbers", (place, length, normal) -> Math.rint(normal)),
            new Row(ZERO, "is all minus zero", (place, length, normal) -> -0.0),
            ruled("last", 20, length -> length - 1),
            ruled("first", -FAR, length -> 0),
            ruled("last", -FAR, length -> length - 1),
            new Row(SORTED, "falls", (place, length, normal) -> 20 - 40.0 * (place + OFF_ROUND) / length),
            new Row(SORTED, "rises steeply", (place, length, normal) -> 2 * FAR * (place + OFF_ROUND) / length - FAR),
            new Row(SORTED, "falls steeply", (place, length, normal) -> FAR - 2 * FAR * (place + OFF_ROUND) / length),
            new Row(ZERO, "is zero but for its first value", (place, length, normal) -> place == 0 ? normal : 0),
            new Row(
                    ZERO,
                    "is zero but for its last value",
                    (place, length, normal) -> place == length - 1 ? normal : 0),
            new Row(ZERO, "is zero in its first half", (place, length, normal) -> place < length / 2 ? 0 : normal),
            new Row(
                    DOMINANT,
                    "is a confident probability",
                    (place, length, normal) -> place == length / 2 ? 1 - 1e-6 : 1e-7 * Math.abs(normal),
                    length -> length / 2),
            new Row(ONE_SIGN, "is small and negative", (place, length, normal) -> -Math.abs(normal)),
            new Row(
                    ONE_SIGN,
                    "has blocks of large values with one sign",
                    (place, length, normal) -> (place / BLOCK % 2 == 0 ? 1 : -1) * (100 + Math.abs(normal))),
            new Row(
                    ONE_SIGN,
                    "has a large negative half and a large positive one",
                    (place, length, normal) -> (place < length / 2 ? -1 : 1) * (FAR + Math.abs(normal))),
            farBelowZero(30 * FAR),
            constant(0.001),
            constant(123.4),
            magnitude(-16),
            magnitude(-3),
            magnitude(3),
            magnitude(12),
            magnitude(20));

    private static final List<Row> MASKED_ROWS = List.of(
            masked("at its start", (place, length) -> place == 0),
            masked("in its first half", (place, length) -> place < length / 2),
            masked("in its second half", (place, length) -> place > length / 2),
            masked("but for its last value", (place, length) -> place < length - 1),
            masked("but for its first value", (place, length) -> place > 0),
            masked("here and there", (place, length) -> place % 3 == 1),
            masked("throughout", (place, length) -> true));

    private EdgeRows() {}

    public static List<Row> finite() {
        return FINITE;
    }

    /** For logits, where minus infinity means that a place is masked. */
    public static List<Row> masked() {
        return MASKED_ROWS;
    }

    /** A softmax is right with any shift that is near the maximum, so a lane that its maximum skips shows only here. */
    public static List<Row> ruledInEachLane(int length) {
        // An odd step visits every lane, and spreads the places over a long row.
        int step = Math.max(1, length / MOST_LANES) | 1;
        return IntStream.range(0, Math.min(length, MOST_LANES))
                .map(lane -> lane * step % length)
                .mapToObj(place -> ruled("at place " + place, FAR, unused -> place))
                .toList();
    }

    private static boolean isEnd(int place, int length) {
        return place == 0 || place == length - 1;
    }

    private static Row farBelowZero(double by) {
        return new Row(FAR_BELOW_ZERO, "is all far below zero", (place, length, normal) -> -by - Math.abs(normal));
    }

    private static Row constant(double value) {
        return new Row(CONSTANT, "is constant", (place, length, normal) -> value);
    }

    private static Row magnitude(int exponent) {
        return new Row(
                MAGNITUDES,
                "has values of about " + Text.digits(Math.scalb(1.0, exponent), 1),
                (place, length, normal) -> Math.scalb(normal, exponent));
    }

    private static Row ruled(String where, double value, IntUnaryOperator peak) {
        return new Row(
                DOMINANT,
                "is ruled by one value " + where,
                (place, length, normal) -> place == peak.applyAsInt(length) ? value : normal,
                peak);
    }

    private static Row masked(String where, BiPredicate<Integer, Integer> isMasked) {
        return new Row(
                MASKED,
                "is masked " + where,
                (place, length, normal) -> isMasked.test(place, length) ? Double.NEGATIVE_INFINITY : normal);
    }
}
