package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.HonestSums;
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
    private final class Kept {
        final double[] exact;
        final List<double[]> kept = new ArrayList<>();
        final List<double[]> high = new ArrayList<>();

        Kept(FactorLine line, Input input) {
            exact = line.values();
            for (int way = 0; way < ways; way++) {
                Input variant = input.variants()
                        .get(way / roundings.size() % input.variants().size());
                Rounding rounding = roundings.get(way % roundings.size());
                double[] first = line.keep(variant.high(), rounding);
                high.add(first);
                kept.add(input.terms() == 1 ? first : line.keep(variant, rounding));
            }
        }
    }

    private final int ways;
    private final ProductOracle oracle;
    private final Recipe mode;
    private final List<Rounding> roundings;
    private final HonestSums sums;
    private final Map<Integer, Kept> rows = new HashMap<>();
    private final Map<Integer, Kept> columns = new HashMap<>();
    private final Map<List<?>, Kept> distinctLines = new HashMap<>();
    private final Map<List<Kept>, Errors> replayed = new HashMap<>();

    Replay(ProductOracle oracle, Recipe mode, boolean truncation) {
        this.oracle = oracle;
        this.mode = mode;
        roundings = Coarser.roundings(mode, truncation);
        ways = roundings.size()
                * Math.max(mode.a().variants().size(), mode.b().variants().size());
        sums = new HonestSums(mode, oracle.unit(), oracle.hasScales(mode));
    }

    Errors of(int index) {
        if ((long) (distinctLines.size() - 64) * oracle.k() > CACHED_VALUES || replayed.size() > CACHED_VALUES) {
            Stream.of(rows, columns, distinctLines, replayed).forEach(Map::clear);
        }
        Kept a = rows.computeIfAbsent(oracle.window().rowKey(index), key -> kept(oracle.line(true, key), mode.a()));
        Kept b = columns.computeIfAbsent(
                oracle.window().columnKey(index), key -> kept(oracle.line(false, key), mode.b()));
        // Equal rows and columns, as in constant data, are replayed once.
        return replayed.computeIfAbsent(List.of(a, b), unused -> replay(a, b));
    }

    private Kept kept(FactorLine line, Input input) {
        // Equal lines may have other scales, which come from their neighbours.
        int band = input.scheme()
                .filter(scheme -> scheme.lines() > 1)
                .map(scheme -> line.number() / scheme.lines())
                .orElse(0);
        return distinctLines.computeIfAbsent(
                List.of(DoubleBuffer.wrap(line.values()), input, line.ofA(), band), unused -> new Kept(line, input));
    }

    private Errors replay(Kept a, Kept b) {
        double worst = 0;
        double ofA = 0;
        double ofB = 0;
        for (int way = 0; way < ways; way++) {
            double[] x = a.kept.get(way);
            double[] y = b.kept.get(way);
            double[] highX = a.high.get(way);
            double[] highY = b.high.get(way);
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
