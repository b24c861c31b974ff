package dev.gemmguard.accuracy.internal.reference;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;

/** The largest finite magnitude in a matrix, and the smallest that is not zero. */
public record Extent(double largest, double smallest) {
    private static final Extent EMPTY = new Extent(0, Double.POSITIVE_INFINITY);
    private static final int STRIP = 1 << 10;

    public static Extent of(List<Dense> matrices) {
        return matrices.stream()
                .flatMap(matrix -> Parallel.map(matrix.size(), 1 << 20, (from, to) -> {
                            double[] values = new double[Math.min(STRIP, to - from)];
                            Extent extent = EMPTY;
                            for (int first = from; first < to; first += STRIP) {
                                matrix.copyRow(0, first, Math.min(STRIP, to - first), values);
                                extent = extent.including(values);
                            }
                            return extent;
                        })
                        .stream())
                .reduce(EMPTY, (x, y) -> new Extent(Math.max(x.largest, y.largest), Math.min(x.smallest, y.smallest)));
    }

    private Extent including(double[] values) {
        double most = largest;
        double least = smallest;
        for (double value : values) {
            double size = Math.abs(value);
            if (size > most && size <= Double.MAX_VALUE) {
                most = size;
            }
            if (size < least && size > 0) {
                least = size;
            }
        }
        return new Extent(most, least);
    }

    /** The exponent by which the matrix is scaled down before anything is squared. */
    public int exponent() {
        return largest == 0 ? 0 : Math.getExponent(largest);
    }

    /** Says how this operand leaves a mode's range, if it does. */
    public Optional<String> overflow(String operand, Recipe mode, FloatFormat input) {
        return Double.isFinite(input.round(largest))
                ? Optional.empty()
                : Optional.of("inputs beyond the range of " + mode + ": " + operand + " reaches " + Text.sci(largest)
                        + ", and the format ends at " + Text.digits(input.max(), 6));
    }

    public Optional<String> underflow(String operand, Recipe mode, FloatFormat input) {
        return input.round(smallest) != 0
                ? Optional.empty()
                : Optional.of("inputs below the range of " + mode + ": " + operand + " goes down to "
                        + Text.sci(smallest) + ", which becomes zero; the budget allows for that");
    }
}
