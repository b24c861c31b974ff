package mutants.heldout;

/** The Canberra distance of two vectors, in which a pair of zeros counts for nothing. */
public final class CanberraDistance {
    private CanberraDistance() {}

    public static double apply(double[] a, double[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) {
            double size = Math.abs(a[i]) + Math.abs(b[i]);
            if (size > 0) {
                sum += Math.abs(a[i] - b[i]) / size;
            }
        }
        return sum;
    }
}
