package dev.gemmguard.accuracy.internal.code;

import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.numbers.core.Norm;

/**
 * Tells the rows whose errors are alike in size, as those of sums that cancel are, from rows whose errors follow each element's
 * own size. In the first kind, another algorithm may give any element the error that is typical of the row.
 */
public final class RowTypes {
    /** A shorter row says too little, so the whole result is taken as one. */
    static final int SHORTEST_ROW = 8;

    private static final double NEARLY_AS_MUCH = 0.25;

    private RowTypes() {}

    /** The length of what counts as a row. */
    public static int lengthOf(Numbers result) {
        int length = Sizes.fromEnd(result.sizes(), 1);
        return length < SHORTEST_ROW ? result.values().length : length;
    }

    /** Whether a row's smallest quarter errs nearly as much as its largest, and so by far more of its own size. */
    public static boolean hasEvenErrors(double[] values, double[] deviations, int start, int length) {
        List<Integer> bySize = IntStream.of(Spread.indices(length, 256))
                .mapToObj(at -> start + at)
                .filter(at -> deviations[at] > 0 && Double.isFinite(values[at]))
                .sorted(Comparator.comparingDouble(at -> Math.abs(values[at])))
                .toList();
        if (bySize.size() < 2) {
            return false;
        }
        double ofErrors = smallToLarge(bySize, deviations);
        return ofErrors >= NEARLY_AS_MUCH && ofErrors >= 2 * smallToLarge(bySize, values);
    }

    private static double smallToLarge(List<Integer> bySize, double[] figures) {
        int quarter = Math.max(1, bySize.size() / 4);
        return Medians.of(bySize.stream().limit(quarter).mapToDouble(at -> Math.abs(figures[at])))
                / Medians.of(bySize.stream().skip(bySize.size() - quarter).mapToDouble(at -> Math.abs(figures[at])));
    }

    /** Of the finite values in a stretch. */
    public static double rms(double[] values, int start, int length) {
        double[] finite = Arrays.stream(values, start, start + length)
                .filter(Double::isFinite)
                .toArray();
        return finite.length == 0 ? 0 : Norm.L2.of(finite) / Math.sqrt(finite.length);
    }
}
