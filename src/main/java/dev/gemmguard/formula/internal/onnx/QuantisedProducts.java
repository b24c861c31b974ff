package dev.gemmguard.formula.internal.onnx;

import static dev.gemmguard.formula.internal.onnx.QuantisedOperators.perRow;
import static dev.gemmguard.formula.internal.onnx.QuantisedOperators.zeroPoint;

import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Exact sums of products of codes, which are then scaled to real numbers or to other codes. */
final class QuantisedProducts {
    static final Map<String, Operator> STANDARD = new Operator.Table()
            .one("QLinearMatMul", QuantisedProducts::matrices)
            .one("QLinearConv", QuantisedProducts::convolution)
            .build();

    static final Map<String, Operator> OF_RUNTIME = new Operator.Table()
            .one("QLinearConv", QuantisedProducts::convolution)
            .one("QGemm", QuantisedProducts::gemm)
            .one(
                    "MatMulIntegerToFloat",
                    call -> asReal(
                            call,
                            centred(call, 0, 4).matmul(centred(call, 1, 5)),
                            call.input(2).times(call.input(3)),
                            6))
            .one("DynamicQuantizeMatMul", call -> {
                List<Node> a = QuantisedOperators.dynamic(call);
                return asReal(
                        call,
                        a.get(0).minus(a.get(2)).matmul(centred(call, 1, 3)),
                        a.get(1).times(call.input(2)),
                        4);
            })
            .build();

    private QuantisedProducts() {}

    /** An input's codes, less the zero point that another input may give. */
    static Node centred(OperatorCall call, int codes, int zero) {
        return call.input(codes).minus(zeroPoint(call, zero));
    }

    private static Node asReal(OperatorCall call, Node sums, Node scale, int bias) {
        return call.as(call.type(2), FusedOperators.biased(call, sums.real().times(scale), bias));
    }

    /** The result's scale is at the given input, and its zero point at the next. The scales combine in their own type. */
    private static Node asCodes(OperatorCall call, Node sums, Node ofLeft, Node ofRight, int input) {
        Node factor = call.computedIn(call.type(1), ofLeft.times(ofRight), both -> both.div(call.input(input)));
        return QuantisedOperators.codes(call, sums.real().times(factor), call.input(input + 1), call.type(input + 1));
    }

    private static Node matrices(OperatorCall call) {
        Node sums = call.x().minus(perRow(call.input(2))).matmul(centred(call, 3, 5));
        return asCodes(call, sums, perRow(call.input(1)), call.input(4), 6);
    }

    private static Node convolution(OperatorCall call) {
        Node weight = call.input(3);
        Node centredWeight = weight.minus(Norms.perChannel(call.input(5), Moves.unsqueeze(weight, 0)));
        Node codes = Windows.withChannels(call.flag("channels_last"), centred(call, 0, 2), x -> {
            Node sums = call.standard(
                    "Conv",
                    Stream.concat(Stream.of(x, centredWeight), call.optional(8).stream())
                            .toList());
            return asCodes(call, sums, call.input(1), Norms.perChannel(call.input(4), sums), 6);
        });
        return call.as(call.type(7), codes);
    }

    /** Without a scale for the result, that is real. */
    private static Node gemm(OperatorCall call) {
        Node a = call.flag("transA") ? Moves.transpose(call.x()) : call.x();
        Node b = call.flag("transB") ? Moves.transpose(call.input(3)) : call.input(3);
        Node sums = FusedOperators.biased(call, a.minus(call.input(2)).matmul(b.minus(call.input(5))), 6);
        Node ofLeft = Transformers.scaled(call.input(1), call.number("alpha", 1));
        return call.has(7)
                ? asCodes(call, sums, ofLeft, call.input(4), 7)
                : call.as(ElementType.F32, sums.real().times(ofLeft.times(call.input(4))));
    }
}
