package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/** What a result would be if no sum in it cancelled to zero. That is the size of one that is rightly zero, as some gradients are. */
final class Uncancelled {
    /** A value that has not cancelled must not look as if it had, beside its own size. */
    private static final double MOST_GROWTH = 0x1p40;

    private final Evaluation evaluation;

    private Uncancelled(Evaluation evaluation) {
        this.evaluation = evaluation;
    }

    /** Zero for each element that has not cancelled. */
    static double[] sizes(Evaluation evaluation, Node root, double[] values) {
        double[] sizes = Companions.of(evaluation, root, new Uncancelled(evaluation)::step);
        Arrays.setAll(sizes, at -> hasCancelled(values[at], sizes[at]) ? Math.abs(sizes[at]) : 0);
        return sizes;
    }

    private static boolean hasCancelled(double value, double size) {
        return Double.isFinite(size) && ErrorModel.isCancelled(value, Math.abs(size));
    }

    private Dense step(Step step, List<Dense> uncancelled) {
        Node node = step.node;
        if (node.isWhole || node.args.isEmpty()) {
            return step.result;
        }
        Dense carried = on(node, step, uncancelled, value -> value);
        if (adds(node)) {
            return ofSum(step, uncancelled, carried);
        }
        if (!(node.op instanceof Op.Apply apply)
                || apply.function().kind == Fn.Kind.ROUNDED_TWICE
                || apply.function() == Fn.MULTIPLY) {
            return carried;
        }
        // An exponential of a difference that is zero, as in a softmax, is 1 and nothing has cancelled in it.
        return apply.function().kind == Fn.Kind.EXPONENTIAL ? step.result : either(step, carried, step.result);
    }

    /** A sum has cancelled if those of its terms do that are not zero already. A bias that is added to zero is no zero. */
    private Dense ofSum(Step step, List<Dense> uncancelled, Dense carried) {
        List<Dense> rest = IntStream.range(0, uncancelled.size())
                .mapToObj(arg -> withoutCancelled(step.args.get(arg), uncancelled.get(arg)))
                .toList();
        Dense ofRest = on(step.node, step, rest, value -> value);
        Dense termsOfRest = terms(step, rest);
        Dense terms = terms(step, uncancelled);
        return Dense.generate(1, terms.size(), true, (row, at) -> {
            if (ofRest.at(at) == 0 || hasCancelled(ofRest.at(at), termsOfRest.at(at))) {
                return Math.max(terms.at(at), Math.abs(carried.at(at)));
            }
            double most = MOST_GROWTH * Math.abs(step.result.at(at));
            return Math.max(-most, Math.min(most, carried.at(at)));
        });
    }

    private static Dense withoutCancelled(Dense values, Dense sizes) {
        return Dense.generate(
                1, values.size(), true, (row, at) -> hasCancelled(values.at(at), sizes.at(at)) ? 0 : values.at(at));
    }

    private static boolean adds(Node node) {
        return Graph.terms(node) > 0
                || node.op instanceof Op.Scatter
                || node.op.equals(new Op.Apply(Fn.ADD))
                || node.op.equals(new Op.Apply(Fn.SUBTRACT));
    }

    private static Dense either(Step step, Dense whereCancelled, Dense elsewhere) {
        return Dense.generate(
                1,
                step.result.size(),
                true,
                (row, at) ->
                        (hasCancelled(step.result.at(at), whereCancelled.at(at)) ? whereCancelled : elsewhere).at(at));
    }

    /** The root of the sum of a step's squared terms. */
    private Dense terms(Step step, List<Dense> args) {
        Node node = step.node;
        Node adding = node.op instanceof Op.Apply ? node.args.get(0).plus(node.args.get(1)) : node;
        double divisor = node.op.equals(new Op.Sum(true)) ? Graph.terms(node) : 1;
        return on(adding, step, args, value -> value * value).map(true, sum -> Math.sqrt(sum / divisor));
    }

    /** Conditions and indices stay as they really are. */
    private Dense on(Node node, Step step, List<Dense> args, DoubleUnaryOperator change) {
        List<Dense> changed = IntStream.range(0, args.size())
                .mapToObj(arg -> step.follows(arg) ? args.get(arg).map(true, change) : step.args.get(arg))
                .toList();
        return Step.on(node, changed, evaluation.inputs, evaluation.products::reference);
    }
}
