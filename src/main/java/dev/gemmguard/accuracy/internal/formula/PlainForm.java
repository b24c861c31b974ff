package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;

/** Finds the inputs to which a formula gives no meaning, or at which its own plain form fails in a mode's types. */
public final class PlainForm {
    /** Another order of the same steps may be so much nearer to the end of a wide range. */
    private static final double ROOM = 256;

    private static final double ROOM_IN_NARROW_RANGE = 2;

    private final FormulaLayer layer;
    private final Recipe mode;
    private final Products products;

    public PlainForm(FormulaLayer layer, Recipe mode) {
        this.layer = layer;
        this.mode = mode;
        products = Products.of(layer);
    }

    /** Some steps' values in float64. */
    public List<Dense> values(List<Node> steps, List<Dense> inputs) {
        Map<Node, Dense> all =
                Graph.evaluate(steps, Map.of(), (node, args) -> Step.on(node, args, inputs, products::reference));
        return steps.stream().map(step -> Graph.of(all, step)).toList();
    }

    /**
     * For each result, the elements that no kernel can be held to. A step that fails becomes NaN, which reaches the result
     * unless a choice or a guard of the formula drops it.
     */
    public List<BitSet> unfit(List<Dense> inputs) {
        boolean isMasked =
                inputs.stream().anyMatch(input -> input.find(value -> value == Double.NEGATIVE_INFINITY) >= 0);
        double largest = mode.output().max() / room(mode.output());
        Map<Node, Dense> results = Graph.evaluate(layer.nodes(), Map.of(), (node, args) -> step(node, args, inputs));
        List<BitSet> unfit = new ArrayList<>();
        for (Node node : layer.nodes()) {
            Dense values = Graph.of(results, node);
            unfit.add(Spread.where(values.size(), at -> {
                double value = values.at(at);
                boolean isHeld = Math.abs(value) <= (node.isWhole ? Double.MAX_VALUE : largest);
                return !isHeld && !(isMasked && value == Double.NEGATIVE_INFINITY);
            }));
        }
        return unfit;
    }

    public boolean worksOn(List<Dense> inputs) {
        return unfit(inputs).stream().allMatch(BitSet::isEmpty);
    }

    private static double room(FloatFormat format) {
        return format.spans(FloatFormat.FP32) ? ROOM : ROOM_IN_NARROW_RANGE;
    }

    private Dense step(Node node, List<Dense> args, List<Dense> inputs) {
        if (node.op instanceof Op.Apply apply) {
            Step step = new Step(node, args, inputs, products::reference);
            double[] a = step.spread(0);
            double[] b = step.spread(args.size() - 1);
            double[] y = step.result.toDoubles();
            for (int at = 0; at < y.length; at++) {
                y[at] = checked(apply.function(), a[at], b[at], y[at]);
            }
            return Dense.wrap(1, y.length, y);
        }
        Dense values = Step.on(node, args, inputs, products::reference);
        if (node.op instanceof Op.MayRound may) {
            return inRangeOf(may.format().apply(mode), values);
        }
        return Graph.terms(node) > 0 ? inRangeOf(mode.stepFormat(), values) : values;
    }

    private static Dense inRangeOf(FloatFormat format, Dense values) {
        double largest = format.max() / room(format);
        return values.map(true, value -> Double.isFinite(value) && Math.abs(value) > largest ? Double.NaN : value);
    }

    private double checked(Fn function, double a, double b, double y) {
        if (Double.isNaN(a) || Double.isNaN(b)) {
            return function == Fn.IS_NAN ? y : Double.NaN;
        }
        // Libraries round a half in different ways.
        if (function == Fn.ROUND && Math.abs(a - y) == 0.5) {
            return Double.NaN;
        }
        if (function.kind == Fn.Kind.EXACT || function.kind == Fn.Kind.JUMPS) {
            return y;
        }
        boolean isOrdinary = a != 0 && b != 0 && Double.isFinite(a) && Double.isFinite(b);
        FloatFormat format = mode.stepFormat();
        boolean overflows = Math.abs(y) > format.max() / room(format) && (isOrdinary || Double.isFinite(y));
        if (overflows || magnifiesUnderflow(function, a, b)) {
            return Double.NaN;
        }
        // A later step must be able to tell what float64 itself has lost from an exact zero.
        boolean mayUnderflow = function == Fn.MULTIPLY || function == Fn.DIVIDE || function.kind == Fn.Kind.EXPONENTIAL;
        return y == 0 && isOrdinary && mayUnderflow ? Double.MIN_VALUE : y;
    }

    private boolean magnifiesUnderflow(Fn function, double a, double b) {
        double magnified = switch (function) {
            case SQRT, LOG, POW, LGAMMA -> a;
            case DIVIDE -> b;
            default -> 0;
        };
        return magnified != 0 && Math.abs(magnified) < mode.stepFormat().minNormal() * room(mode.stepFormat());
    }
}
