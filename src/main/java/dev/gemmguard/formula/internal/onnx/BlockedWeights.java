package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.ScaleRule;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** ONNX Runtime's weights of a few bits, with a scale for each block. */
final class BlockedWeights {
    static final Map<String, Operator> ALL = new Operator.Table()
            .one("MatMulNBits", BlockedWeights::product)
            .one("GatherBlockQuantized", BlockedWeights::gather)
            .build();

    private BlockedWeights() {}

    private static int bits(OperatorCall call) {
        int bits = call.integer("bits", 4);
        call.require(bits == 2 || bits == 4 || bits == 8, "the attribute 'bits' at " + bits);
        return bits;
    }

    /** Each row along the last axis is packed on its own. */
    private static Node unpacked(OperatorCall call, Node bytes, List<Integer> sizes) {
        int rows = Moves.product(Sizes.withoutLast(sizes, 1));
        return Node.constant(
                sizes,
                PackedCodes.unpack(call.binding.fold(bytes), rows, Sizes.fromEnd(sizes, 1), bits(call), false),
                true);
    }

    private static Node middleCode(OperatorCall call) {
        return Node.of(1 << (bits(call) - 1));
    }

    private static Node product(OperatorCall call) {
        call.require(!call.has(4), "its input g_idx");
        int k = call.integer("K");
        int n = call.integer("N");
        int block = call.integer("block_size");
        int blocks = Parallel.ceilDiv(k, block);
        Node zeros = call.optional(3)
                .map(given -> call.type(3).isWhole() ? unpacked(call, given, List.of(n, blocks)) : given)
                .map(given -> Moves.reshape(given, n, blocks, 1))
                .orElse(middleCode(call));
        Node inBlocks = unpacked(call, call.input(1), List.of(n, blocks, block))
                .minus(zeros)
                .times(Moves.reshape(call.input(2), n, blocks, 1));
        Node weights = call.stored(Moves.transpose(Moves.slice(Moves.reshape(inBlocks, n, -1), 1, 0, k)));
        int level = call.integer("accuracy_level", 0);
        call.require(level >= 0 && level <= 4, "the attribute 'accuracy_level' at " + level);
        Node product = switch (level) {
            case 2 -> call.x().mayRound(FloatFormat.FP16).matmul(weights.mayRound(FloatFormat.FP16));
            case 3 -> call.x().mayRound(FloatFormat.BF16).matmul(weights.mayRound(FloatFormat.BF16));
            case 4 ->
                call.x()
                        .mayKeep(mode ->
                                Input.of(Scheme.plain(Code.INT8, 1, block).with(ScaleRule.ABSMAX)))
                        .matmul(weights);
            default -> call.x().matmul(weights);
        };
        return FusedOperators.biased(call, product, 5);
    }

    private static Node gather(OperatorCall call) {
        int gathered = call.x().axis(call.integer("gather_axis", 0));
        int quantised = call.x().axis(call.integer("quantize_axis", 1));
        call.require(gathered != quantised, "a gather_axis that is also the quantize_axis");
        boolean isPacked = FourBitValues.typeOfCodes(call).isEmpty();
        call.require(
                !isPacked || quantised == call.x().rank() - 1, "a quantize_axis of packed bytes that is not the last");
        Node table = isPacked
                ? unpacked(
                        call,
                        call.x(),
                        Moves.with(call.x().sizes, quantised, call.x().length() * Byte.SIZE / bits(call)))
                : call.x();
        Node indices = call.input(1);
        int axis = quantised < gathered ? quantised : quantised + indices.rank() - 1;
        UnaryOperator<Node> forEachCode = ofBlocks -> QuantisedOperators.forEachInBlock(
                Moves.take(ofBlocks, gathered, indices), axis, call.integer("block_size", 128), table.size(quantised));
        Node zeros = call.optional(3)
                .map(given -> isPacked ? unpacked(call, given, call.input(2).sizes) : given)
                .map(forEachCode)
                .orElse(isPacked ? middleCode(call) : Node.of(0));
        return call.as(
                call.type(2),
                Moves.take(table, gathered, indices).minus(zeros).times(forEachCode.apply(call.input(2))));
    }
}
