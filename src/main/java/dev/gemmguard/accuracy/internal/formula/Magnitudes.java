package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/** Carries a size for each element through a formula, with every term taken at its magnitude, so that nothing cancels. */
final class Magnitudes {
    private record Sized(Dense values, Dense radii) {}

    private Magnitudes() {}

    /** For each element that is zero because its terms cancel, as some gradients are, the size of those terms. Zero for the others. */
    static double[] ofCancelled(Evaluation evaluation, Node root) {
        return walk(evaluation, root, (step, radii) -> {
            boolean adds = Graph.terms(step.node) > 0
                    || step.node.op instanceof Op.Scatter
                    || step.node.op.equals(new Op.Apply(Fn.ADD))
                    || step.node.op.equals(new Op.Apply(Fn.SUBTRACT));
            Dense terms = adds
                    ? terms(step, radii, evaluation)
                    : step.node.op instanceof Op.Apply apply
                            ? throughZero(step, apply.function(), radii)
                            : carried(step, radii, evaluation);
            return Dense.generate(1, terms.size(), true, (row, at) -> {
                double size = terms.at(at);
                return Double.isFinite(size) && ErrorModel.isCancelled(step.result.at(at), size) ? size : 0;
            });
        });
    }

    /** For each element, the largest error that the formula's declared approximations can give it together. */
    static double[] ofApproximations(Evaluation evaluation, Node root) {
        return walk(evaluation, root, (step, radii) -> {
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

    private static double[] walk(Evaluation evaluation, Node root, BiFunction<Step, List<Dense>, Dense> rule) {
        BiFunction<Collection<Node>, Map<Node, Sized>, Map<Node, Sized>> run =
                (roots, known) -> Graph.evaluate(roots, known, (node, args) -> {
                    List<Dense> values = args.stream().map(Sized::values).toList();
                    Step step = new Step(node, values, evaluation.inputs, evaluation.products::reference);
                    return new Sized(
                            step.result,
                            rule.apply(step, args.stream().map(Sized::radii).toList()));
                });
        Schedule schedule = new Schedule(List.of(root), Evaluation.TILE);
        Map<Node, Sized> shared = run.apply(schedule.shared, Map.of());
        double[] all = new double[root.count()];
        schedule.tiles.all().parallelStream().forEach(tile -> {
            Dense radii = Graph.of(run.apply(List.of(tile.node()), shared), tile.node())
                    .radii();
            System.arraycopy(radii.asDoubles(), 0, all, tile.start(), radii.size());
        });
        return all;
    }

    /** The root of the sum of a step's squared terms. A cancelled argument counts with the size of its own terms. */
    private static Dense terms(Step step, List<Dense> radii, Evaluation evaluation) {
        List<Dense> squares = IntStream.range(0, radii.size())
                .mapToObj(arg -> step.follows(arg)
                        ? widened(step.args.get(arg), radii.get(arg)).map(true, size -> size * size)
                        : step.args.get(arg))
                .toList();
        Node adding = step.node.op instanceof Op.Apply ? step.node.args.get(0).plus(step.node.args.get(1)) : step.node;
        double divisor = step.node.op.equals(new Op.Sum(true)) ? Graph.terms(step.node) : 1;
        return on(adding, squares, evaluation).map(true, sum -> Math.sqrt(sum / divisor));
    }

    /** A function of a cancelled value has cancelled too, if it is zero where that value is. */
    private static Dense throughZero(Step step, Fn function, List<Dense> radii) {
        int last = radii.size() - 1;
        double[] a = step.spread(0);
        double[] b = step.spread(last);
        double[] ofA = step.spread(0, radii.get(0));
        double[] ofB = step.spread(last, radii.get(last));
        return Dense.generate(1, a.length, true, (row, at) -> {
            boolean isZero = (ofA[at] > 0 || ofB[at] > 0)
                    && function.kind != Fn.Kind.JUMPS
                    && function.apply(ofA[at] > 0 ? 0 : a[at], ofB[at] > 0 ? 0 : b[at]) == 0;
            if (!isZero) {
                return 0;
            }
            boolean scales = function == Fn.MULTIPLY || function == Fn.DIVIDE || function == Fn.SQRT;
            return scales
                    ? function.apply(Math.abs(a[at]) + ofA[at], Math.abs(b[at]) + ofB[at])
                    : Math.max(ofA[at], ofB[at]);
        });
    }

    /** How far a step's result can move when each argument moves by up to its radius. */
    private static Dense carried(Step step, List<Dense> radii, Evaluation evaluation) {
        Node node = step.node;
        if (radii.stream().allMatch(Magnitudes::isZero)) {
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
