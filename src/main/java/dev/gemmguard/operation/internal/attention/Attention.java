package dev.gemmguard.operation.internal.attention;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Axes;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Stream;

/**
 * softmax(scale Q K' + mask) V, over tensors of [..., heads, tokens, size], as in PyTorch. K and V may have fewer heads than
 * Q, and then neighbouring heads share one.
 *
 * @param scale empty for one over the root of the size
 */
public record Attention(
        List<Integer> q,
        List<Integer> k,
        List<Integer> v,
        Causal causal,
        Optional<Double> scale,
        Optional<Mask> mask,
        Extras extras)
        implements Computation {
    /** Masks use -10000 and less in place of minus infinity, and bfloat16 holds that as -9984. */
    public static final double MASKED_OUT = -9000;

    /** Which keys a query sees: all, those up to its own index, or those up to its own index counted from the end. */
    public enum Causal {
        NO,
        FROM_START,
        FROM_END
    }

    /** A boolean mask keeps the keys where it is not zero; any other is added to the scores. It broadcasts over [..., heads, queries, keys]. */
    public record Mask(List<Integer> sizes, boolean isBoolean) {}

    /**
     * What some models add to plain attention.
     *
     * @param softCap turns each scaled score s into cap * tanh(s / cap); 0 leaves it as it is
     * @param window the keys that a causal query sees, its own among them
     * @param hasSinks whether each head has one more score, which has no value
     */
    public record Extras(Optional<Double> softCap, Optional<Integer> window, boolean hasSinks) {
        public static final Extras NONE = new Extras(Optional.empty(), Optional.empty(), false);

        @Override
        public String toString() {
            return softCap.map(cap -> ",soft-cap=" + Text.digits(cap, 12)).orElse("")
                    + window.map(keys -> ",window=" + Text.digits(keys, 12)).orElse("")
                    + (hasSinks ? ",sinks" : "");
        }
    }

    /** The keys from {@code first} up to, but not including, {@code end}. */
    public record KeyRange(int first, int end) {
        public boolean contains(int key) {
            return key >= first && key < end;
        }
    }

    public Attention {
        Stream.of(q, k, v).forEach(Sizes::count);
        require(q.size() >= 2 && k.size() >= 2, "Q, K and V need tokens and a size");
        require(Sizes.fromEnd(q, 1) == Sizes.fromEnd(k, 1), "Q and K must have one size");
        require(Sizes.withoutLast(k, 1).equals(Sizes.withoutLast(v, 1)), "K and V must have the same heads and tokens");
        require(Sizes.fromEnd(q, 3) % Sizes.fromEnd(k, 3) == 0, "Q's heads must be a multiple of K's");
        require(Sizes.broadcasts(Sizes.withoutLast(k, 3), Sizes.withoutLast(q, 3)), "K's batch must be Q's, or 1");
        List<Integer> scores = Sizes.followedBy(Sizes.withoutLast(q, 1), Sizes.fromEnd(k, 2));
        require(
                mask.map(given -> Sizes.broadcasts(given.sizes(), scores)).orElse(true),
                "the mask must broadcast over the scores, which are " + Sizes.spell(scores));
    }

    private static void require(boolean holds, String rule) {
        if (!holds) {
            throw new GemmGuardException("in attention, " + rule);
        }
    }

    public int heads() {
        return Sizes.fromEnd(q, 3);
    }

    public int keyHeads() {
        return Sizes.fromEnd(k, 3);
    }

    public int queries() {
        return Sizes.fromEnd(q, 2);
    }

    public int keys() {
        return Sizes.fromEnd(k, 2);
    }

    public int size() {
        return Sizes.fromEnd(q, 1);
    }

    public double factor() {
        return scale.orElse(1 / Math.sqrt(size()));
    }

    /** The matrix of K and of V that one of their heads has in the batch entry of a part. */
    public int keyPart(int part, int keyHead) {
        return Sizes.source(part / heads(), Sizes.withoutLast(k, 3), Sizes.withoutLast(q, 3)) * keyHeads() + keyHead;
    }

    public int keyPart(int part) {
        return keyPart(part, part % heads() / (heads() / keyHeads()));
    }

    /** The soft cap, or 0 without one. */
    public double cap() {
        return extras.softCap().orElse(0.0);
    }

    /** A head's sink. Without sinks it is minus infinity, which takes no weight. */
    public double sink(List<Dense> inputs, int part) {
        return extras.hasSinks() ? inputs.get(inputs.size() - 1).at(part % heads()) : Double.NEGATIVE_INFINITY;
    }

    /** The keys that a query sees, before any mask. */
    public KeyRange visible(int query) {
        return visible(query, causal, extras.window());
    }

    /** The same under other rules. A window makes attention causal. */
    public KeyRange visible(int query, Causal rule, Optional<Integer> window) {
        if (rule == Causal.NO && window.isEmpty()) {
            return new KeyRange(0, keys());
        }
        int afterOwn = Math.max(0, query + 1 + (rule == Causal.FROM_END ? keys() - queries() : 0));
        int first = window.map(width -> Math.max(0, afterOwn - width)).orElse(0);
        return new KeyRange(Math.min(keys(), first), Math.min(keys(), afterOwn));
    }

    /** What the mask adds to the scores of one query. */
    public IntToDoubleFunction masking(List<Dense> inputs, int part, int query) {
        return mask.<IntToDoubleFunction>map(given -> {
                    int width = Sizes.fromEnd(given.sizes(), 1);
                    int start = Sizes.source(
                                    part * queries() + query,
                                    Sizes.withoutLast(given.sizes(), 1),
                                    Sizes.withoutLast(q, 1))
                            * width;
                    return key -> {
                        double value = inputs.get(3).at(start + (width == 1 ? 0 : key));
                        return !given.isBoolean() ? value : value != 0 ? 0 : Double.NEGATIVE_INFINITY;
                    };
                })
                .orElse(key -> 0);
    }

    @Override
    public List<Slot> inputs() {
        List<Slot> inputs = new ArrayList<>(List.of(new Slot("Q", q), new Slot("K", k), new Slot("V", v)));
        mask.ifPresent(given -> inputs.add(new Slot("mask", given.sizes())));
        if (extras.hasSinks()) {
            inputs.add(new Slot("sinks", List.of(heads())));
        }
        return List.copyOf(inputs);
    }

    @Override
    public List<Integer> resultSizes() {
        return Sizes.followedBy(Sizes.withoutLast(q, 1), Sizes.fromEnd(v, 1));
    }

    @Override
    public List<String> axes() {
        return Axes.named(q.size(), List.of("head", "token", "channel"));
    }

    @Override
    public int parts() {
        return Sizes.count(Sizes.withoutLast(q, 2));
    }

    @Override
    public Size partSize() {
        return new Size(queries(), Sizes.fromEnd(v, 1));
    }

    @Override
    public int depth() {
        return keys();
    }

    @Override
    public double multiplyAdds() {
        return (double) parts() * queries() * keys() * (size() + Sizes.fromEnd(v, 1));
    }

    @Override
    public long elements() {
        return inputs().stream().mapToLong(slot -> Sizes.count(slot.sizes())).sum() + Sizes.count(resultSizes());
    }

    /**
     * Large logits show rounded scores. Offset values show narrow running sums. Negative scores let unmasked padding take the
     * weight. Scores that rise along the keys make the running maximum move at every tile.
     */
    @Override
    public List<String> kinds() {
        return List.of("normal", "large-logits", "offset-values", "negative-scores", "rising-scores");
    }

    @Override
    public boolean hasEdges() {
        return elements() <= Edges.MOST_ELEMENTS;
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        return new SeededAttention(this, seed, wide).draw(kind);
    }

    /** The goldens' format fixes this: with extras, a 16-bit kernel's seeded inputs have 16 bits. */
    @Override
    public FloatFormat seededIn(Recipe mode) {
        return extras.equals(Extras.NONE) ? mode.storage() : SeededOperands.formatOfTensors(mode);
    }

    /** The goldens' format fixes this too. */
    @Override
    public boolean isSampledAsOneMatrix() {
        return !extras.equals(Extras.NONE);
    }

    Attention withoutExtras() {
        return new Attention(q, k, v, causal, scale, mask, Extras.NONE);
    }

    @Override
    public String toString() {
        return "attention:" + Sizes.spell(q) + (k.equals(q) && v.equals(q) ? "" : ":" + Sizes.spell(k))
                + (v.equals(k) ? "" : ":" + Sizes.spell(v))
                + (causal == Causal.NO ? "" : causal == Causal.FROM_START ? ",causal" : ",causal=end")
                + (scale.isPresent() ? ",scale=" + Text.digits(scale.get(), 12) : "")
                + mask.map(given ->
                                (given.isBoolean() ? ",boolean-mask=" : ",additive-mask=") + Sizes.spell(given.sizes()))
                        .orElse("")
                + extras;
    }
}
