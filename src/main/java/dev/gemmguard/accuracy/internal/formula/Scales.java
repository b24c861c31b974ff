package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.commons.numbers.core.Norm;

/** One result's reference, and each element's typical error before the result itself is rounded. */
final class Scales {
    /** The elements on which the draws are compared with one another. */
    private static final int COMPARED = 2048;

    /** A result whose squares are under so many times its errors' may be zero but for the reference's own rounding. */
    private static final double MAY_BE_ZERO = 256;

    private static final int LARGEST_EXPONENT = 1000;

    /** Values of two to this power, in the unit, still have squares that can be added up. */
    private static final int WIDE_RANGE = 480;

    final double[] values;
    final double[] deviations;
    final double[] squares;
    /** Where an error is beyond float64's own range, and so has no scale. */
    final BitSet unknown = new BitSet();

    double unit = 1;
    double independent;

    /** The mean square of the values, in the unit. */
    double typicalSquare;

    private final int[] compared;
    private final double[][] moves;

    Scales(int size, int draws) {
        values = new double[size];
        deviations = new double[size];
        squares = new double[size];
        compared = Spread.indices(size, COMPARED);
        moves = new double[draws][compared.length];
    }

    /** Tiles may be added at once. */
    void add(int start, StepValues tile, int firstDraw) {
        int count = tile.values().size();
        System.arraycopy(tile.values().asDoubles(), 0, values, start, count);
        double[] ofTile = tile.deviations();
        double share = Math.sqrt((double) tile.moves().length / moves.length);
        for (int at = 0; at < count; at++) {
            double before = deviations[start + at];
            deviations[start + at] = before == 0 ? share * ofTile[at] : Math.hypot(before, share * ofTile[at]);
        }
        int first = Arrays.binarySearch(compared, start);
        for (int draw = 0; draw < tile.moves().length; draw++) {
            double[] drawn = tile.moves()[draw];
            for (int slot = first < 0 ? -first - 1 : first;
                    slot < compared.length && compared[slot] < start + count;
                    slot++) {
                moves[firstDraw + draw][slot] = drawn[compared[slot] - start];
            }
        }
    }

    /** The roundoff is the coarsest that the draws met. The function is {@link Uncancelled#sizes}. */
    void finish(Recipe mode, double roundoff, UnaryOperator<double[]> uncancelled) {
        for (int at = 0; at < values.length; at++) {
            if (!Double.isFinite(deviations[at])) {
                unknown.set(at);
                deviations[at] = 0;
            }
        }
        measure(values, mode);
        // An element that cancels is as large as the terms that its error comes from, up to a typical element.
        double toTerms = 1 / (ErrorModel.ROUNDING * roundoff * unit);
        for (int at = 0; at < values.length; at++) {
            double terms = deviations[at] * toTerms;
            squares[at] = terms * terms < typicalSquare ? terms * terms : typicalSquare;
        }
        double ofErrors = meanSquare(deviations, Double.MAX_VALUE);
        if (ofErrors > 0 && typicalSquare <= MAY_BE_ZERO * ofErrors) {
            takeSizesOfTerms(uncancelled.apply(values), mode);
        }
        independent = independent(new ErrorModel(mode, 1, false, false, 1));
    }

    private void measure(double[] sizes, Recipe mode) {
        int largest = Extent.of(List.of(Dense.wrap(1, sizes.length, sizes))).exponent();
        double median = Medians.of(IntStream.of(compared)
                .mapToDouble(at -> Math.abs(sizes[at]))
                .filter(size -> size > 0 && size <= Double.MAX_VALUE));
        // Beside a few huge elements, the squares of the others' errors must not underflow.
        int exponent = largest - Math.getExponent(median) > WIDE_RANGE / 2 ? largest - WIDE_RANGE : largest;
        unit = FloatFormat.powerOfTwo(Math.max(-LARGEST_EXPONENT, Math.min(LARGEST_EXPONENT, exponent)));
        typicalSquare = meanSquare(sizes, mode.output().max());
    }

    /** Of the elements that the output can hold. */
    private double meanSquare(double[] sizes, double largest) {
        double toUnits = 1 / unit;
        double sum = 0;
        int count = 0;
        for (double size : sizes) {
            if (Math.abs(size) <= largest) {
                sum += size * toUnits * (size * toUnits);
                count++;
            }
        }
        return sum / Math.max(1, count);
    }

    /** Only where the whole result is zero beside the terms that have cancelled in it. */
    private void takeSizesOfTerms(double[] terms, Recipe mode) {
        if (ErrorModel.isCancelled(Math.sqrt(typicalSquare) * unit, Norm.L2.of(terms) / Math.sqrt(terms.length))) {
            measure(terms, mode);
            Arrays.setAll(squares, at -> terms[at] > 0 ? Math.pow(terms[at] / unit, 2) : typicalSquare);
        }
    }

    /** The median of the deviations, each over its element's value. */
    double typicalRelativeError() {
        double median = Medians.of(IntStream.of(compared)
                .mapToDouble(at -> deviations[at] / Math.abs(values[at]))
                .filter(Double::isFinite));
        return Double.isNaN(median) ? 0 : median;
    }

    /** Two draws follow each other as closely as their elements share errors, as those of a row share its sum's. */
    private double independent(ErrorModel output) {
        for (double[] draw : moves) {
            Arrays.setAll(draw, slot -> {
                double scaled = draw[slot]
                        / Math.sqrt(Math.pow(deviations[compared[slot]], 2) + output.ofOutput(values[compared[slot]]));
                return Double.isFinite(scaled) && !unknown.get(compared[slot]) ? scaled : 0;
            });
        }
        long live = IntStream.of(compared)
                .filter(at -> Double.isFinite(values[at]) && (values[at] != 0 || deviations[at] != 0))
                .count();
        double overlap = IntStream.range(0, moves.length)
                .boxed()
                .flatMapToDouble(one -> IntStream.range(0, one)
                        .mapToDouble(other ->
                                Math.pow(RowSums.dot(moves[one], moves[other]) / (double) Math.max(1, live), 2)))
                .average()
                .orElse(0);
        return Math.max(1, 1 / overlap);
    }
}
