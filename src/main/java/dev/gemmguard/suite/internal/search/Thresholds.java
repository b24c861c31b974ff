package dev.gemmguard.suite.internal.search;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Rows on both sides of each clamp, comparison, rounding and epsilon of a formula. One row of an input is multiplied by a
 * factor, and the factors at which a step changes sides are found by bisection.
 */
final class Thresholds {
    private static final int MOST_STEPS = 32;
    private static final int MOST_CROSSINGS = 32;

    /** The factors that are tried first, as powers of two. The least is below a guard of 1e-12. */
    private static final int LEAST_EXPONENT = -47;

    private static final int GREATEST_EXPONENT = 21;

    /** A threshold that is off by more than the least of these shares has a row between it and the right one. */
    private static final double[] DISTANCES = {0x1p-2, 0x1p-5, 0x1p-9, 0x1p-14};

    /** A computed value may be off by so many roundoffs. */
    private static final double BLUR = 32;

    private final PageMaker maker;
    private final Random random;

    Thresholds(PageMaker maker, Random random) {
        this.maker = maker;
        this.random = random;
    }

    /** One input's row, which is to be multiplied, beside the other inputs' rows. */
    private record ScaledRow(int input, Map<Integer, double[]> values) {
        PageMaker.Row times(double factor, Node step) {
            Map<Integer, double[]> scaled = new HashMap<>(values);
            scaled.computeIfPresent(
                    input,
                    (unused, row) ->
                            DoubleStream.of(row).map(value -> value * factor).toArray());
            return new PageMaker.Row(
                    new EdgePage.Label(Edges.Group.THRESHOLDS, "lies near the threshold of " + step), scaled, -1);
        }
    }

    /** A step, and a value that changes its sign where that step changes sides. */
    private record Margin(Node step, Node value) {}

    List<PageMaker.Row> rows() {
        List<Margin> margins = maker.shape.steps().stream()
                .flatMap(step -> margins(step).map(value -> new Margin(step, value)))
                .filter(margin -> margin.value().count() % maker.rows == 0)
                .limit(MOST_STEPS)
                .toList();
        List<PageMaker.Row> rows = new ArrayList<>();
        int crossings = 0;
        for (ScaledRow line : margins.isEmpty() ? List.<ScaledRow>of() : lines()) {
            NavigableSet<Double> factors = ladder();
            Set<Double> seen = new HashSet<>();
            for (Margin margin : margins) {
                for (double[] sides : crossings(line, margin, List.copyOf(factors))) {
                    // A later step may change sides twice near this one, as a narrow band around it does.
                    factors.add(sides[1]);
                    if (seen.add(sides[1]) && crossings++ < MOST_CROSSINGS) {
                        around(sides, margin.step()).forEach(factor -> rows.add(line.times(factor, margin.step())));
                    }
                }
            }
        }
        return rows;
    }

    private static Stream<Node> margins(Node step) {
        if (!(step.op instanceof Op.Apply apply) || step.args.stream().allMatch(arg -> arg.isWhole)) {
            return Stream.empty();
        }
        Node a = step.args.get(0);
        Node b = step.args.get(step.args.size() - 1);
        return switch (apply.function()) {
            case MAX, MIN, LESS, EQUAL -> Stream.of(a.minus(b));
            case ABS, SIGN -> Stream.of(a);
            case FLOOR -> DoubleStream.of(-1, 1, 2).mapToObj(jump -> a.plus(-jump));
            case ROUND -> DoubleStream.of(-0.5, 0.5, 1.5).mapToObj(jump -> a.plus(-jump));
            case ADD ->
                b.number().filter(value -> value > 0 && value < Node.EPSILON).map(unused -> a.minus(b)).stream();
            default -> Stream.empty();
        };
    }

    /** A constant row meets a threshold in every lane, and a normal one meets those of its norm or its spread. */
    private List<ScaledRow> lines() {
        List<ScaledRow> lines = new ArrayList<>();
        for (int input : maker.shape.varied()) {
            lines.add(line(input, true));
            if (!maker.shape.isElementwise()) {
                lines.add(line(input, false));
            }
        }
        return lines;
    }

    private ScaledRow line(int input, boolean isConstant) {
        Map<Integer, double[]> values = new HashMap<>();
        for (int each : maker.shape.varied()) {
            double[] row = maker.usual().orElseThrow().get(each).row(random.nextInt(maker.rows));
            if (isConstant) {
                Arrays.fill(row, each == input ? 1 : row[0]);
            }
            values.put(each, row);
        }
        return new ScaledRow(input, values);
    }

    private static NavigableSet<Double> ladder() {
        NavigableSet<Double> factors = new TreeSet<>();
        for (int exponent = LEAST_EXPONENT; exponent <= GREATEST_EXPONENT; exponent += 2) {
            factors.add(Math.scalb(1.0, exponent));
            factors.add(-Math.scalb(1.0, exponent));
        }
        return factors;
    }

    /** Pairs of neighbouring factors that lie on two sides. Zero has rows of its own, so a change there is left out. */
    private List<double[]> crossings(ScaledRow line, Margin margin, List<Double> factors) {
        double[] values = evaluate(line, margin, factors);
        List<double[]> found = new ArrayList<>();
        for (int at = 1; at < values.length; at++) {
            if (changesSides(values[at - 1], values[at]) && factors.get(at - 1) * factors.get(at) > 0) {
                found.add(narrowed(line, margin, factors.get(at - 1), factors.get(at), values[at - 1]));
            }
        }
        return found;
    }

    private static boolean changesSides(double one, double other) {
        return (one < 0 && other >= 0) || (one >= 0 && other < 0);
    }

    /** Each evaluation tries as many factors as the input has rows. */
    private double[] narrowed(ScaledRow line, Margin margin, double from, double to, double atFrom) {
        double low = from;
        double high = to;
        for (List<Double> inner = between(low, high); !inner.isEmpty(); inner = between(low, high)) {
            double[] values = evaluate(line, margin, inner);
            int at = 0;
            while (at < values.length && !changesSides(atFrom, values[at])) {
                low = inner.get(at++);
            }
            high = at < values.length ? inner.get(at) : high;
        }
        return new double[] {low, high};
    }

    private List<Double> between(double low, double high) {
        return IntStream.rangeClosed(1, maker.rows)
                .mapToObj(step -> maker.format.round(low + (high - low) * step / (maker.rows + 1)))
                .filter(factor -> factor > low && factor < high)
                .distinct()
                .toList();
    }

    /** The margin's first element in each factor's row. */
    private double[] evaluate(ScaledRow line, Margin margin, List<Double> factors) {
        DoubleStream.Builder all = DoubleStream.builder();
        for (List<Double> page : Chunks.of(factors, maker.rows)) {
            List<Dense> inputs = maker.fill(page.stream()
                    .map(factor -> line.times(factor, margin.step()))
                    .toList());
            Dense values = maker.plain.values(List.of(margin.value()), inputs).get(0);
            IntStream.range(0, page.size()).forEach(row -> all.add(values.at(row * (values.size() / maker.rows))));
        }
        return all.build().toArray();
    }

    /** Where a computed value meets a jump, honest kernels land on either side, so such rows keep their distance. */
    private DoubleStream around(double[] sides, Node step) {
        boolean isBlurred = ((Op.Apply) step.op).function().kind == Fn.Kind.JUMPS
                && Graph.steps(step.args).stream().anyMatch(Thresholds::rounds);
        double gap = sides[1] - sides[0];
        return DoubleStream.concat(
                isBlurred ? DoubleStream.empty() : DoubleStream.of(sides[0] - gap, sides[0], sides[1], sides[1] + gap),
                DoubleStream.of(DISTANCES)
                        .filter(share -> !isBlurred || share > BLUR * maker.format.unitRoundoff())
                        .flatMap(share -> DoubleStream.of(sides[0] * (1 - share), sides[1] * (1 + share))));
    }

    private static boolean rounds(Node step) {
        return Graph.terms(step) > 0
                || (step.op instanceof Op.Apply apply && apply.function().kind != Fn.Kind.EXACT && !step.isWhole);
    }
}
