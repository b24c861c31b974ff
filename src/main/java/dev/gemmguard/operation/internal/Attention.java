package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Stream;

/**
 * softmax(scale Q K' + mask) V, over tensors of [..., heads, tokens, size], as in PyTorch. K and V may have fewer heads than
 * Q, and then neighbouring heads share one.
 *
 * @param scale empty for one over the root of the size
 */
public record Attention(
        List<Integer> q, List<Integer> k, List<Integer> v, Causal causal, OptionalDouble scale, Optional<Mask> mask)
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
        require(Double.isFinite(scale.orElse(1)), "the scale must be finite");
    }

    /** Expands the bare word into lengths off every tile size, grouped heads, few keys, a long sequence, and one-token decoding. */
    public static Stream<String> atStandardSizes(String text) {
        return !text.matches("(?is)\\s*attention\\s*(,.*)?")
                ? Stream.of(text)
                : Stream.of(
                                "1x2x77x64",
                                "2x4x33x32:2x2x131x32",
                                "1x2x19x16:1x2x5x16",
                                "1x1x24x64:1x1x4099x64",
                                "1x8x1x128:1x2x1000x128")
                        .map(sizes -> text.replaceFirst("(?i)attention", "attention:" + sizes));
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

    /** How many of the first keys a query may see. */
    public int visible(int query, Causal rule) {
        return rule == Causal.NO
                ? keys()
                : Math.max(0, Math.min(keys(), query + 1 + (rule == Causal.FROM_END ? keys() - queries() : 0)));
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
        return Stream.concat(
                        Stream.of(new Slot("Q", q), new Slot("K", k), new Slot("V", v)),
                        mask.map(given -> new Slot("mask", given.sizes())).stream())
                .toList();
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
    public List<Dense> draw(String kind, long seed, boolean wide) {
        double offset = 2 / Math.sqrt(Math.sqrt(size()));
        List<Dense> inputs = new ArrayList<>();
        for (Slot slot : inputs().subList(0, 3)) {
            Random random = SeededOperands.random(this, seed, inputs.size());
            int input = inputs.size();
            Size size = Size.of(slot.sizes());
            inputs.add(Dense.generate(
                    size.rows(),
                    size.columns(),
                    wide,
                    (row, column) -> random.nextGaussian() * (kind.equals("large-logits") && input < 2 ? 3 : 1)
                            + switch (kind) {
                                case "offset-values" -> input == 2 ? 4 : 0;
                                case "negative-scores" -> input == 0 ? offset : input == 1 ? -offset : 0;
                                case "rising-scores" ->
                                    input == 0 ? offset : input == 1 ? 3 * offset * (row % keys()) / keys() : 0;
                                default -> 0;
                            }));
        }
        mask.ifPresent(given -> inputs.add(drawMask(given, SeededOperands.random(this, seed, 3), wide)));
        return inputs;
    }

    /** A quarter of the keys are hidden, and all of them from the second query. */
    private static Dense drawMask(Mask mask, Random random, boolean wide) {
        Size size = Size.of(mask.sizes());
        return Dense.generate(size.rows(), size.columns(), wide, (row, column) -> {
            boolean hidden = random.nextInt(4) == 0 || (row == 1 && Sizes.fromEnd(mask.sizes(), 2) > 2);
            return mask.isBoolean()
                    ? hidden ? 0 : 1
                    : hidden ? Double.NEGATIVE_INFINITY : Math.rint(8 * random.nextGaussian()) / 8;
        });
    }

    @Override
    public String toString() {
        return "attention:" + Sizes.spell(q) + (k.equals(q) && v.equals(q) ? "" : ":" + Sizes.spell(k))
                + (v.equals(k) ? "" : ":" + Sizes.spell(v))
                + (causal == Causal.NO ? "" : causal == Causal.FROM_START ? ",causal" : ",causal=end")
                + (scale.isPresent() ? ",scale=" + Text.digits(scale.getAsDouble(), 12) : "")
                + mask.map(given ->
                                (given.isBoolean() ? ",boolean-mask=" : ",additive-mask=") + Sizes.spell(given.sizes()))
                        .orElse("");
    }
}
