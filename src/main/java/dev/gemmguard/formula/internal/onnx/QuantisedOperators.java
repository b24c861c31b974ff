package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** Codes with scales and zero points, and exact products of them. */
final class QuantisedOperators {
    static final Map<String, Operator> ALL = new Operator.Table()
            .one("QuantizeLinear", QuantisedOperators::quantise)
            .one("DequantizeLinear", QuantisedOperators::dequantise)
            .several("DynamicQuantizeLinear", QuantisedOperators::dynamic)
            .one(
                    "MatMulInteger",
                    call -> call.as(
                            ElementType.I32,
                            call.x()
                                    .minus(perRow(zeroPoint(call, 2)))
                                    .matmul(call.input(1).minus(zeroPoint(call, 3)))))
            .one(
                    "ConvInteger",
                    call -> call.as(
                            ElementType.I32,
                            Windows.convolution(
                                    call,
                                    call.x().minus(zeroPoint(call, 2)),
                                    call.input(1)
                                            .minus(Norms.perChannel(
                                                    zeroPoint(call, 3), Moves.unsqueeze(call.input(1), 0))))))
            .build();

    private QuantisedOperators() {}

    static Node quantise(OperatorCall call) {
        ElementType precision = call.type("precision").orElse(call.type(1).isWhole() ? ElementType.F32 : call.type(1));
        Node scaled = call.computedIn(precision, call.x(), x -> x.div(along(call, call.input(1))));
        Node zero = along(call, zeroPoint(call, 2));
        return FourBitValues.typeOfCodes(call)
                .map(narrow -> call.as(narrow.heldIn, clamped(rounded(scaled).plus(zero), narrow.least, narrow.most())))
                .orElseGet(() -> codes(
                        call,
                        scaled,
                        zero,
                        call.has(2) ? call.type(2) : call.type("output_dtype").orElse(ElementType.U8)));
    }

    static Node dequantise(OperatorCall call) {
        return call.as(
                call.type("output_dtype").orElse(call.type(1)),
                call.x().minus(along(call, zeroPoint(call, 2))).times(along(call, call.input(1))));
    }

    static Node zeroPoint(OperatorCall call, int input) {
        return call.optional(input).orElse(Node.of(0));
    }

    static Node perRow(Node zeros) {
        return zeros.rank() == 1 ? Moves.unsqueeze(zeros, -1) : zeros;
    }

    /** One for the tensor, for each place along the axis, or for each block there. */
    private static Node along(OperatorCall call, Node given) {
        if (given.count() == 1) {
            return Moves.reshape(given, List.of());
        }
        int axis = call.x().axis(call.integer("axis", 1));
        int block = call.integer("block_size", 0);
        return block == 0
                ? Moves.reshape(given, Moves.with(Collections.nCopies(call.x().rank(), 1), axis, -1))
                : forEachInBlock(given, axis, block, call.x().size(axis));
    }

    /** Each block's value, repeated for its elements. The last block may be short. */
    static Node forEachInBlock(Node ofBlocks, int axis, int block, int length) {
        Node apart = Moves.unsqueeze(ofBlocks, axis + 1);
        Node repeated = Moves.expand(apart, Moves.with(apart.sizes, axis + 1, Math.min(block, length)));
        return Moves.slice(Moves.reshape(repeated, Moves.with(ofBlocks.sizes, axis, -1)), axis, 0, length);
    }

    private static Node rounded(Node scaled) {
        return scaled.apply(Fn.ROUND).then(new Op.Codes(false));
    }

    private static Node clamped(Node x, double least, double most) {
        return x.max(Node.of(least)).min(Node.of(most));
    }

    static Node codes(OperatorCall call, Node scaled, Node zero, ElementType type) {
        double span = Math.scalb(1.0, Byte.SIZE * type.bytes());
        double least =
                type.format().map(format -> -format.max()).orElse(type.name().startsWith("U") ? 0 : -span / 2);
        Node shifted = (type.isWhole() ? rounded(scaled) : scaled).plus(zero);
        if (!type.isWhole() && call.integer("saturate", 1) == 0) {
            return call.as(type, shifted.rounded(type.format().orElseThrow()));
        }
        return call.as(type, clamped(shifted, least, type.isWhole() ? least + span - 1 : -least));
    }

    /** The codes, their scale and their zero point. */
    static List<Node> dynamic(OperatorCall call) {
        Node all = Moves.reshape(call.x(), -1);
        Node least = Moves.reshape(all.min().min(Node.of(0)), List.of());
        Node range = Moves.reshape(all.max().max(Node.of(0)), List.of()).minus(least);
        Node scale = range.not().choose(Node.of(1), range.div(255));
        Node zero = codes(call, least.negate().div(scale), Node.of(0), ElementType.U8);
        return List.of(codes(call, call.x().div(scale), zero, ElementType.U8), scale, zero);
    }
}
