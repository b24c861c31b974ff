package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** ONNX Runtime's operators from codes to codes. Each is one of the standard's, between a dequantising and a quantising step. */
final class RequantisingOperators {
    static final Map<String, Operator> ALL = new Operator.Table()
            .one("QuantizeLinear", QuantisedOperators::quantise)
            .one("DequantizeLinear", QuantisedOperators::dequantise)
            .one("QLinearAdd", RequantisingOperators::sum)
            .one("QLinearMul", call -> codes(call, real(call, 0).times(real(call, 3)), 6, call.type(0)))
            .one("QLinearSigmoid", call -> ofOne(call, "Sigmoid"))
            .one("QLinearLeakyRelu", call -> ofOne(call, "LeakyRelu"))
            .one("QLinearAveragePool", call -> ofOne(call, "AveragePool"))
            .one("QLinearGlobalAveragePool", call -> ofOne(call, "GlobalAveragePool"))
            .one(
                    "QLinearSoftmax",
                    call -> codes(
                            call,
                            Reductions.alongRows(call, call.integer("opset"), real(call, 0), Functions::softmax),
                            3,
                            call.type(0)))
            .one("QLinearWhere", call -> codes(call, call.x().choose(real(call, 1), real(call, 4)), 7, call.type(1)))
            .one("QLinearConcat", RequantisingOperators::joined)
            .one("NhwcMaxPool", call -> Windows.withChannels(true, call.x(), x -> call.standard("MaxPool", List.of(x))))
            .build();

    private RequantisingOperators() {}

    /** An input's scale and its zero point come right after it. */
    private static Node real(OperatorCall call, int input) {
        return QuantisedProducts.centred(call, input, input + 2).times(call.input(input + 1));
    }

    private static Node codes(OperatorCall call, Node real, int scale, ElementType type) {
        return rounded(call, real.div(call.input(scale)).plus(QuantisedOperators.zeroPoint(call, scale + 1)), type);
    }

    /** These kernels add the zero point before they round, which errs more than adding it afterwards. */
    private static Node rounded(OperatorCall call, Node shifted, ElementType type) {
        return QuantisedOperators.codes(call, shifted, Node.of(0), type);
    }

    private static Node ofOne(OperatorCall call, String operator) {
        Node result = Windows.withChannels(
                call.flag("channels_last"), real(call, 0), x -> call.standard(operator, List.of(x)));
        return codes(call, result, 3, call.type(0));
    }

    /** With the zero points folded into one offset, which rounds more than taking them off first, and is what kernels do. */
    private static Node sum(OperatorCall call) {
        Node ofFirst = call.input(1).div(call.input(6));
        Node ofSecond = call.input(4).div(call.input(6));
        Node offset = QuantisedOperators.zeroPoint(call, 7)
                .minus(ofFirst.times(QuantisedOperators.zeroPoint(call, 2))
                        .plus(ofSecond.times(QuantisedOperators.zeroPoint(call, 5))));
        return rounded(
                call, call.x().times(ofFirst).plus(call.input(3).times(ofSecond).plus(offset)), call.type(0));
    }

    private static Node joined(OperatorCall call) {
        List<Node> parts = IntStream.iterate(2, call::has, input -> input + 3)
                .mapToObj(input -> real(call, input))
                .toList();
        return codes(call, Moves.join(call.integer("axis"), parts), 0, call.type(2));
    }
}
