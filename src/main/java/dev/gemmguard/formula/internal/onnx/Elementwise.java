package dev.gemmguard.formula.internal.onnx;

import static dev.gemmguard.formula.internal.onnx.Integers.exactly;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/** Arithmetic, comparisons and activations. */
final class Elementwise {
    private static final Node ZERO = Node.of(0);
    private static final Node ONE = Node.of(1);

    static final Map<String, Operator> ALL = table();

    private Elementwise() {}

    private static Map<String, Operator> table() {
        Operator.Table table = new Operator.Table();
        table.unary("Sqrt", Node::sqrt);
        Stream.of(
                        "Abs",
                        "Exp",
                        "Expm1",
                        "Log",
                        "Log1p",
                        "Sin",
                        "Cos",
                        "Tan",
                        "Asin",
                        "Acos",
                        "Atan",
                        "Sinh",
                        "Cosh",
                        "Tanh",
                        "Asinh",
                        "Acosh",
                        "Atanh",
                        "Erfc",
                        "Softplus",
                        "Sigmoid",
                        "Floor",
                        "Round",
                        "Sign")
                .forEach(name -> table.unary(name, x -> x.apply(Fn.valueOf(name.toUpperCase(Locale.ROOT)))));
        Map.<String, BinaryOperator<Node>>of(
                        "Less",
                        Node::less,
                        "Greater",
                        (a, b) -> b.less(a),
                        "LessOrEqual",
                        Node::atMost,
                        "GreaterOrEqual",
                        (a, b) -> b.atMost(a),
                        "Equal",
                        Node::equalTo,
                        "And",
                        Node::min,
                        "Or",
                        Node::max,
                        "Xor",
                        (a, b) -> a.equalTo(b).not())
                .forEach((name, test) ->
                        table.one(name, call -> call.as(ElementType.BOOL, test.apply(call.x(), call.input(1)))));
        return table.unary("Neg", Node::negate)
                .unary("Not", Node::not)
                .unary("Reciprocal", ONE::div)
                .unary("Ceil", x -> x.negate().apply(Fn.FLOOR).negate())
                .unary("Erf", Functions::erf)
                .binary("Add", Node::plus)
                .binary("Sum", Node::plus)
                .binary("Sub", Node::minus)
                .one("Mul", Integers::product)
                .binary("Max", Node::max)
                .binary("Min", Node::min)
                .one(
                        "Mean",
                        call -> call.inputs().stream()
                                .skip(1)
                                .reduce(call.x(), Node::plus)
                                .div(call.inputs().size()))
                .one(
                        "Div",
                        call -> call.type(0).isWhole()
                                ? exactly(call.x(), Fn.DIVIDE, call.input(1)).truncated()
                                : call.x().div(call.input(1)))
                .one(
                        "Pow",
                        call -> call.type(0).isWhole()
                                ? exactly(call.x(), Fn.POW, call.input(1)).truncated()
                                : call.x().pow(call.input(1)))
                .one("Mod", Elementwise::remainder)
                .one("IsNaN", call -> call.as(ElementType.BOOL, call.x().apply(Fn.IS_NAN)))
                .one(
                        "IsInf",
                        call -> call.as(
                                ElementType.BOOL,
                                isInfinite(call, "detect_positive", 1).max(isInfinite(call, "detect_negative", -1))))
                .one("Cast", call -> cast(call, call.type("to").orElseThrow(IllegalArgumentException::new)))
                .one("CastLike", call -> cast(call, call.type(1)))
                .one("Clip", call -> {
                    Node raised = call.optional(1).map(call.x()::max).orElse(call.x());
                    return call.optional(2).map(raised::min).orElse(raised);
                })
                .unary("Relu", ZERO::max)
                .one("LeakyRelu", call -> leaky(call.x(), Node.of(call.number("alpha", 0.01))))
                .binary("PRelu", Elementwise::leaky)
                .one("Elu", call -> elu(call.x(), call.number("alpha", 1), 1))
                .one("Celu", call -> elu(call.x(), call.number("alpha", 1), call.number("alpha", 1)))
                .one(
                        "Selu",
                        call -> elu(call.x(), call.number("alpha", 1.6732632423543772), 1)
                                .times(call.number("gamma", 1.0507009873554805)))
                .unary("Softsign", x -> x.div(x.abs().plus(1)))
                .unary("Mish", x -> x.times(x.apply(Fn.SOFTPLUS).apply(Fn.TANH)))
                .one("HardSigmoid", call -> hardSigmoid(call.x(), call.number("alpha", 0.2), call.number("beta", 0.5)))
                .one("HardSwish", call -> withFloatConstants(call, call.x().times(hardSigmoid(call.x(), 1.0 / 6, 0.5))))
                .one(
                        "Swish",
                        call -> call.x()
                                .times(call.x().times(call.number("alpha", 1)).apply(Fn.SIGMOID)))
                .one(
                        "Gelu",
                        call -> call.text("approximate", "none").equals("tanh")
                                ? withFloatConstants(call, Functions.geluTanh(call.x()))
                                : Functions.gelu(call.x()))
                .one(
                        "ThresholdedRelu",
                        call -> Node.of(call.number("alpha", 1)).less(call.x()).choose(call.x(), ZERO))
                .one(
                        "Shrink",
                        call -> Node.of(call.number("lambd", 0.5))
                                .less(call.x().abs())
                                .choose(call.x().minus(call.x().apply(Fn.SIGN).times(call.number("bias", 0))), ZERO))
                .build();
    }

    /** The remainder of integers or of given numbers is exact. Of computed ones it may jump, so it is written with their quotient. */
    private static Node remainder(OperatorCall call) {
        Node x = call.x();
        Node divisor = call.input(1);
        boolean isExact = (x.isWhole && divisor.isWhole)
                || Graph.steps(List.of(x, divisor)).stream()
                        .allMatch(node ->
                                node.args.isEmpty() || (node.op.onlyMoves() && !(node.op instanceof Op.MayRound)));
        boolean truncates = call.flag("fmod");
        if (isExact) {
            Node rest = x.apply(Fn.REMAINDER, divisor);
            return truncates ? rest : withSignOf(divisor, rest);
        }
        Node quotient = exactly(x, Fn.DIVIDE, divisor);
        return divisor.abs()
                .equalTo(Node.of(Double.POSITIVE_INFINITY))
                .choose(
                        truncates ? x : withSignOf(divisor, x),
                        x.minus(divisor.times(truncates ? quotient.truncated() : quotient.apply(Fn.FLOOR))));
    }

    private static Node withSignOf(Node divisor, Node rest) {
        return rest.apply(Fn.SIGN).times(divisor.apply(Fn.SIGN)).less(ZERO).choose(rest.plus(divisor), rest);
    }

    /** The standard spells some functions out with constants of float32, which engines keep in float64. */
    private static Node withFloatConstants(OperatorCall call, Node result) {
        if (!call.isWideOnnx()) {
            return result;
        }
        return Graph.rewrite(
                        List.of(result),
                        call.binding::isValue,
                        (original, node) -> node.op instanceof Op.Constant
                                        && node.number()
                                                .filter(value -> value != value.floatValue())
                                                .isPresent()
                                ? node.mayRound(FloatFormat.FP32)
                                : node)
                .get(0);
    }

    private static Node isInfinite(OperatorCall call, String detect, int sign) {
        return call.x().equalTo(Node.of(call.integer(detect, 1) == 0 ? Double.NaN : sign * Double.POSITIVE_INFINITY));
    }

    private static Node cast(OperatorCall call, ElementType to) {
        call.require(FourBitValues.typeOfCodes(call).isEmpty(), "a cast to 4 bits");
        Node x = call.x();
        if (to.bytes() == 1 && !to.isWhole()) {
            FloatFormat format = to.format().orElseThrow();
            x = call.integer("saturate", 1) != 0
                    ? x.max(Node.of(-format.max())).min(Node.of(format.max()))
                    : x.rounded(format);
        }
        return call.as(to, to == ElementType.BOOL ? x.not().not() : to.isWhole() && !x.isWhole ? x.truncated() : x);
    }

    private static Node leaky(Node x, Node slope) {
        return x.max(ZERO).plus(x.min(ZERO).times(slope));
    }

    private static Node elu(Node x, double alpha, double width) {
        return x.max(ZERO).plus(x.min(ZERO).div(width).exp().plus(-1).times(alpha));
    }

    private static Node hardSigmoid(Node x, double slope, double offset) {
        return x.times(slope).plus(offset).max(ZERO).min(ONE);
    }
}
