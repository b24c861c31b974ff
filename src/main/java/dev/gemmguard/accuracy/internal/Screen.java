package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Checks a large product in quadratic time, after Freivalds: C x must be close to A (B x) for random signs x, by rows and
 * by columns. A sample and every suspect line are then checked exactly, and only an exact check can fail the result.
 */
final class Screen implements Verifier {
    private static final int SAMPLE = 64;
    private static final int LINES_PER_RECHECK = 32;
    /** An honest line's distance over four directions passes three times its scale less than once in a million. */
    private static final double SUSPECT = 3;

    private final Dense a;
    private final Dense b;
    private final Size size;
    private final Reference sample;
    private final Projection overColumns;
    private final Projection overRows;
    private final Lazy<Projection> expectedRows;
    private final Lazy<Projection> expectedColumns;

    /** The suspect rows or columns, worst first, and the largest single error that could hide in any other. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Side(int[] suspects, double hidden) {}

    Screen(Dense a, Dense b) {
        this.a = a;
        this.b = b;
        size = Size.ofProduct(a, b);
        sample = new Reference(
                a, b, new Window(size, Spread.indices(size.rows(), SAMPLE), Spread.indices(size.columns(), SAMPLE)));
        overColumns = Projection.random(size.columns(), 1);
        overRows = Projection.random(size.rows(), 2);
        expectedRows = new Lazy<>(() -> overColumns.alongRows(b).alongRows(a));
        expectedColumns = new Lazy<>(() -> overRows.alongColumns(a).alongColumns(b));
    }

    @Override
    public Judgement judge(Dense result, Recipe mode, Tolerance tolerance) {
        Judgement sampled = Judge.judge(sample, result, mode, tolerance);
        String figures =
                "the figures come from an exact check of " + sample.size() + " elements, corners and edges included";
        if (!sampled.passed()) {
            return sampled.screened("screened: " + figures + ", which already fails", Double.NaN);
        }
        Side rows = side(overColumns.alongRows(result), expectedRows.get(), size.columns(), mode, tolerance);
        Side columns = side(overRows.alongColumns(result), expectedColumns.get(), size.rows(), mode, tolerance);
        // Lines picked for their large errors say nothing about the mean, so only limits on single elements apply.
        Tolerance perElement = tolerance.without(List.of(Limit.RMS_HEADROOM, Limit.BIAS_HEADROOM));
        for (Window window : rechecks(rows, columns)) {
            Judgement recheck = Judge.judge(new Reference(a, b, window), result, mode, perElement);
            if (!recheck.passed()) {
                return recheck.screened(
                        "screened: projections marked " + Text.count(rows.suspects().length, "row") + " and "
                                + Text.count(columns.suspects().length, "column")
                                + " as suspect; the figures come from the exact recheck that failed",
                        Double.NaN);
            }
        }
        double smallest = Math.min(rows.hidden(), columns.hidden());
        return sampled.screened(
                "screened: every element went into random projections, which would have caught a single error of "
                        + Text.sci(smallest) + " or more that is over budget; " + figures
                        + ". A full check (--full, or gemmguard.full) tests each element",
                smallest);
    }

    private Side side(Projection actual, Projection expected, int length, Recipe mode, Tolerance tolerance) {
        ErrorModel model =
                new ErrorModel(mode, a.columns(), sample.rounded(mode), tolerance.allowsTruncation(mode), true, 1);
        ErrorModel projecting = new ErrorModel(Presets.FP64, a.columns() + 2 * length, List.of(), false, true, 1);
        double threshold = Math.min(SUSPECT, 1.5 * tolerance.get(Limit.RMS_HEADROOM));
        double[] shares = new double[actual.vectors()[0].length];
        double hidden = 0;
        for (int line = 0; line < shares.length; line++) {
            double squares = expected.vectors()[Projection.SQUARES][line];
            // The line's size comes from the result, but is capped by the operands, or an error could raise its own
            // limit.
            double claimed = Math.sqrt(actual.vectors()[Projection.SQUARES][line]);
            double norm = Math.min(claimed, SUSPECT * expected.size(line) + Math.sqrt(squares));
            double coherence = norm > 0
                    ? Math.min(
                            1,
                            actual.vectors()[Projection.MAGNITUDES][line]
                                    * (norm / claimed)
                                    / expected.vectors()[Projection.MAGNITUDES][line])
                    : 0;
            double limit = threshold
                    * Math.sqrt(model.variance(norm, squares, model.systematic(norm, squares, coherence))
                            + projecting.additionVariance(norm * norm, squares));
            double distance = actual.distance(expected, line);
            shares[line] = Double.isFinite(limit) ? distance / limit : Double.NaN;
            // An error adds its full size to every direction, so it cannot hide behind more than the present distance.
            if (shares[line] <= 1) {
                hidden = Math.max(hidden, limit + distance);
            }
        }
        return new Side(
                IntStream.range(0, shares.length)
                        .filter(line -> !(shares[line] <= 1))
                        .boxed()
                        .sorted(Comparator.<Integer>comparingDouble(line -> shares[line])
                                .reversed())
                        .mapToInt(line -> line)
                        .toArray(),
                hidden);
    }

    /** First where the suspect lines cross, which is where a local fault lies; then each line in full. */
    private List<Window> rechecks(Side rows, Side columns) {
        List<Window> windows = new ArrayList<>();
        if (rows.suspects().length > 0 && columns.suspects().length > 0) {
            windows.add(new Window(size, batch(rows, 0, 256), batch(columns, 0, 256)));
        }
        Window all = Window.all(size);
        for (int from = 0; from < rows.suspects().length; from += LINES_PER_RECHECK) {
            windows.add(new Window(size, batch(rows, from, LINES_PER_RECHECK), all.columns()));
        }
        for (int from = 0;
                from < columns.suspects().length && rows.suspects().length < size.rows();
                from += LINES_PER_RECHECK) {
            windows.add(new Window(size, all.rows(), batch(columns, from, LINES_PER_RECHECK)));
        }
        return windows;
    }

    private static int[] batch(Side side, int from, int count) {
        return Arrays.stream(side.suspects()).skip(from).limit(count).sorted().toArray();
    }
}
