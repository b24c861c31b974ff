package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Activations and products that ONNX Runtime's optimiser has joined into one node. */
final class FusedOperators {
    static final Map<String, Operator> ALL = new Operator.Table()
            .unary("Gelu", Functions::gelu)
            .one("BiasGelu", call -> Functions.gelu(biased(call, call.x(), 1).mayBeStored()))
            .one(
                    "FastGelu",
                    call -> call.standard(
                            "Gelu",
                            Map.of("approximate", "tanh"),
                            List.of(biased(call, call.x(), 1).mayBeStored())))
            .one(
                    "QuickGelu",
                    call -> call.standard(
                            "Swish", Map.of("alpha", List.of(call.number("alpha", 1.702f))), List.of(call.x())))
            .one(
                    "FusedMatMul",
                    call -> Transformers.scaled(
                            factor(call, 0, "A").matmul(factor(call, 1, "B")), call.number("alpha", 1)))
            .one("FusedGemm", FusedOperators::gemm)
            .one("FusedConv", FusedOperators::convolution)
            .build();

    private FusedOperators() {}

    /** With an optional input added. */
    static Node biased(OperatorCall call, Node x, int input) {
        return call.optional(input).map(x::plus).orElse(x);
    }

    /** A transposed batch has its rows along the first axis. */
    private static Node factor(OperatorCall call, int input, String letter) {
        Node x = call.input(input);
        if (call.flag("transBatch" + letter)) {
            List<Integer> order = new ArrayList<>(Moves.upTo(x.rank()));
            Collections.rotate(order.subList(0, x.rank() - 1), -1);
            x = Moves.permute(x, order);
        }
        return call.flag("trans" + letter) && x.rank() > 1 ? Moves.transpose(x) : x;
    }

    private static Node activated(OperatorCall call, Node x, Map<String, Object> attributes) {
        return call.attribute("activation", String.class)
                .map(activation -> call.standard(activation, attributes, List.of(x.mayBeStored())))
                .orElse(x);
    }

    private static Node gemm(OperatorCall call) {
        Map<String, Object> attributes = new HashMap<>();
        for (String name : List.of("alpha", "beta", "gamma")) {
            call.numbers("activation_" + name).ifPresent(value -> attributes.put(name, value));
        }
        return activated(call, call.standard("Gemm", call.inputs(0, 3)), attributes);
    }

    /** The fourth input is added before the activation. */
    private static Node convolution(OperatorCall call) {
        Node sum = biased(call, call.standard("Conv", call.inputs(0, 3)), 3);
        List<Double> given = call.numbers("activation_params").orElse(List.of());
        return switch (call.text("activation", "")) {
            case "Clip" -> sum.max(Node.of(given.get(0))).min(Node.of(given.get(1)));
            case "LeakyRelu" -> activated(call, sum, Map.of("alpha", given.subList(0, 1)));
            case "HardSigmoid" ->
                activated(call, sum, Map.of("alpha", given.subList(0, 1), "beta", given.subList(1, 2)));
            default -> activated(call, sum, Map.of());
        };
    }
}
