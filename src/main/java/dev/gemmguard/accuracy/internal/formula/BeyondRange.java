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
import java.util.stream.IntStream;

/** Where an exponential overflows even float64, the same formula with its exponents carried apart still has the right answer. */
final class BeyondRange {
    private static final Node ZERO = Node.of(0);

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

    /** The formula in that form at the elements where the kernel is finite, and the reference or its scale is not. */
    static Optional<Node> settled(Comparison given, Node root) {
        int[] lost = given.doubtful.stream()
                .filter(at -> Double.isFinite(given.value(at))
                        && (!Double.isFinite(given.scales.values[at]) || given.scales.unknown.get(at)))
                .toArray();
        if (lost.length == 0
                || Graph.steps(List.of(root)).stream().noneMatch(node -> node.op.equals(new Op.Apply(Fn.EXP)))) {
            return Optional.empty();
        }
        Node shifted = Graph.of(Graph.evaluate(List.of(root), Map.of(), BeyondRange::step), root)
                .plain();
        Dense exact = Graph.of(
                Step.evaluate(
                        List.of(shifted), Map.of(), given.evaluation.inputs, given.evaluation.products::reference),
                shifted);
        double[] isFound = new double[root.count()];
        IntStream.of(lost).filter(at -> Double.isFinite(exact.at(at))).forEach(at -> isFound[at] = 1);
        return IntStream.of(lost).anyMatch(at -> isFound[at] == 1)
                ? Optional.of(Node.constant(root.sizes, Dense.wrap(1, isFound.length, isFound), true)
                        .choose(shifted, root))
                : Optional.empty();
    }

    private static Shifted step(Node node, List<Shifted> args) {
        if (node.op.equals(new Op.Apply(Fn.EXP))) {
            Node x = args.get(0).plain();
            return new Shifted(x.min(ZERO).exp(), x.max(ZERO));
        } else if (node.op instanceof Op.Slip) {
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
