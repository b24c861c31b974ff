package dev.gemmguard.accuracy.internal;

import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.TensorUnit;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * Recomputes single elements in honest arithmetic of the declared mode. Constant or sorted data correlates rounding
 * errors, which no formula foresees; what a replay meets is an error that the mode may cost on this data.
 */
final class Replay {
    /** Times u sqrt(sum of squared partial sums): the typical error of a chain whose errors happen not to pile up. */
    private static final double CHAIN = 0.5;

    private static final int CACHED_VALUES = 1 << 20;

    /** An element's scale after its replay, and the error toward zero or away from it that the replay explains. */
    record Widened(double scale, double drift, double correlated) {}

    /** A row of A or a column of B, as it is and as each allowed rounding leaves it. */
    private final class Line {
        final double[] exact;
        final List<double[]> kept = new ArrayList<>();
        final List<double[]> high = new ArrayList<>();

        Line(double[] exact, Input input) {
            this.exact = exact;
            for (Rounding rounding : roundings) {
                double[] first = input.high().keep(exact, rounding);
                high.add(first);
                kept.add(input.terms() == 1 ? first : input.keep(exact, rounding));
            }
        }
    }

    private final Budget budget;
    private final Recipe recipe;
    private final List<Rounding> roundings;
    private final List<TensorUnit> units;
    private final Map<Integer, Line> rows = new HashMap<>();
    private final Map<Integer, Line> columns = new HashMap<>();
    private final Map<List<?>, Line> distinctLines = new HashMap<>();
    private final Map<List<Line>, double[]> replayed = new HashMap<>();

    Replay(Budget budget) {
        this.budget = budget;
        recipe = budget.mode;
        roundings = recipe.a().format() == recipe.storage() && recipe.b().format() == recipe.storage()
                ? List.of(Rounding.NEAREST_EVEN)
                : budget.tolerance.allowsTruncation(recipe)
                        ? List.of(Rounding.values())
                        : List.of(Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY);
        units = Card.STANDARD.stream()
                .flatMap(card -> card.unit(budget.mode).stream())
                .distinct()
                .toList();
    }

    Widened widen(int index) {
        if ((long) (distinctLines.size() - 64) * budget.reference.k() > CACHED_VALUES
                || replayed.size() > CACHED_VALUES) {
            Stream.of(rows, columns, distinctLines, replayed).forEach(Map::clear);
        }
        int n = budget.reference.b.columns();
        Line a = rows.computeIfAbsent(index / n, row -> line(budget.reference.a.row(row), recipe.a()));
        Line b = columns.computeIfAbsent(index % n, column -> line(budget.reference.b.column(column), recipe.b()));
        // Equal rows and columns, as in constant data, are replayed once.
        double[] errors =
                replayed.computeIfAbsent(List.of(a, b), unused -> new double[] {inputError(a, b), additionError(a, b)});
        double scale = budget.widenedScale(index, errors[0], errors[1]);
        double correlated = Math.max(0, budget.widenedScale(index, 0, errors[1]) - 1.5 * budget.scale(index));
        return new Widened(scale, errors[0] * budget.toUnits * Math.copySign(1, budget.values[index]), correlated);
    }

    /** How many rows and columns have errors of their own, going by the repeats among those replayed. */
    Size distinct() {
        ToDoubleFunction<Map<Integer, Line>> share =
                lines -> lines.isEmpty() ? 1 : (double) new HashSet<>(lines.values()).size() / lines.size();
        return new Size((int) Math.round(budget.reference.a.rows() * share.applyAsDouble(rows)), (int)
                Math.round(budget.reference.b.columns() * share.applyAsDouble(columns)));
    }

    private Line line(double[] values, Input input) {
        return distinctLines.computeIfAbsent(
                List.of(java.nio.DoubleBuffer.wrap(values), input), unused -> new Line(values, input));
    }

    /** The signed error that rounding the inputs causes, whatever the order of addition. */
    private double inputError(Line a, Line b) {
        double worst = 0;
        for (int rounding = 0; rounding < roundings.size(); rounding++) {
            double[] x = a.kept.get(rounding);
            double[] y = b.kept.get(rounding);
            double[] highX = a.high.get(rounding);
            double[] highY = b.high.get(rounding);
            double error = 0;
            for (int p = 0; p < x.length; p++) {
                error += x[p] * y[p] - a.exact[p] * b.exact[p];
                if (!recipe.multiplies(1, 1)) {
                    error -= (x[p] - highX[p]) * (y[p] - highY[p]);
                }
            }
            worst = Math.abs(error) > Math.abs(worst) && Double.isFinite(error) ? error : worst;
        }
        return worst;
    }

    /** The largest error met along the chain, forward and backward, in IEEE arithmetic and on each kind of tensor core. */
    private double additionError(Line a, Line b) {
        double[] x = a.high.get(0);
        double[] y = b.high.get(0);
        double[] reversedX = reversed(x);
        double[] reversedY = reversed(y);
        double worst = Math.max(ieeeChain(x, y, true), ieeeChain(reversedX, reversedY, false));
        for (TensorUnit unit : units) {
            worst = Math.max(worst, Math.max(tensorChain(unit, x, y), tensorChain(unit, reversedX, reversedY)));
        }
        return !recipe.isSplit() ? worst : 3 * worst;
    }

    private double ieeeChain(double[] x, double[] y, boolean fused) {
        FloatFormat format = recipe.accumulator().format();
        double sum = 0;
        double error = 0;
        double worst = 0;
        double partialSquares = 0;
        for (int p = 0; p < x.length && Double.isFinite(sum); p++) {
            double product = x[p] * y[p];
            double term = fused ? product : format.round(product);
            double exact = sum + term;
            double rounded = format.round(exact);
            // Knuth's two-sum recovers what the double addition itself lost, which is all the error in FP64.
            double added = exact - sum;
            error += (rounded - exact) + (term - product) - ((sum - (exact - added)) + (term - added));
            sum = rounded;
            if (Math.abs(error) > worst && Double.isFinite(error)) {
                worst = Math.abs(error);
            }
            partialSquares += (sum * budget.toUnits) * (sum * budget.toUnits);
        }
        double typical = CHAIN * format.unitRoundoff() * Math.sqrt(partialSquares) * budget.reference.unit;
        return Double.isFinite(typical) ? Math.max(worst, typical) : worst;
    }

    private static double tensorChain(TensorUnit unit, double[] x, double[] y) {
        double sum = 0;
        double exact = 0;
        double worst = 0;
        for (int from = 0; from < x.length; from += unit.size()) {
            int to = Math.min(x.length, from + unit.size());
            sum = unit.step(x, y, from, to, sum);
            for (int p = from; p < to; p++) {
                exact += x[p] * y[p];
            }
            if (Double.isFinite(sum)) {
                worst = Math.max(worst, Math.abs(sum - exact));
            }
        }
        return worst;
    }

    private static double[] reversed(double[] values) {
        double[] reversed = new double[values.length];
        Arrays.setAll(reversed, index -> values[values.length - 1 - index]);
        return reversed;
    }
}
