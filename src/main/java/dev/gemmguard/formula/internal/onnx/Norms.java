package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;

/** Normalisations and losses. */
final class Norms {
    static final Map<String, Operator> ALL = new Operator.Table()
            .several("LayerNormalization", Norms::layer)
            .one("RMSNormalization", Norms::rootMeanSquare)
            // ONNX Runtime's older name for it, which it writes in the standard's domain.
            .one("SimplifiedLayerNormalization", Norms::rootMeanSquare)
            .several("BatchNormalization", Norms::batch)
            .one(
                    "InstanceNormalization",
                    call -> inGroups(call, call.x(), call.x().size(1)))
            .one(
                    "GroupNormalization",
                    call -> stashed(call, call.x(), x -> inGroups(call, x, call.integer("num_groups", 1))))
            .one(
                    "MeanVarianceNormalization",
                    call -> Moves.over(
                            call.x(),
                            call.integers("axes").orElse(List.of(0, 2, 3)),
                            rows -> rows.minus(rows.mean())
                                    .div(rows.square()
                                            .mean()
                                            .minus(rows.mean().square())
                                            .sqrt()
                                            .plus(1e-9))))
            .one(
                    "LpNormalization",
                    call -> Moves.over(call.x(), List.of(call.integer("axis", -1)), rows -> {
                        Node length = length(rows, call.number("p", 2));
                        return length.not().choose(Node.of(0), rows.div(length));
                    }))
            .one("LRN", Norms::acrossChannels)
            .one("NegativeLogLikelihoodLoss", call -> loss(call, call.x()))
            .several("SoftmaxCrossEntropyLoss", call -> {
                Node logarithms = Moves.over(call.x(), List.of(1), Functions::logSoftmax);
                return List.of(loss(call, logarithms), logarithms);
            })
            .build();

    private Norms() {}

    /** The standard does not say how a sum of 16 bits accumulates, and its error depends on that. */
    private static Node stashed(OperatorCall call, Node x, UnaryOperator<Node> norm) {
        call.require(
                call.type("stash_type").map(type -> type.bytes() >= Float.BYTES).orElse(true),
                "a stash_type of 16 bits");
        // It is float32 unless the node says otherwise. Groups have had one since opset 21.
        return call.isWideOnnx()
                        && (call.opset() >= 21 || !call.instruction.operator().equals("GroupNormalization"))
                ? call.computedIn(call.type("stash_type").orElse(ElementType.F32), x, norm)
                : norm.apply(x);
    }

    private static double epsilon(OperatorCall call) {
        return call.number("epsilon", 1e-5);
    }

    private static List<Integer> lastAxes(OperatorCall call) {
        return Reductions.from(call.integer("axis", -1), call.x());
    }

    static Node length(Node rows, double power) {
        return power == 1
                ? rows.abs().sum()
                : power == 2
                        ? rows.square().sum().sqrt()
                        : rows.abs().pow(Node.of(power)).sum().pow(Node.of(1 / power));
    }

    /** A vector, ready to broadcast along a tensor's second axis. */
    static Node perChannel(Node vector, Node x) {
        return Moves.reshape(vector, Moves.with(Collections.nCopies(x.rank() - 1, 1), 0, -1));
    }

    private static Node inverseDeviation(OperatorCall call, Node variance) {
        return Node.of(1).div(variance.plus(epsilon(call)).sqrt());
    }

    private static Node rootMeanSquare(OperatorCall call) {
        return Moves.over(
                        call.x(), lastAxes(call), rows -> stashed(call, rows, x -> Functions.rmsNorm(x, epsilon(call))))
                .times(call.input(1));
    }

    private static List<Node> layer(OperatorCall call) {
        Node normalised = Moves.over(
                call.x(), lastAxes(call), rows -> stashed(call, rows, x -> Functions.layerNorm(x, epsilon(call))));
        Node scaled = call.optional(1).map(normalised::times).orElse(normalised);
        ElementType statistics = call.type("stash_type").orElse(ElementType.F32);
        return List.of(
                call.optional(2).map(scaled::plus).orElse(scaled),
                call.as(statistics, Moves.over(call.x(), lastAxes(call), rows -> stashed(call, rows, Node::mean))),
                call.as(
                        statistics,
                        Moves.over(
                                call.x(),
                                lastAxes(call),
                                rows -> stashed(call, rows, x -> inverseDeviation(call, Functions.variance(x))))));
    }

    /** As one factor and one offset, which rounds more than taking the mean off first, and is what libraries do. */
    private static Node folded(OperatorCall call, Node x, Node mean, Node variance, Node weight, Node bias) {
        Node factor = weight.times(inverseDeviation(call, variance));
        return x.times(factor).plus(bias.minus(mean.times(factor)));
    }

    private static List<Node> batch(OperatorCall call) {
        Node x = call.x();
        List<Node> given = call.inputs().stream()
                .skip(1)
                .map(vector -> perChannel(vector, x))
                .toList();
        if (!call.flag("training_mode")) {
            return List.of(folded(call, x, given.get(2), given.get(3), given.get(0), given.get(1)));
        }
        List<Integer> others =
                Moves.upTo(x.rank()).stream().filter(axis -> axis != 1).toList();
        List<Node> own = List.of(Moves.over(x, others, Node::mean), Moves.over(x, others, Functions::variance));
        double momentum = call.number("momentum", 0.9);
        IntFunction<Node> running = at -> call.input(3 + at)
                .times(momentum)
                .plus(Moves.reshape(own.get(at), -1).times(1 - momentum));
        return List.of(
                folded(call, x, own.get(0), own.get(1), given.get(0), given.get(1)),
                running.apply(0),
                running.apply(1));
    }

    /** Before opset 21, a group has one weight and one bias. */
    private static Node inGroups(OperatorCall call, Node x, int groups) {
        Node rows = Moves.reshape(x, x.size(0), groups, 1, -1);
        return Moves.reshape(
                folded(
                        call,
                        Moves.reshape(x, x.size(0), groups, x.size(1) / groups, -1),
                        rows.mean(),
                        Functions.variance(rows),
                        Moves.reshape(call.input(1), groups, -1, 1),
                        Moves.reshape(call.input(2), groups, -1, 1)),
                x.sizes);
    }

    private static Node acrossChannels(OperatorCall call) {
        int size = call.integer("size", 1);
        Node squares = Moves.windows(
                Moves.pad(call.x().square(), 1, (size - 1) / 2, size / 2, Node.of(0)),
                1,
                call.x().size(1),
                1,
                size,
                1);
        return call.x()
                .div(Moves.squeeze(squares.mean(), -1)
                        .times(call.number("alpha", 1e-4))
                        .plus(call.number("bias", 1))
                        .pow(Node.of(call.number("beta", 0.75))));
    }

    private static Node loss(OperatorCall call, Node logarithms) {
        Node isIgnored = call.input(1).equalTo(Node.of(call.number("ignore_index", Double.NaN)));
        Node targets = isIgnored.choose(Node.of(0), call.input(1));
        Node weights = isIgnored.choose(
                Node.of(0),
                call.optional(2).map(each -> Moves.take(each, 0, targets)).orElse(Node.of(1)));
        Node chosen =
                Moves.squeeze(Moves.pick(logarithms, Moves.flatAlong(logarithms, 1, Moves.unsqueeze(targets, 1))), 1);
        Node losses = isIgnored.choose(Node.of(0), chosen.negate().times(weights));
        UnaryOperator<Node> total = all -> Moves.reshape(Moves.reshape(all, -1).sum(), List.of());
        return switch (call.text("reduction", "mean")) {
            case "none" -> losses;
            case "sum" -> total.apply(losses);
            default -> total.apply(losses).div(total.apply(weights));
        };
    }
}
