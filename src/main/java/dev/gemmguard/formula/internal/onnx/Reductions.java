package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Sums, maxima, ranks and softmax along any axes. */
final class Reductions {
    static final Map<String, Operator> ALL = table();

    private Reductions() {}

    private static Map<String, Operator> table() {
        Operator.Table table = new Operator.Table();
        Map.<String, UnaryOperator<Node>>of(
                        "Sum",
                        Node::sum,
                        "Max",
                        Node::max,
                        "Min",
                        Node::min,
                        "Prod",
                        Functions::product,
                        "L1",
                        x -> x.abs().sum(),
                        "L2",
                        x -> x.square().sum().sqrt(),
                        "SumSquare",
                        x -> x.square().sum(),
                        "LogSum",
                        x -> x.sum().log(),
                        "LogSumExp",
                        Functions::logSumExp)
                .forEach((name, alongLast) -> table.one("Reduce" + name, call -> reduce(call, alongLast)));
        return table.one(
                        "ReduceMean", call -> reduce(call, call.type(0).isWhole() ? Reductions::wholeMean : Node::mean))
                .one("ReduceVariance", call -> reduce(call, Functions::variance))
                .one("GlobalAveragePool", call -> Moves.over(call.x(), from(2, call.x()), Node::mean))
                .one("GlobalMaxPool", call -> Moves.over(call.x(), from(2, call.x()), Node::max))
                .one("ArgMax", call -> placeOfLargest(call, call.x()))
                .one("ArgMin", call -> placeOfLargest(call, call.x().negate()))
                .one("Softmax", call -> alongRows(call, Functions::softmax))
                .one("LogSoftmax", call -> alongRows(call, Functions::logSoftmax))
                .one(
                        "Hardmax",
                        call -> alongRows(
                                call, x -> Moves.slice(x.ranks(false), -1, 0, 1).equalTo(Node.range(x.length()))))
                .one("CumSum", Reductions::runningSum)
                .several("TopK", Reductions::top)
                .build();
    }

    private static Node wholeMean(Node x) {
        return Integers.exactly(x.sum(), Fn.DIVIDE, Node.of(x.length())).truncated();
    }

    /** The axes from one on. */
    static List<Integer> from(int axis, Node x) {
        return Moves.upTo(x.rank()).subList(axis < 0 ? x.axis(axis) : axis, x.rank());
    }

    private static Node reduce(OperatorCall call, UnaryOperator<Node> alongLast) {
        List<Integer> axes = call.integers("axes", 1)
                .filter(given -> !given.isEmpty())
                .orElse(call.flag("noop_with_empty_axes") ? List.of() : from(0, call.x()));
        return dropping(call, axes, Moves.over(call.x(), axes, alongLast));
    }

    private static Node dropping(OperatorCall call, List<Integer> axes, Node reduced) {
        return call.integer("keepdims", 1) != 0 ? reduced : Moves.squeeze(reduced, axes);
    }

    private static Node placeOfLargest(OperatorCall call, Node x) {
        List<Integer> axes = List.of(call.integer("axis", 0));
        boolean isLast = call.flag("select_last_index");
        return call.as(ElementType.I64, dropping(call, axes, Moves.over(x, axes, rows -> {
            Node place = Moves.slice((isLast ? Moves.reverse(rows, -1) : rows).ranks(false), -1, 0, 1);
            return isLast ? Node.of(rows.length() - 1).minus(place) : place;
        })));
    }

    /** Before opset 13, a row runs over all the axes from the given one on. */
    private static Node alongRows(OperatorCall call, UnaryOperator<Node> function) {
        return alongRows(call, call.opset(), call.x(), function);
    }

    static Node alongRows(OperatorCall call, int opset, Node x, UnaryOperator<Node> function) {
        return Moves.over(
                x, opset < 13 ? from(call.integer("axis", 1), x) : List.of(call.integer("axis", -1)), function);
    }

    private static Node runningSum(OperatorCall call) {
        UnaryOperator<Node> turn = rows -> call.flag("reverse") ? Moves.reverse(rows, -1) : rows;
        int shift = call.integer("exclusive", 0);
        return Moves.over(
                call.x(),
                call.integers(call.input(1)),
                rows -> turn.apply(Moves.pad(turn.apply(rows), -1, shift, -shift, Node.of(0))
                        .then(new Op.RunningSum())));
    }

    private static List<Node> top(OperatorCall call) {
        int axis = call.integer("axis", -1);
        Node rows = Moves.swap(call.x(), axis, -1);
        Function<Boolean, Node> places = isSettled -> Moves.slice(
                (call.integer("largest", 1) != 0 ? rows : rows.negate()).ranks(isSettled),
                -1,
                0,
                call.integers(call.input(1)).get(0));
        if (call.integer("sorted", 1) == 0) {
            // The values are read at the very places that are returned, so that both must come in one order.
            Node chosen = Moves.swap(places.apply(false).then(new Op.AnyOrder()), axis, -1);
            Node values = Moves.pick(rows, Moves.flatAlong(rows, -1, Moves.swap(chosen, axis, -1)));
            return List.of(Moves.swap(values.then(new Op.AnyOrder()), axis, -1), call.as(ElementType.I64, chosen));
        }
        return List.of(
                Moves.swap(Moves.pick(rows, Moves.flatAlong(rows, -1, places.apply(true))), axis, -1),
                call.as(ElementType.I64, Moves.swap(places.apply(false), axis, -1)));
    }
}
