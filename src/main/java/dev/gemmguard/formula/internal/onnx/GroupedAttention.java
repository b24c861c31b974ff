package dev.gemmguard.formula.internal.onnx;

import static dev.gemmguard.formula.internal.onnx.Heads.HIDDEN;
import static dev.gemmguard.formula.internal.onnx.Heads.inHeads;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;

/** ONNX Runtime's causal attention over a cache, and its rotary embedding, as its builder for language models writes them. */
final class GroupedAttention {
    static final Map<String, Operator> ALL = new Operator.Table()
            .several("GroupQueryAttention", call -> new GroupedAttention(call).results())
            .one("RotaryEmbedding", GroupedAttention::rotary)
            .build();

    private final OperatorCall call;
    private final int tokens;
    private final int total;

    /** For each row of the batch, the tokens that are in its cache already. */
    private final List<Integer> earlier;

    private GroupedAttention(OperatorCall call) {
        this.call = call;
        tokens = call.x().size(1);
        total = call.integers(call.input(6)).get(0);
        earlier = call.integers(call.input(5)).stream()
                .map(last -> last + 1 - tokens)
                .toList();
        call.require(Collections.min(earlier) >= 0, "a padded prompt, whose padding engines fill differently,");
        if (earlier.size() != call.x().size(0) || Collections.max(earlier) + tokens > total) {
            throw new GemmGuardException("its seqlens_k do not fit its batch and its total_sequence_length");
        }
        call.requireUsual("qk_output", 0);
    }

    /** One position alone is the first token's. */
    private static Node eachToken(Node positions, int tokens) {
        return positions.count() == 1 ? Moves.reshape(positions, 1, 1).plus(Node.range(tokens)) : positions;
    }

    private static Node rotated(Node x, Node positions, Node cosines, Node sines, boolean neighbours) {
        UnaryOperator<Node> rows = table -> Moves.unsqueeze(Moves.take(table, 0, positions), 1);
        return Heads.rotated(x, rows.apply(cosines), rows.apply(sines), neighbours);
    }

    private static Node rotary(OperatorCall call) {
        call.requireUsual("scale", 1);
        call.requireUsual("is_packed_batching", 0);
        int turned = call.flag("rotary_embedding_dim")
                ? call.integer("rotary_embedding_dim")
                : 2 * call.input(2).length();
        Node x = inHeads(
                call.x(),
                call.flag("num_heads") ? call.integer("num_heads") : call.x().length() / turned);
        call.require(
                call.flag("rotary_embedding_dim") || turned == x.length(),
                "a cache that is not half as wide as a head, without a rotary_embedding_dim,");
        IntFunction<Node> table = input -> Moves.slice(call.input(input), -1, 0, turned / 2);
        return Heads.likeInput(
                rotated(
                        x,
                        eachToken(call.input(1), x.size(2)),
                        table.apply(2),
                        table.apply(3),
                        call.flag("interleaved")),
                call.x());
    }

    private List<Node> results() {
        Node q = turned(own(0));
        Node k = cached(3, turned(own(1)));
        Node v = cached(4, own(2));
        Node scores = Heads.capped(call, Heads.scoresOfRuntime(call, q, k));
        Node biased = call.optional(10)
                .map(bias -> call.stored(scores.plus(Moves.slice(bias, -1, 0, total))))
                .orElse(scores);
        Node weights = call.stored(softmax(isSeen().choose(biased, HIDDEN)));
        return List.of(Heads.likeInput(Heads.weighted(weights, v), call.x()), present(3, k), present(4, v));
    }

    /** The new queries, keys or values. Without a second input, the first holds all three. */
    private Node own(int input) {
        int heads = call.integer("num_heads");
        int shared = call.integer("kv_num_heads");
        int count = input == 0 ? heads : shared;
        if (call.has(1)) {
            return inHeads(call.input(input), count);
        }
        int first = input == 0 ? 0 : heads + (input - 1) * shared;
        return Moves.slice(inHeads(call.x(), heads + 2 * shared), 1, first, first + count);
    }

    /** Where each new token lies in its row's cache. */
    private Node places() {
        return Moves.unsqueeze(Node.wholes(earlier.stream().mapToInt(Integer::intValue)), -1)
                .plus(Node.range(tokens));
    }

    private Node turned(Node x) {
        // The tables mean nothing without the attribute, and are often given all the same.
        List<Node> tables = call.inputs(7, 9);
        Optional<Node> given = call.optional(9);
        if (!call.flag("do_rotary")) {
            return x;
        }
        // In a first prompt, only the first of the given positions counts.
        Node positions = given.map(all ->
                        tokens == total ? eachToken(Moves.slice(Moves.reshape(all, -1), 0, 0, 1), tokens) : all)
                .orElse(places());
        return rotated(x, positions, tables.get(0), tables.get(1), call.flag("rotary_interleaved"));
    }

    /** Each row's earlier tokens, its new ones, and zeros up to the total. */
    private Node cached(int input, Node own) {
        Optional<Node> past = call.optional(input);
        List<Node> rows = new ArrayList<>();
        for (int row = 0; row < earlier.size(); row++) {
            Node filled = Moves.slice(own, 0, row, row + 1);
            if (earlier.get(row) > 0) {
                Node ofRow = Moves.slice(past.orElseThrow(IllegalArgumentException::new), 0, row, row + 1);
                filled = Moves.join(2, List.of(Moves.slice(ofRow, 2, 0, earlier.get(row)), filled));
            }
            rows.add(Moves.pad(filled, 2, 0, total - filled.size(2), Node.of(0)));
        }
        return Moves.join(0, rows);
    }

    /** It is at least as long as the past's buffer, which it may share. What lies after a row's tokens means nothing. */
    private Node present(int input, Node cache) {
        int length =
                Math.max(total, call.optional(input).map(past -> past.size(2)).orElse(0));
        if (Collections.min(earlier) + tokens == length) {
            return cache;
        }
        Node last = Moves.reshape(Moves.slice(places(), 1, tokens - 1, tokens), -1, 1, 1, 1);
        return Moves.pad(cache, 2, 0, length - total, Node.of(0))
                .judgedWhere(Moves.places(length, 0, 2).atMost(last));
    }

    /** A window counts the query's own token. */
    private Node isSeen() {
        Node distance = Moves.reshape(places(), -1, 1, tokens, 1).minus(Node.range(total));
        Node isNoLater = Node.of(0).atMost(distance);
        int window = call.integer("local_window_size", -1);
        call.require(window != 0, "a local_window_size of 0");
        return window < 0 ? isNoLater : isNoLater.min(distance.less(Node.of(window)));
    }

    /** A sink is one more score, whose weight goes to no value. */
    private Node softmax(Node scores) {
        Optional<Node> sinks = call.optional(11)
                .map(ofHeads -> Moves.reshape(ofHeads, -1, 1, 1))
                .or(() -> call.integer("smooth_softmax", 0) == 1 ? Optional.of(Node.of(0)) : Optional.empty());
        if (sinks.isEmpty()) {
            return Functions.softmax(scores);
        }
        Node all = Moves.join(-1, List.of(scores, Moves.expand(sinks.get(), Moves.with(scores.sizes, 3, 1))));
        return Moves.slice(Functions.softmax(all), -1, 0, total);
    }
}
