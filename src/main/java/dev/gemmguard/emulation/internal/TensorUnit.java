package dev.gemmguard.emulation.internal;

/** Hardware that computes a dot product as a chain of fixed-size steps. Operands must already be in its input format. */
public interface TensorUnit {
    /** The pairs that one step takes. */
    int size();

    /** Adds at most {@link #size} products to the accumulator {@code c}. */
    double step(double[] a, double[] b, int from, int to, double c);

    default double chain(double[] a, double[] b, double c) {
        double sum = c;
        for (int from = 0; from < a.length; from += size()) {
            sum = step(a, b, from, Math.min(a.length, from + size()), sum);
        }
        return sum;
    }
}
