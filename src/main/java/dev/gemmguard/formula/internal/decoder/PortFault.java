package dev.gemmguard.formula.internal.decoder;

/** What ports of a decoder get wrong. Those that name a number stand for any other value of it. */
public enum PortFault {
    ROTARY_PAIRING(
            "a rotary embedding that pairs the wrong elements",
            "A GGUF file of Llama's architecture pairs neighbours. All others, and all safetensors, pair a head's two halves."),
    ROTARY_REORDERED(
            "a rotary embedding that pairs the wrong elements, after they were reordered for the other pairing",
            "Reorder the rows of the queries' and keys' weights only together with the pairing."),
    ROTARY_DIRECTION("a rotary embedding that turns the other way round", "Check the sign of the sine."),
    BF16_FREQUENCIES("rotary frequencies that were rounded to bf16", PortFault.OF_FREQUENCIES),
    FP16_FREQUENCIES("rotary frequencies that were rounded to fp16", PortFault.OF_FREQUENCIES),
    NO_ROTARY("no rotary embedding", "Rotate the queries and the keys, by each token's own position."),
    NO_ROTARY_SCALING(
            "a rotary embedding without its scaling",
            "Apply the scaling that the checkpoint states, to short sequences too."),
    OTHER_ROTARY_FACTORS(
            "the other list of rotary factors",
            "The short factors hold up to the model's original context. llama.cpp goes by the size of its own context, so make that no larger."),
    ONE_ROTARY_FOR_ALL(
            "one rotary embedding for all layers", "Layers with a window have a base of their own, and no scaling."),
    HEADS_IN_TURN(
            "heads that are grouped wrongly",
            "Query head h takes the key head h / (heads / key heads), and not h % key heads."),
    NO_HEAD_NORMS("queries and keys without their norms", "Normalise each head before it is rotated."),
    NO_MASK("attention that sees later tokens", "Hide each token's successors from it."),
    NO_WINDOW("a missing sliding window", "Hide the tokens that lie before the window."),
    WIDER_WINDOW("a sliding window that is one token too wide", "The window counts the token itself."),
    NO_ATTENTION_CAP(
            "a missing soft cap on the attention scores", "Apply the cap to the scaled scores, before the mask."),
    NO_LOGIT_CAP("a missing soft cap on the logits", "Apply the cap after the last product."),
    LOG_PROBABILITIES("log-probabilities in place of logits", "Hand over the logits before any softmax."),
    NO_BIAS("a missing bias", "Add the biases that the checkpoint has."),
    GATE_AND_UP_SWAPPED(
            "gate and up swapped",
            "The activation applies to the gate, which is w1 or the first half of a fused weight."),
    SILU("SiLU as the activation", PortFault.OF_ACTIVATION),
    GELU("GELU's erf form as the activation", PortFault.OF_ACTIVATION),
    GELU_TANH("GELU's tanh form as the activation", PortFault.OF_ACTIVATION),
    RELU("ReLU as the activation", PortFault.OF_ACTIVATION),
    NO_EMBEDDING_SCALE("embeddings that are not scaled", "Multiply them by the root of their width."),
    NORM_OFFSET(
            "norms whose weights are off by one",
            "Gemma multiplies by 1 + weight. A GGUF file holds that sum already."),
    EXPERTS_WEIGHED_OTHERWISE(
            "experts that are weighed wrongly",
            "Check whether the model scales the chosen experts' weights to add up to 1."),
    ROTARY_BASE("another rotary base", PortFault.OF_NUMBER),
    POSITION_SCALE("another scale on the positions", PortFault.OF_NUMBER),
    ATTENTION_SCALE("another attention scale", PortFault.OF_NUMBER),
    EPSILON("another epsilon", PortFault.OF_NUMBER);

    private static final String OF_ACTIVATION = "Use the activation that the checkpoint states.";
    private static final String OF_FREQUENCIES =
            "Keep them in float32. In transformers, load the model with dtype=, since model.to() rounds them too.";
    private static final String OF_NUMBER = "Take the number from the checkpoint.";

    /** Completes the sentence "It looks like ...". */
    public final String what;

    public final String advice;

    PortFault(String what, String advice) {
        this.what = what;
        this.advice = advice;
    }
}
