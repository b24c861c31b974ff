package mutants.heldout;

/** The length of a vector of two numbers, without overflow in their squares. */
public final class Hypot {
    private Hypot() {}

    public static double apply(double x, double y) {
        double large = Math.max(Math.abs(x), Math.abs(y));
        double small = Math.min(Math.abs(x), Math.abs(y));
        if (large == 0) {
            return 0;
        }
        double ratio = small / large;
        return large * Math.sqrt(1 + ratio * ratio);
    }
}
