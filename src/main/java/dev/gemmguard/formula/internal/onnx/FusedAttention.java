package dev.gemmguard.formula.internal.onnx;

import static dev.gemmguard.formula.internal.onnx.Heads.inHeads;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;

/** ONNX Runtime's attention with a mask for padding, with or without the product that gives its queries, keys and values. */
final class FusedAttention {
    static final Map<String, Operator> ALL = new Operator.Table()
            .several(
                    "Attention",
                    call -> ofProjection(
                            call,
                            FusedOperators.biased(call, call.x().matmul(call.input(1)), 2),
                            call.optional(3),
                            call.optional(4),
                            call.optional(5)))
            .several("QAttention", FusedAttention::quantised)
            .several("MultiHeadAttention", FusedAttention::multiHead)
            .build();

    /** What is added to the score of a padded key, unless the node says otherwise. */
    private static final double USUAL_PENALTY = -10_000;

    /** A later key's score. It is finite, which shows where all of a query's earlier keys are padding with such a score too. */
    private static final Node LOWEST = Node.of(-Float.MAX_VALUE);

    private FusedAttention() {}

    private static List<Node> quantised(OperatorCall call) {
        Node sums = QuantisedProducts.centred(call, 0, 6).matmul(QuantisedProducts.centred(call, 1, 7));
        Node projected = sums.real().times(call.input(3).times(call.input(4))).plus(call.input(2));
        return ofProjection(call, projected, call.optional(5), call.optional(8), Optional.empty()).stream()
                .map(result -> call.as(call.type(2), result))
                .toList();
    }

    /** The past and the present each hold the keys and then the values. */
    private static List<Node> ofProjection(
            OperatorCall call, Node projected, Optional<Node> mask, Optional<Node> past, Optional<Node> bias) {
        call.requireUsual("do_rotary", 0);
        call.requireUsual("past_present_share_buffer", 0);
        List<Integer> widths = call.integers("qkv_hidden_sizes", 3, projected.length() / 3);
        IntFunction<Node> own = part -> inHeads(call.stored(part(projected, widths, part)), call.integer("num_heads"));
        IntFunction<Node> all = part ->
                after(past.map(both -> Moves.squeeze(Moves.slice(both, 0, part - 1, part), 0)), own.apply(part));
        Node k = all.apply(1);
        Node v = all.apply(2);
        Node result = attend(call, own.apply(0), k, v, mask, bias);
        return k.sizes.equals(v.sizes)
                ? List.of(result, Moves.join(0, List.of(Moves.unsqueeze(k, 0), Moves.unsqueeze(v, 0))))
                : List.of(result);
    }

    private static Node part(Node sideBySide, List<Integer> widths, int part) {
        int start = widths.stream().limit(part).mapToInt(Integer::intValue).sum();
        return Moves.slice(sideBySide, -1, start, start + widths.get(part));
    }

    private static Node after(Optional<Node> past, Node own) {
        return past.filter(earlier -> earlier.count() > 0)
                .map(earlier -> Moves.join(2, List.of(earlier, own)))
                .orElse(own);
    }

    private static List<Node> multiHead(OperatorCall call) {
        call.require(call.has(1) && call.has(2), "a key or a value that is packed into another input");
        Node query = call.x();
        List<Integer> widths =
                List.of(query.length(), query.length(), call.input(2).length());
        IntFunction<Node> own = input -> {
            Node x = call.input(input);
            // Keys and values that come in heads are from a cache, and have their bias already.
            return x.rank() == 4
                    ? x
                    : inHeads(
                            call.optional(3)
                                    .map(bias -> call.stored(x.plus(part(bias, widths, input))))
                                    .orElse(x),
                            call.integer("num_heads"));
        };
        call.require(
                !call.flag("unidirectional")
                        || query.size(1) == 1
                        || own.apply(1).size(2) == query.size(1),
                "the attribute 'unidirectional' with more or fewer new keys than queries");
        Node k = after(call.optional(6), own.apply(1));
        Node v = after(call.optional(7), own.apply(2));
        return List.of(attend(call, own.apply(0), k, v, call.optional(4), call.optional(5)), k, v);
    }

    private static Node attend(OperatorCall call, Node q, Node k, Node v, Optional<Node> mask, Optional<Node> bias) {
        Node scores = Heads.scoresOfRuntime(call, q, k);
        Node biased = bias.map(given -> call.stored(scores.plus(given))).orElse(scores);
        Node masked = mask.map(given -> isSeen(call, given, scores)
                        .choose(biased, biased.plus(call.number("mask_filter_value", USUAL_PENALTY))))
                .orElse(biased);
        Node lastSeen = Moves.places(q.size(2), 0, 2).plus(k.size(2) - q.size(2));
        Node causal = call.flag("unidirectional")
                ? Node.range(k.size(2)).atMost(lastSeen).choose(masked, LOWEST)
                : masked;
        return Heads.likeInput(Heads.weighted(call.stored(Functions.softmax(causal)), v), call.x());
    }

    /** A mask of one axis holds where each row's keys end, and perhaps after that where they start. */
    private static Node isSeen(OperatorCall call, Node mask, Node scores) {
        int batch = scores.size(0);
        call.require(
                mask.rank() == 1 ? mask.count() == batch || mask.count() == 2 * batch : mask.rank() <= 3,
                "a mask of " + Sizes.spell(mask.sizes));
        if (mask.rank() > 1) {
            return Node.of(0).less(Moves.reshape(mask, mask.size(0), 1, -1, mask.length()));
        }
        Node keys = Node.range(scores.length());
        IntFunction<Node> bounds = from -> Moves.reshape(Moves.slice(mask, 0, from, from + batch), batch, 1, 1, 1);
        Node isBeforeEnd = keys.less(bounds.apply(0));
        return mask.count() == batch
                ? isBeforeEnd
                : isBeforeEnd.min(bounds.apply(batch).atMost(keys));
    }
}
