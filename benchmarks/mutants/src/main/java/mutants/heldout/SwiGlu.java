package mutants.heldout;

/** The gated activation of a transformer's feed-forward layer, silu(gate) * up. */
public final class SwiGlu {
    private SwiGlu() {}

    public static float[] apply(float[] gate, float[] up) {
        float[] result = new float[gate.length];
        for (int i = 0; i < gate.length; i++) {
            float silu = (float) (gate[i] / (1 + Math.exp(-gate[i])));
            result[i] = silu * up[i];
        }
        return result;
    }
}
