package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.DoubleStream;

/** Where an exponential overflows even float64, the same formula with its exponents carried apart still has the right answer. */
final class BeyondRange {
    private static final Node ZERO = Node.of(0);

    /** The square of e to this power overflows. */
    private static final double LARGE_EXPONENT = 354;

    /** Within this share of each other, the two forms differ by roundings alone. */
    private static final double SAME = 1e-9;

    /** The factor times e to the power of the shift. */
    private record Shifted(Node factor, Node shift) {
        boolean isPlain() {
            return shift.equals(ZERO);
        }

        Node plain() {
            return isPlain() ? factor : factor.times(shift.exp());
        }

        Node relativeTo(Node common) {
            return factor.times(shift.minus(common).exp());
        }

        Node everyShift() {
            return Moves.expand(shift, factor.sizes);
        }
    }

    private BeyondRange() {}

    /** The formula in that form, at the elements where the kernel is finite and the overflow has spoilt the reference. */
    static Optional<Node> settled(Comparison given, Node root) {
        if (!overflows(root, given.evaluation)) {
            return Optional.empty();
        }
        Node shifted = Graph.of(Graph.evaluate(List.of(root), Map.of(), BeyondRange::step), root)
                .plain();
        Dense exact = given.evaluation.exact(shifted);
        double[] isFound = new double[root.count()];
        given.doubtful.stream()
                .filter(at -> Double.isFinite(given.value(at)) && Double.isFinite(exact.at(at)))
                .filter(at -> given.scales.unknown.get(at)
                        || !(Math.abs(given.scales.values[at] - exact.at(at)) <= SAME * Math.abs(exact.at(at))))
                .forEach(at -> isFound[at] = 1);
        return DoubleStream.of(isFound).anyMatch(found -> found == 1)
                ? Optional.of(Node.constant(root.sizes, Dense.wrap(1, isFound.length, isFound), true)
                        .choose(shifted, root))
                : Optional.empty();
    }

    /** Whether an exponential is so large that it, or its error, leaves float64's range in a later step. */
    private static boolean overflows(Node root, Evaluation evaluation) {
        List<Node> exponents = Graph.steps(List.of(root)).stream()
                .filter(node -> node.op.equals(new Op.Apply(Fn.EXP)))
                .map(node -> node.args.get(0))
                .map(exponent -> Moves.reshape(exponent.equalTo(exponent).choose(exponent, ZERO), -1)
                        .max())
                .toList();
        return Step.evaluate(exponents, Map.of(), evaluation.inputs, evaluation.products::reference).values().stream()
                .anyMatch(largest -> largest.at(0) > LARGE_EXPONENT);
    }

    private static Shifted step(Node node, List<Shifted> args) {
        if (node.op.equals(new Op.Apply(Fn.EXP))) {
            Node x = args.get(0).plain();
            return new Shifted(x.min(ZERO).exp(), x.max(ZERO));
        } else if (node.op instanceof Op.Mistake) {
            return args.get(0);
        } else if (args.stream().allMatch(Shifted::isPlain)) {
            return plainly(node, args);
        }
        Shifted first = args.get(0);
        if (node.op instanceof Op.Apply apply) {
            return function(node, apply.function(), first, args.get(args.size() - 1));
        } else if (node.op instanceof Op.Sum) {
            Node largest = first.everyShift().max();
            return new Shifted(on(node, first.relativeTo(largest)), largest);
        } else if (node.op instanceof Op.View || node.op instanceof Op.Reshape) {
            return new Shifted(on(node, first.factor), on(node, first.everyShift()));
        }
        return node.op.keepsValues() ? new Shifted(on(node, first.factor), first.shift) : plainly(node, args);
    }

    private static Shifted function(Node node, Fn function, Shifted a, Shifted b) {
        Node common = a.shift.max(b.shift);
        return switch (function) {
            case ADD, SUBTRACT, MAX, MIN -> new Shifted(on(node, a.relativeTo(common), b.relativeTo(common)), common);
            case MULTIPLY -> new Shifted(on(node, a.factor, b.factor), a.shift.plus(b.shift));
            case DIVIDE -> new Shifted(on(node, a.factor, b.factor), a.shift.minus(b.shift));
            case NEGATE, ABS -> new Shifted(on(node, a.factor), a.shift);
            case SQRT -> new Shifted(on(node, a.factor), a.shift.times(0.5));
            case LOG -> new Shifted(a.factor.log().plus(a.shift), ZERO);
            case LOG1P ->
                new Shifted(
                        a.relativeTo(common.max(ZERO))
                                .plus(common.max(ZERO).negate().exp())
                                .log()
                                .plus(common.max(ZERO)),
                        ZERO);
            default -> plainly(node, node.args.size() == 1 ? List.of(a) : List.of(a, b));
        };
    }

    private static Shifted plainly(Node node, List<Shifted> args) {
        List<Node> plain = args.stream().map(Shifted::plain).toList();
        return new Shifted(plain.equals(node.args) ? node : node.on(plain, node.sizes), ZERO);
    }

    private static Node on(Node step, Node... args) {
        return step.on(List.of(args), step.sizes);
    }
}
