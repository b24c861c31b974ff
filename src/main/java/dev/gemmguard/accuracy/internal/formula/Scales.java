package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** One result's reference, and each element's typical error before the result itself is rounded. */
final class Scales {
    /** The elements on which the draws are compared with one another. */
    private static final int COMPARED = 2048;

    /** A result whose squares are this share of its errors' is zero but for the reference's own rounding, as some gradients are. */
    private static final double CANCELLED = 0x1p-24;

    final double[] values;
    final double[] deviations;
    final double[] squares;
    /** Where the formula itself overflows, so that any value is right. */
    final BitSet free = new BitSet();

    double unit = 1;
    double independent;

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
    void add(int start, Drawn tile, int firstDraw) {
        int count = tile.values().size();
        System.arraycopy(tile.values().asDoubles(), 0, values, start, count);
        int first = Arrays.binarySearch(compared, start);
        for (int draw = 0; draw < tile.moves().length; draw++) {
            double[] drawn = tile.moves()[draw];
            for (int at = 0; at < count; at++) {
                deviations[start + at] += drawn[at] * drawn[at];
            }
            for (int slot = first < 0 ? -first - 1 : first;
                    slot < compared.length && compared[slot] < start + count;
                    slot++) {
                moves[firstDraw + draw][slot] = drawn[compared[slot] - start];
            }
        }
    }

    /** The roundoff is the coarsest that the draws met. A NaN that came in with the inputs must go out. */
    void finish(Recipe mode, double roundoff, BooleanSupplier inputsHaveNaN) {
        for (int at = 0; at < values.length; at++) {
            deviations[at] = Math.sqrt(deviations[at] / moves.length);
            if (!Double.isFinite(deviations[at])) {
                free.set(at, !Double.isNaN(values[at]) || !inputsHaveNaN.getAsBoolean());
                values[at] = Double.NaN;
                deviations[at] = 0;
            }
        }
        unit = FloatFormat.powerOfTwo(Math.max(
                -1000,
                Math.min(
                        1000,
                        Extent.of(List.of(Dense.wrap(1, values.length, values))).exponent())));
        double typical = IntStream.of(compared)
                .mapToDouble(at -> Math.pow(values[at] / unit, 2))
                .filter(Double::isFinite)
                .average()
                .orElse(0);
        // An element that cancels is as large as the terms that its error comes from, up to a typical element.
        double toTerms = 1 / (ErrorModel.ROUNDING * roundoff * unit);
        double ofErrors = IntStream.of(compared)
                .mapToDouble(at -> Math.pow(deviations[at] / unit, 2))
                .average()
                .orElse(0);
        double most = typical > CANCELLED * ofErrors ? typical : Double.MAX_VALUE;
        for (int at = 0; at < values.length; at++) {
            double terms = deviations[at] * toTerms;
            squares[at] = terms * terms < most ? terms * terms : most;
        }
        independent = independent(new ErrorModel(mode, 1, false, false, 1));
    }

    /** Two draws follow each other as closely as their elements share errors, as those of a row share its sum's. */
    private double independent(ErrorModel output) {
        for (double[] draw : moves) {
            Arrays.setAll(draw, slot -> {
                double scaled = draw[slot]
                        / Math.sqrt(Math.pow(deviations[compared[slot]], 2) + output.ofOutput(values[compared[slot]]));
                return Double.isFinite(scaled) ? scaled : 0;
            });
        }
        double overlap = IntStream.range(0, moves.length)
                .boxed()
                .flatMapToDouble(one -> IntStream.range(0, one)
                        .mapToDouble(other -> Math.pow(RowSums.dot(moves[one], moves[other]) / compared.length, 2)))
                .average()
                .orElse(0);
        return Math.max(1, 1 / overlap);
    }
}
