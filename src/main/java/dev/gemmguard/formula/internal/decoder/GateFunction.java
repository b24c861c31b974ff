package dev.gemmguard.formula.internal.decoder;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Node;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The function of a feed-forward block's gate. */
enum GateFunction {
    SILU(Functions::silu, "silu", "swish"),
    GELU(Functions::gelu, "gelu"),
    GELU_TANH(Functions::geluTanh, "gelu_pytorch_tanh", "gelu_new"),
    RELU(x -> x.max(Node.of(0)), "relu");

    @SuppressWarnings("ImmutableEnumChecker") // It has no state.
    final UnaryOperator<Node> function;

    @SuppressWarnings("ImmutableEnumChecker") // It is never changed.
    private final List<String> names;

    GateFunction(UnaryOperator<Node> function, String... names) {
        this.function = function;
        this.names = List.of(names);
    }

    /** By its name in {@code config.json}. */
    static Optional<GateFunction> named(String name) {
        return Stream.of(values()).filter(each -> each.names.contains(name)).findFirst();
    }
}
