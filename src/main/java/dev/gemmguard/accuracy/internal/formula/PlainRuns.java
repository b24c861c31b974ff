package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Collection;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * Runs of a formula with real roundings, which overflow, underflow and leave domains as kernels do. Draws take every format's
 * range as unlimited, so these give an element's other right answers.
 */
final class PlainRuns {
    /** Earlier errors may carry a value this many roundoffs further. */
    private static final double NEAR_THE_END = 4;

    /** The ways in which honest kernels differ at the ends of a range. */
    enum Style {
        /** Every rounding that the formula allows. */
        UNFUSED,
        /** The same, but subnormals are flushed, and a sum or a value that is near the end overflows. */
        EAGER,
        /** Only the roundings that no kernel can avoid. */
        FUSED,
        /** Libraries give zero for a softmax over nothing and for 0 log 0, and saturate 8-bit codes. */
        UNFUSED_GUARDED,
        FUSED_GUARDED,
        /** The same, but a mean's total is stored before it is divided, and so may overflow. */
        TOTALS_GUARDED,
        /** Each allowed rounding is made or not, by chance. */
        HALF_FUSED,
        /** The same with the guards, and with sums that are off by a few last places, as in another order. */
        NUDGED_GUARDED,
        /** Float64 that stops at its largest value. It is no honest run: it finds where the reference itself has overflowed. */
        SATURATED;

        static final List<Style> HONEST = List.copyOf(EnumSet.complementOf(EnumSet.of(SATURATED)));

        boolean isUsual() {
            return this != EAGER && this != HALF_FUSED && this != NUDGED_GUARDED && this != TOTALS_GUARDED;
        }

        boolean guards() {
            return this == UNFUSED_GUARDED || this == FUSED_GUARDED || this == TOTALS_GUARDED || this == NUDGED_GUARDED;
        }

        boolean rounds(SplittableRandom coin) {
            return switch (this) {
                case UNFUSED, EAGER, UNFUSED_GUARDED -> true;
                case HALF_FUSED, NUDGED_GUARDED -> coin.nextBoolean();
                case FUSED, FUSED_GUARDED, TOTALS_GUARDED, SATURATED -> false;
            };
        }
    }

    private final Schedule schedule;
    private final List<Dense> inputs;
    private final Recipe mode;
    private final Products products;
    private final Map<Style, Map<Node, Dense>> shared = new EnumMap<>(Style.class);

    PlainRuns(Schedule schedule, List<Dense> inputs, Recipe mode, Products products) {
        this.schedule = schedule;
        this.inputs = inputs;
        this.mode = mode;
        this.products = products;
    }

    synchronized Dense of(Style style, Tiles.Tile tile) {
        Map<Node, Dense> known = shared.computeIfAbsent(style, unused -> run(style, schedule.shared, Map.of()));
        Dense result = Graph.of(run(style, List.of(tile.node()), known), tile.node());
        return tile.node().isWhole || style == Style.FUSED ? result : stored(style, result, mode.output());
    }

    private Map<Node, Dense> run(Style style, Collection<Node> roots, Map<Node, Dense> known) {
        SplittableRandom coin = new SplittableRandom(style.name().hashCode());
        return Graph.evaluate(roots, known, (node, args) -> step(style, node, args, style.rounds(coin)));
    }

    private Dense step(Style style, Node node, List<Dense> given, boolean rounds) {
        Op op = node.op;
        List<Dense> args = op instanceof Op.Product && !node.isWhole && rounds
                ? List.of(operand(given.get(0), true), operand(given.get(1), false))
                : given;
        if (style == Style.SATURATED) {
            return op.onlyMoves() || args.isEmpty() ? exact(node, args) : saturated(node, args);
        }
        Dense result = style.guards() && op instanceof Op.Apply apply
                ? guarded(new Step(node, args, inputs, products::reference), apply.function())
                : exact(node, args);
        FloatFormat ofSteps = rounds ? mode.stepFormat() : mode.storage();
        if (node.isWhole) {
            return result;
        } else if (op instanceof Op.MayRound may) {
            return rounds ? stored(style, result, may.format().apply(mode)) : result;
        } else if (op instanceof Op.MayQuantise may) {
            return rounds ? Step.quantised(result, node.length(), may.scheme()) : result;
        } else if (args.isEmpty()) {
            return node.count() == 1 || result.isWide() ? stored(style, result, ofSteps) : result;
        } else if (op.onlyMoves()) {
            return result;
        }
        return stored(style, Graph.terms(node) > 0 ? added(style, node, args, result) : result, ofSteps);
    }

    private Dense added(Style style, Node node, List<Dense> args, Dense sums) {
        FloatFormat format = node.op instanceof Op.Product ? mode.accumulator().format() : mode.storage();
        return switch (style) {
            case EAGER -> onTheWay(node, args, sums, format);
            case NUDGED_GUARDED -> sums.map(true, sum -> sum * (1 + NEAR_THE_END * format.unitRoundoff()));
            case TOTALS_GUARDED -> sums.map(true, sum -> format.round(sum * divisor(node)) / divisor(node));
            case FUSED, FUSED_GUARDED -> sums;
            default -> sums.map(true, format::round);
        };
    }

    private static double divisor(Node sum) {
        return sum.op.equals(new Op.Sum(true)) ? Graph.terms(sum) : 1;
    }

    private Dense exact(Node node, List<Dense> args) {
        return Step.on(node, args, inputs, products::reference);
    }

    private Dense saturated(Node node, List<Dense> args) {
        Dense result = exact(node, args);
        boolean overflows = node.op instanceof Op.Apply apply
                && apply.function().kind == Fn.Kind.EXPONENTIAL
                && args.get(0).find(value -> value == Double.POSITIVE_INFINITY) < 0;
        return overflows ? result.map(true, value -> Math.min(value, Math.sqrt(Double.MAX_VALUE))) : result;
    }

    private Dense operand(Dense values, boolean isA) {
        Input input = mode.input(isA);
        boolean keepsAll =
                !values.isWide() && input.terms() == 1 && input.format().holds(FloatFormat.FP32);
        return keepsAll ? values : values.map(true, value -> input.keep(value, mode.rounding()));
    }

    private static Dense stored(Style style, Dense values, FloatFormat format) {
        if (style.guards() && format.width() == Byte.SIZE) {
            return values.map(true, value -> format.round(format.saturate(value)));
        } else if (style != Style.EAGER) {
            return values.map(true, format::round);
        }
        double smallest = format.spans(FloatFormat.FP32) ? format.minNormal() : 0;
        // Masks and saturated codes lie at the very end on purpose.
        double largest =
                format.width() == Byte.SIZE ? format.max() : format.max() * (1 - NEAR_THE_END * format.unitRoundoff());
        return values.map(true, value -> {
            boolean isNearTheEnd = value > largest && value < format.max();
            return Math.abs(value) < smallest ? 0 * value : format.round(isNearTheEnd ? 2 * value : value);
        });
    }

    private static Dense guarded(Step step, Fn function) {
        double[] a = step.spread(0);
        double[] b = step.spread(step.args.size() - 1);
        boolean isEntropy = function == Fn.MULTIPLY
                && step.node.args.stream().anyMatch(arg -> arg.origin().op.equals(new Op.Apply(Fn.LOG)));
        return Dense.generate(1, a.length, true, (row, at) -> {
            if (!Double.isNaN(step.result.at(at)) || Double.isNaN(a[at]) || Double.isNaN(b[at])) {
                return step.result.at(at);
            } else if (function == Fn.SUBTRACT && a[at] < 0) {
                return Double.NEGATIVE_INFINITY;
            }
            return isEntropy || (function == Fn.DIVIDE && a[at] == 0) ? 0 : Double.NaN;
        });
    }

    /** A sum overflows on the way if its terms' magnitudes do. With terms of both signs, that can end in anything. */
    private Dense onTheWay(Node node, List<Dense> args, Dense result, FloatFormat format) {
        Dense magnitudes =
                exact(node, args.stream().map(arg -> arg.map(true, Math::abs)).toList());
        double divisor = divisor(node);
        double[] sums = IntStream.range(0, result.size())
                .mapToDouble(at -> {
                    double sum = result.at(at);
                    if (!Double.isFinite(sum) || magnitudes.at(at) * divisor <= format.max()) {
                        return sum;
                    }
                    return Math.abs(sum) < magnitudes.at(at) ? Double.NaN : sum * Double.POSITIVE_INFINITY;
                })
                .toArray();
        return Dense.wrap(1, sums.length, sums);
    }
}
