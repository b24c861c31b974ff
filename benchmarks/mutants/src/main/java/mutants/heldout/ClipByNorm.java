package mutants.heldout;

/** Scales a gradient down to a Euclidean norm of at most 5, with its sum unrolled by four. */
public final class ClipByNorm {
    private ClipByNorm() {}

    public static double[] apply(double[] x) {
        double sum = 0;
        int head = x.length / 4 * 4;
        for (int i = 0; i < head; i += 4) {
            sum += x[i] * x[i] + x[i + 1] * x[i + 1] + x[i + 2] * x[i + 2] + x[i + 3] * x[i + 3];
        }
        for (int i = head; i < x.length; i++) {
            sum += x[i] * x[i];
        }
        double norm = Math.sqrt(sum);
        double[] clipped = x.clone();
        if (norm > 5) {
            double scale = 5 / norm;
            for (int i = 0; i < clipped.length; i++) {
                clipped[i] *= scale;
            }
        }
        return clipped;
    }
}
