package mutants.tuning;

/** The inclusive prefix sum of a row. */
public final class RunningSum {
    private RunningSum() {}

    public static float[] apply(float[] x) {
        float[] result = new float[x.length];
        float sum = 0f;
        for (int i = 0; i < x.length; i++) {
            sum += x[i];
            result[i] = sum;
        }
        return result;
    }
}
