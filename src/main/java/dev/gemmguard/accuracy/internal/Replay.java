package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.nio.DoubleBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Recomputes single elements in honest arithmetic of the declared mode. Constant, sorted or alternating data correlates
 * rounding errors, which no formula foresees; what a replay meets is an error that the mode may cost on this data.
 */
final class Replay {
    private static final int CACHED_VALUES = 1 << 20;

    /** The largest errors from rounding the operands and from adding; and, signed, those of each operand and of one chain. */
    record Errors(double inputs, double sums, double ofA, double ofB, double inOrder) {}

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

    private final ProductOracle oracle;
    private final Recipe mode;
    private final List<Rounding> roundings;
    private final HonestSums sums;
    private final Map<Integer, Line> rows = new HashMap<>();
    private final Map<Integer, Line> columns = new HashMap<>();
    private final Map<List<?>, Line> distinctLines = new HashMap<>();
    private final Map<List<Line>, Errors> replayed = new HashMap<>();

    Replay(ProductOracle oracle, Recipe mode, boolean truncation) {
        this.oracle = oracle;
        this.mode = mode;
        roundings = Coarser.roundings(mode, truncation);
        sums = new HonestSums(mode, oracle.unit());
    }

    Errors of(int index) {
        if ((long) (distinctLines.size() - 64) * oracle.k() > CACHED_VALUES || replayed.size() > CACHED_VALUES) {
            Stream.of(rows, columns, distinctLines, replayed).forEach(Map::clear);
        }
        Line a = rows.computeIfAbsent(oracle.rowKey(index), key -> line(oracle.row(key), mode.a()));
        Line b = columns.computeIfAbsent(oracle.columnKey(index), key -> line(oracle.column(key), mode.b()));
        // Equal rows and columns, as in constant data, are replayed once.
        return replayed.computeIfAbsent(List.of(a, b), unused -> replay(a, b));
    }

    private Line line(double[] values, Input input) {
        return distinctLines.computeIfAbsent(
                List.of(DoubleBuffer.wrap(values), input), unused -> new Line(values, input));
    }

    private Errors replay(Line a, Line b) {
        double worst = 0;
        double ofA = 0;
        double ofB = 0;
        for (int rounding = 0; rounding < roundings.size(); rounding++) {
            double[] x = a.kept.get(rounding);
            double[] y = b.kept.get(rounding);
            double[] highX = a.high.get(rounding);
            double[] highY = b.high.get(rounding);
            double fromA = 0;
            double fromB = 0;
            for (int p = 0; p < x.length; p++) {
                fromA += (x[p] - a.exact[p]) * b.exact[p];
                fromB += x[p] * (y[p] - b.exact[p])
                        - (mode.multiplies(1, 1) ? 0 : (x[p] - highX[p]) * (y[p] - highY[p]));
            }
            // A kernel may round just one operand, and then the two errors do not cancel.
            double largest = Math.max(Math.abs(fromA + fromB), Math.max(Math.abs(fromA), Math.abs(fromB)));
            if (largest > worst && Double.isFinite(largest)) {
                worst = largest;
                ofA = fromA;
                ofB = fromB;
            }
        }
        List<HonestSums.Trace> traces = sums.of(a.high.get(0), b.high.get(0));
        double allowance =
                traces.stream().mapToDouble(HonestSums.Trace::allowance).max().orElse(0);
        double inOrder = traces.get(0).error();
        return new Errors(
                worst, mode.isSplit() ? 3 * allowance : allowance, ofA, ofB, Double.isFinite(inOrder) ? inOrder : 0);
    }
}
