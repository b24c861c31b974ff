package dev.gemmguard.operation.internal;

import dev.gemmguard.tensor.internal.Dense;
import java.util.Random;
import java.util.stream.DoubleStream;

/** The kinds of seeded values for formulas and for users' own operations. Goldens depend on their every bit. */
public final class HardValues {
    private HardValues() {}

    /**
     * The values of one input, which must be asked for row after row.
     *
     * @param common seeded alike for all inputs; it gives the row that near-equal values lie around
     */
    public static Dense.Generator of(String kind, int columns, Random random, Random common) {
        double[] centre =
                DoubleStream.generate(common::nextGaussian).limit(columns).toArray();
        return (row, column) -> switch (kind) {
            case "positive" -> random.nextDouble();
            // From row to row, the mean square goes from below the usual epsilons to above them.
            case "tiny" -> Math.scalb(random.nextGaussian(), -14 + row % 8);
            case "large" -> 100 * random.nextGaussian();
            case "offset" -> 1000 + random.nextGaussian();
            case "near-equal" -> 100 * centre[column] + 0.01 * random.nextGaussian();
            case "heavy-tailed" -> random.nextGaussian() / Math.max(0x1p-10, random.nextDouble());
            default -> random.nextGaussian();
        };
    }
}
