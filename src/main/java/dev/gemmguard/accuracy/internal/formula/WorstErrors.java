package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.stream.IntStream;

/** Carries the bounds of declared approximations through a formula, with every term at its magnitude, so that nothing cancels. */
final class WorstErrors {
    private WorstErrors() {}

    /** For each element, the largest error that the formula's declared approximations can give it together. */
    static double[] of(Evaluation evaluation, Node root) {
        return Companions.of(evaluation, root, (step, radii) -> {
            if (!(step.node.op instanceof Op.Within within)) {
                return carried(step, radii, evaluation);
            }
            Dense before = radii.get(0);
            return Dense.generate(
                    1,
                    before.size(),
                    true,
                    (row, at) -> before.at(at) + within.relative() * (Math.abs(step.result.at(at)) + before.at(at)));
        });
    }

    /** How far a step's result can move when each argument moves by up to its radius. */
    private static Dense carried(Step step, List<Dense> radii, Evaluation evaluation) {
        Node node = step.node;
        if (radii.stream().allMatch(WorstErrors::isZero)) {
            return Dense.wrap(1, node.count(), new float[node.count()]);
        } else if (node.op instanceof Op.Apply apply) {
            return ofFunction(step, apply.function(), radii);
        } else if (node.op instanceof Op.Rounded
                || IntStream.range(0, radii.size()).anyMatch(arg -> !step.follows(arg) && !isZero(radii.get(arg)))) {
            return step.result.map(true, unused -> Double.POSITIVE_INFINITY);
        } else if (node.op instanceof Op.Product) {
            Dense ofA = on(node, List.of(radii.get(0), widened(step.args.get(1), radii.get(1))), evaluation);
            return widened(ofA, on(node, List.of(step.args.get(0).map(true, Math::abs), radii.get(1)), evaluation));
        }
        return on(
                node,
                IntStream.range(0, radii.size())
                        .mapToObj(arg -> (step.follows(arg) ? radii : step.args).get(arg))
                        .toList(),
                evaluation);
    }

    private static Dense ofFunction(Step step, Fn function, List<Dense> radii) {
        int last = radii.size() - 1;
        double[] a = step.spread(0);
        double[] b = step.spread(last);
        double[] ofA = step.spread(0, radii.get(0));
        double[] ofB = step.spread(last, radii.get(last));
        return Dense.generate(1, a.length, true, (row, at) -> {
            double largest = 0;
            for (int corner = 0; corner < 4; corner++) {
                double moved = function.apply(
                        a[at] + (corner < 2 ? ofA[at] : -ofA[at]), b[at] + (corner % 2 == 0 ? ofB[at] : -ofB[at]));
                largest =
                        moved == step.result.at(at) ? largest : Math.max(largest, Math.abs(moved - step.result.at(at)));
            }
            return largest;
        });
    }

    private static boolean isZero(Dense radii) {
        return radii.find(radius -> radius != 0) < 0;
    }

    private static Dense widened(Dense values, Dense radii) {
        return Dense.generate(1, values.size(), true, (row, at) -> Math.abs(values.at(at)) + radii.at(at));
    }

    private static Dense on(Node node, List<Dense> args, Evaluation evaluation) {
        return Step.on(node, args, evaluation.inputs, evaluation.products::reference);
    }
}
