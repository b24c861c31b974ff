package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.accuracy.internal.verdict.Judge;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ForkJoinTask;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Checks a large product in quadratic time, after Freivalds: C x must be close to A (B x) for random signs x, by rows and
 * by columns. A sample and every suspect line are then checked exactly, and only an exact check can fail the result.
 */
final class Screen implements Expectation {
    private static final int SAMPLE = 64;
    private static final int LINES_PER_RECHECK = 32;
    private static final int ELEMENTS_PER_STRIP = 1 << 21;

    /** An honest line's distance over four directions passes three times its scale less than once in a million. */
    private static final double SUSPECT = 3;

    /** Where an error of this share of a typical value could hide, every element is checked. */
    private static final double TOO_BLIND = 0.125;

    private final Window all;
    private final Oracle sample;

    /** The suspect rows or columns, worst first, and the largest single error that could hide in any other: as it is, and over a typical value. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Side(int[] suspects, double hidden, double blindness) {}

    /** One part's random vectors, the lengths of A's rows and B's columns that weigh them, and the result applied to them. */
    private record Projected(
            Factors factors,
            List<double[]> norms,
            Projection overRows,
            Projection overColumns,
            Projection.Sweep actual) {}

    private static final Side BLIND = new Side(new int[0], 0, Double.POSITIVE_INFINITY);

    Screen(Computation computation, List<Dense> inputs) {
        all = Window.all(computation);
        sample = Oracles.of(
                inputs,
                all.with(Spread.indices(all.rows().length, SAMPLE), Spread.indices(all.columns().length, SAMPLE)));
    }

    @Override
    public Judgement judge(Dense result, Recipe mode, Tolerance tolerance) {
        // The sample keeps one core busy, and the result's own projections need nothing from it.
        ForkJoinTask<Optional<Projected>> first =
                ForkJoinTask.adapt(() -> project(all.parts()[0], result, mode)).fork();
        try {
            return judge(
                    result,
                    mode,
                    tolerance,
                    part -> part == all.parts()[0] ? first.join() : project(part, result, mode));
        } finally {
            first.quietlyJoin();
        }
    }

    private Judgement judge(
            Dense result, Recipe mode, Tolerance tolerance, IntFunction<Optional<Projected>> projections) {
        Judgement sampled = Judge.judge(sample, result, mode, tolerance);
        String figures = "the figures come from an exact check of "
                + sample.window().size() + " elements, corners and edges included";
        if (!sampled.hasNoFinding()) {
            return sampled.screened("screened: " + figures + ", which already fails", Double.NaN);
        }
        double smallest = 0;
        for (int part : all.parts()) {
            Window whole = all.only(part);
            List<Side> sides = projections
                    .apply(part)
                    .map(projected ->
                            sides(projected, part, mode, sampled.fingerprint().nearest(), tolerance))
                    .orElse(List.of(BLIND, BLIND));
            Side rows = sides.get(0);
            Side columns = sides.get(1);
            boolean blind = Math.min(rows.blindness(), columns.blindness()) > TOO_BLIND
                    || 2 * rows.suspects().length > whole.rows().length;
            for (Window window : blind ? strips(whole) : rechecks(whole, rows, columns)) {
                Judgement recheck = Judge.recheck(sample.within(window), result, mode, tolerance);
                if (!recheck.hasNoFinding()) {
                    return recheck.screened(
                            "screened: "
                                    + (blind
                                            ? "projections could not clear this result, so it was checked strip by strip"
                                            : "projections marked " + Text.count(rows.suspects().length, "row")
                                                    + " and " + Text.count(columns.suspects().length, "column")
                                                    + " as suspect")
                                    + "; the figures come from the exact recheck that failed",
                            Double.NaN);
                }
            }
            smallest = Math.max(smallest, blind ? 0 : Math.min(rows.hidden(), columns.hidden()));
        }
        return smallest == 0
                ? sampled.screened(
                        "projections could not clear this result, so every element was checked exactly; " + figures, 0)
                : sampled.screened(
                        "screened: every element went into random projections, which would have caught a single error of "
                                + Text.sci(smallest) + " or more that is over budget; " + figures
                                + ". A full check (--full, or gemmguard.full) tests each element",
                        smallest);
    }

    /** Projections pass through neither an activation nor a fast algorithm's errors, and could miss an integer's last bit. */
    private Optional<Projected> project(int part, Dense result, Recipe mode) {
        if (sample.factors().isEmpty() || mode.algorithm() != Recipe.Algorithm.DIRECT || mode.isInteger()) {
            return Optional.empty();
        }
        Factors factors = sample.factors().get();
        List<double[]> norms = Stream.of(true, false)
                .parallel()
                .map(isA -> Projection.norms(isA ? factors.a(part) : factors.b(part), isA))
                .toList();
        Projection overRows = Projection.random(norms.get(0), 2);
        Projection overColumns = Projection.random(norms.get(1), 1);
        Dense values = all.only(part).cut(result).reshaped(all.rows().length, all.columns().length);
        return Optional.of(new Projected(
                factors, norms, overRows, overColumns, Projection.sweep(overRows, values, row -> row, overColumns)));
    }

    /** Projects against the operands as the sample shows them rounded, so that only the sums' error is left to hide behind. */
    private List<Side> sides(Projected projected, int part, Recipe mode, Recipe rounded, Tolerance tolerance) {
        Factors factors = projected.factors();
        Recipe acting = factors.acting(rounded);
        Dense a = acting.a().isQuantised()
                ? factors.lines(true, part).keep(acting.a(), acting.rounding())
                : factors.a(part);
        Dense b = acting.b().isQuantised()
                ? factors.lines(false, part).keep(acting.b(), acting.rounding())
                : factors.b(part);
        UnaryOperator<double[]> ofA = rounding(acting.a(), acting, a);
        UnaryOperator<double[]> ofB = rounding(acting.b(), acting, b);
        Projection.Sweep throughA = Projection.sweep(
                projected.overRows(),
                a,
                ofA,
                Projection.sweep(Projection.NONE, b, ofB, projected.overColumns())
                        .rows());
        Projection ofColumns =
                Projection.sweep(throughA.columns(), b, ofB, Projection.NONE).columns();
        return List.of(
                side(
                        projected.actual().rows(),
                        throughA.rows(),
                        projected.norms().get(1),
                        mode,
                        tolerance),
                side(projected.actual().columns(), ofColumns, projected.norms().get(0), mode, tolerance));
    }

    private static UnaryOperator<double[]> rounding(Input input, Recipe mode, Dense operand) {
        return input.isQuantised() || input.format().holds(operand.isWide() ? FloatFormat.FP64 : FloatFormat.FP32)
                ? row -> row
                : row -> input.keep(row, mode.rounding());
    }

    private Side side(Projection actual, Projection expected, double[] norms, Recipe mode, Tolerance tolerance) {
        double largestNorm =
                DoubleStream.of(norms).filter(Double::isFinite).max().orElse(1);
        ErrorModel model =
                new ErrorModel(mode, all.of().depth(), false, mode.isWide(), largestNorm > 0 ? largestNorm : 1);
        ErrorModel projecting = new ErrorModel(Presets.FP64, all.of().depth() + 2 * norms.length, false, true, 1);
        double threshold = Math.min(SUSPECT, 1.5 * tolerance.get(Limit.RMS_HEADROOM));
        double[] shares = new double[actual.vectors()[0].length];
        double hidden = 0;
        double blindness = 0;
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
                    * Math.hypot(
                            model.noise(
                                            norm,
                                            squares,
                                            mode.isSplit() ? model.usualInputVariance(squares) : 0,
                                            coherence)
                                    .scale(),
                            projecting.noise(norm, squares, 0, 0).scale());
            double distance = actual.distance(expected, line);
            shares[line] = Double.isFinite(limit) ? distance / limit : Double.NaN;
            // An error adds its full size to every direction, so it cannot hide behind more than the present distance.
            if (shares[line] <= 1 && squares > 0) {
                hidden = Math.max(hidden, limit + distance);
                blindness = Math.max(
                        blindness, (limit + distance) / Math.sqrt(Math.max(norm * norm, squares) / norms.length));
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
                Math.max(Double.MIN_NORMAL, hidden * largestNorm),
                blindness);
    }

    private static List<Window> strips(Window whole) {
        int height = Math.max(LINES_PER_RECHECK, ELEMENTS_PER_STRIP / whole.columns().length);
        return IntStream.range(0, Parallel.ceilDiv(whole.rows().length, height))
                .mapToObj(strip -> whole.with(batch(whole.rows(), strip * height, height), whole.columns()))
                .toList();
    }

    /** First where the suspect lines cross, which is where a local fault lies; then each line in full. */
    private static List<Window> rechecks(Window whole, Side rows, Side columns) {
        List<Window> windows = new ArrayList<>();
        if (rows.suspects().length > 0 && columns.suspects().length > 0) {
            windows.add(whole.with(batch(rows.suspects(), 0, 256), batch(columns.suspects(), 0, 256)));
        }
        for (int from = 0; from < rows.suspects().length; from += LINES_PER_RECHECK) {
            windows.add(whole.with(batch(rows.suspects(), from, LINES_PER_RECHECK), whole.columns()));
        }
        for (int from = 0; from < columns.suspects().length; from += LINES_PER_RECHECK) {
            windows.add(whole.with(whole.rows(), batch(columns.suspects(), from, LINES_PER_RECHECK)));
        }
        return windows;
    }

    private static int[] batch(int[] lines, int from, int count) {
        return Arrays.stream(lines).skip(from).limit(count).sorted().toArray();
    }
}
