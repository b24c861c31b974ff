package dev.gemmguard.precision.internal;

/**
 * What a mode says of a language model alone.
 *
 * @param pairsAsGgml whether each product's activations take the type that ggml pairs with its weight
 * @param cache what becomes of keys and values
 */
public record Decoding(boolean pairsAsGgml, Input cache) {
    public static final Decoding PLAIN = new Decoding(false, Input.EXACT);

    /** The value of the key {@code a} that asks for ggml's pairs. */
    static final String GGML = "ggml";

    private static final Input Q8_0 = Input.of(Scheme.parse("q8_0"));
    private static final Input Q8_K = Input.of(Scheme.parse("int8/1x256/absmax"));

    /** Of the activations that meet a weight, which is stored in a type such as {@code F16} or {@code Q4_K}. */
    public Input pairedWith(String type) {
        if (!pairsAsGgml) {
            return Input.EXACT;
        }
        return switch (type) {
            case "F32", "F64" -> Input.EXACT;
            case "F16" -> Input.of(FloatFormat.FP16);
            case "BF16" -> Input.of(FloatFormat.BF16);
            default -> type.endsWith("_K") ? Q8_K : Q8_0;
        };
    }

    /** Of the queries, which meet the cached keys. */
    public Input ofQueries() {
        if (!pairsAsGgml) {
            return Input.EXACT;
        }
        return cache.isQuantised() ? Q8_0 : cache;
    }

    /** Of the attention weights. ggml multiplies them by quantised values in float32. */
    public Input ofAttentionWeights() {
        return pairsAsGgml && !cache.isQuantised() ? cache : Input.EXACT;
    }

    /** ggml's flash attention adds up float16 values in float16. */
    public FloatFormat ofAttentionSums() {
        return pairsAsGgml && cache.equals(Input.of(FloatFormat.FP16)) ? FloatFormat.FP16 : FloatFormat.FP64;
    }

    /** Of GELU's argument and result, since ggml looks it up in a table of float16. */
    public Input ofGelu() {
        return pairsAsGgml ? Input.of(FloatFormat.FP16) : Input.EXACT;
    }

    boolean isAtLeast(Decoding ceiling) {
        return (!pairsAsGgml || ceiling.pairsAsGgml) && cache.isAtLeast(ceiling.cache);
    }
}
