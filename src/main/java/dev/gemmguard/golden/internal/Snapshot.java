package dev.gemmguard.golden.internal;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.tensor.internal.Dense;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalDouble;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.numbers.core.Norm;

/**
 * What a golden remembers of a case. All of it is part of the stored format.
 *
 * @param inputs the start of a checksum, which tells whether the inputs are the same to the bit
 * @param reference sums of a sample of the reference under fixed signs, which tell whether they are nearly the same
 * @param size the RMS of that sample
 */
public record Snapshot(String inputs, List<Double> reference, double size) {
    private static final int LARGEST_WHOLE = 256;
    private static final int SAMPLED_LINES = 8;
    private static final int SAMPLED_PARTS = 2;
    private static final int SUMS = 3;

    public static Snapshot of(Computation operation, List<Dense> inputs) {
        double[] sample = sample(operation, inputs);
        double norm = Norm.L2.of(
                DoubleStream.concat(DoubleStream.of(0), Arrays.stream(sample).filter(Double::isFinite))
                        .toArray());
        return new Snapshot(checksum(inputs), sums(sample), norm / Math.sqrt(Math.max(1, sample.length)));
    }

    private static double[] sample(Computation operation, List<Dense> inputs) {
        int parts = operation.parts();
        int rows = operation.partSize().rows();
        int columns = operation.partSize().columns();
        if ((long) parts * rows * columns <= LARGEST_WHOLE) {
            return Oracles.reference(
                    operation, inputs, evenly(parts, parts), evenly(rows, rows), evenly(columns, columns));
        }
        int[] someColumns = evenly(columns, SAMPLED_LINES);
        if (!operation.isSampledAsOneMatrix()) {
            return Oracles.reference(
                    operation, inputs, evenly(parts, SAMPLED_PARTS), evenly(rows, SAMPLED_LINES), someColumns);
        }
        return IntStream.of(evenly(parts * rows, SAMPLED_LINES))
                .mapToObj(row -> Oracles.reference(
                        operation, inputs, new int[] {row / rows}, new int[] {row % rows}, someColumns))
                .flatMapToDouble(DoubleStream::of)
                .toArray();
    }

    static List<Double> sums(double[] sample) {
        // Random's sequence is fixed by its specification.
        Random signs = new Random(1);
        double[] sums = new double[SUMS];
        for (double value : sample) {
            for (int sum = 0; sum < SUMS; sum++) {
                sums[sum] += (signs.nextBoolean() ? 1 : -1)
                        * (Double.isFinite(value) ? value : 0)
                        / Math.sqrt(sample.length);
            }
        }
        return Arrays.stream(sums).boxed().toList();
    }

    static String text(List<Double> sums) {
        return sums.stream().map(sum -> Text.digits(sum + 0.0, 8)).collect(Collectors.joining(","));
    }

    /** How far the reference is from a recorded one, if the line has one. */
    OptionalDouble distanceFrom(GoldenLine recorded) {
        if (recorded.field("reference").isEmpty()) {
            return OptionalDouble.empty();
        }
        List<Double> sums = Stream.of(recorded.required("reference").split(",", -1))
                .map(recorded::parse)
                .toList();
        if (sums.size() != SUMS) {
            throw recorded.damaged("its reference must be " + SUMS + " numbers");
        }
        return IntStream.range(0, SUMS)
                .mapToDouble(sum ->
                        sums.get(sum).equals(reference.get(sum)) ? 0 : Math.abs(sums.get(sum) - reference.get(sum)))
                .max();
    }

    private static int[] evenly(int size, int most) {
        int count = Math.min(size, most);
        return IntStream.range(0, count)
                .map(slot -> (int) ((long) slot * (size - 1) / Math.max(1, count - 1)))
                .toArray();
    }

    private static String checksum(List<Dense> operands) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            for (Dense operand : operands) {
                digest.update(ByteBuffer.allocate(8)
                        .putInt(operand.rows())
                        .putInt(operand.columns())
                        .array());
                ByteBuffer bytes = ByteBuffer.allocate(1 << 13);
                for (int index = 0; index < operand.size(); index++) {
                    bytes.putLong(Double.doubleToLongBits(operand.at(index)));
                    if (!bytes.hasRemaining() || index == operand.size() - 1) {
                        digest.update(bytes.flip());
                        bytes.clear();
                    }
                }
            }
            return HexFormat.of().formatHex(digest.digest(), 0, 4);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }
}
