package dev.gemmguard.formula.internal.onnx;

import static dev.gemmguard.formula.internal.onnx.Heads.HIDDEN;
import static dev.gemmguard.formula.internal.onnx.Heads.inHeads;
import static dev.gemmguard.formula.internal.onnx.Heads.likeInput;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Matrix products, attention and rotary embeddings. */
final class Transformers {
    static final Map<String, Operator> ALL = new Operator.Table()
            .binary("MatMul", Node::matmul)
            .one("Gemm", Transformers::gemm)
            .one("Einsum", call -> Einsum.of(call.text("equation", ""), call.inputs()))
            .several("Attention", Transformers::attention)
            .several("LinearAttention", Transformers::linearAttention)
            .one("RotaryEmbedding", Transformers::rotary)
            .build();

    private Transformers() {}

    static Node scaled(Node x, double factor) {
        return factor == 1 ? x : x.times(factor);
    }

    private static Node gemm(OperatorCall call) {
        Node a = call.flag("transA") ? Moves.transpose(call.x()) : call.x();
        Node product = scaled(
                a.matmul(call.flag("transB") ? Moves.transpose(call.input(1)) : call.input(1)),
                call.number("alpha", 1));
        return call.optional(2)
                .filter(unused -> call.number("beta", 1) != 0)
                .map(c -> product.plus(scaled(c, call.number("beta", 1))))
                .orElse(product);
    }

    private static Node withPast(OperatorCall call, int own, int past) {
        return Moves.join(
                2,
                Stream.concat(
                                call.optional(past).stream(),
                                Stream.of(inHeads(call.input(own), call.integer("kv_num_heads", 1))))
                        .toList());
    }

    private static List<Node> attention(OperatorCall call) {
        Node q = inHeads(call.x(), call.integer("q_num_heads", 1));
        Node k = withPast(call, 1, 4);
        Node v = withPast(call, 2, 5);
        Node scores = Heads.scores(call, q, k, call.given("scale"));
        Node capped = Heads.capped(call, scores);
        Node masked = masked(call, capped);
        Node softmax = call.computedIn("softmax_precision", masked, Functions::softmax);
        // A query that sees no key gives zeros.
        Node weights = call.stored(masked.max().equalTo(HIDDEN).choose(Node.of(0), softmax));
        return List.of(
                likeInput(Heads.weighted(weights, v), call.x()),
                k,
                v,
                List.of(scores, capped, masked, weights).get(call.integer("qk_matmul_output_mode", 0)));
    }

    private static Node masked(OperatorCall call, Node scores) {
        Node keys = Node.range(scores.length());
        Node masked = scores;
        if (call.has(3)) {
            boolean isBoolean = call.type(3) == ElementType.BOOL;
            Node given = call.input(3);
            // A last size of 1 broadcasts. Any other that is too short hides the keys after it.
            Node mask = given.length() == 1
                    ? given
                    : Moves.pad(given, -1, 0, scores.length() - given.length(), isBoolean ? Node.of(0) : HIDDEN);
            masked = isBoolean ? mask.choose(masked, HIDDEN) : masked.plus(mask);
        }
        Optional<Node> lengths = call.optional(6).map(each -> Moves.reshape(each, -1, 1, 1, 1));
        if (lengths.isPresent()) {
            masked = keys.less(lengths.get()).choose(masked, HIDDEN);
        }
        Node earlier = lengths.map(each -> each.plus(-scores.size(2)))
                .orElse(Node.of(call.optional(4).map(past -> past.size(2)).orElse(0)));
        return call.flag("is_causal")
                ? keys.atMost(Moves.places(scores.size(2), 0, 2).plus(earlier)).choose(masked, HIDDEN)
                : masked;
    }

    /** Token by token, a state of keys by values decays, is corrected, and is read. */
    private static List<Node> linearAttention(OperatorCall call) {
        int heads = call.integer("kv_num_heads", 1);
        Node q = inHeads(call.x(), call.integer("q_num_heads", 1));
        Node state = call.optional(3)
                .orElse(Moves.expand(
                        Node.of(0),
                        List.of(q.size(0), heads, q.length(), call.input(2).length() / heads)));
        String rule = call.text("update_rule", "gated_delta");
        List<Node> outputs = new ArrayList<>();
        for (int token = 0; token < q.size(2); token++) {
            int now = token;
            IntFunction<Node> row = input -> Moves.slice(
                    inHeads(call.input(input), Math.min(heads, call.input(input).length())), 2, now, now + 1);
            state = rule.contains("gated")
                    ? state.times(Moves.transpose(row.apply(4)).exp())
                    : state;
            Node value = rule.contains("delta")
                    ? row.apply(2).minus(row.apply(1).matmul(state)).times(row.apply(5))
                    : row.apply(2);
            state = state.plus(Moves.transpose(row.apply(1)).times(value));
            outputs.add(Moves.slice(q, 2, now, now + 1).matmul(Functions.sharedHeads(state, q.size(1))));
        }
        double scale = call.number("scale", 0);
        return List.of(
                likeInput(Moves.join(2, outputs).times(scale == 0 ? 1 / Math.sqrt(q.length()) : scale), call.x()),
                state);
    }

    private static Node rotary(OperatorCall call) {
        Node x = inHeads(call.x(), call.integer("num_heads", 1));
        int turned = call.flag("rotary_embedding_dim") ? call.integer("rotary_embedding_dim", 0) : x.length();
        IntFunction<Node> table = input -> Moves.unsqueeze(
                Moves.slice(
                        call.optional(3)
                                .map(positions -> Moves.take(call.input(input), 0, positions))
                                .orElse(call.input(input)),
                        -1,
                        0,
                        turned / 2),
                1);
        return likeInput(Heads.rotated(x, table.apply(1), table.apply(2), call.flag("interleaved")), call.x());
    }
}
