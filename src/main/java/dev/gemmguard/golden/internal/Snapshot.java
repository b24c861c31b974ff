package dev.gemmguard.golden.internal;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What a golden remembers of a case: a checksum of its inputs, and EJML's results, whole or as a fixed sample.
 *
 * @param slack how far a stored value may be off, over the largest; 0 for products, whose bits EJML fixes
 * @param precision {@code float32} or {@code float64}, for the type of the inputs
 */
public record Snapshot(String name, String precision, String inputs, Map<String, Double> values, double slack) {
    private static final int LARGEST_WHOLE = 256;
    private static final int SAMPLED_LINES = 8;

    /** Exponentials differ in their last bits between JVMs. */
    private static final double SLACK = 1e-9;

    public static Snapshot of(String name, boolean wide, Computation operation, List<Dense> inputs) {
        Size size = operation.partSize();
        boolean whole = (long) operation.parts() * size.elements() <= LARGEST_WHOLE;
        int[] parts = evenly(operation.parts(), whole ? operation.parts() : 2);
        int[] rows = evenly(size.rows(), whole ? size.rows() : SAMPLED_LINES);
        int[] columns = evenly(size.columns(), whole ? size.columns() : SAMPLED_LINES);
        double[] reference = Oracles.reference(operation, inputs, parts, rows, columns);
        Map<String, Double> values = new LinkedHashMap<>();
        for (int index = 0; index < reference.length; index++) {
            values.put(
                    "C[" + (operation.parts() > 1 ? parts[index / columns.length / rows.length] + "," : "")
                            + rows[index / columns.length % rows.length] + "," + columns[index % columns.length] + "]",
                    reference[index] + 0.0);
        }
        return new Snapshot(
                name,
                wide ? "float64" : "float32",
                checksum(inputs),
                values,
                operation instanceof Lowering ? 0 : SLACK);
    }

    /** Part of the stored format, as is the checksum: neither may change within a version. */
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
            return HexFormat.of().formatHex(digest.digest());
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }

    String fileName() {
        return Names.fileName(name) + "." + precision + ".txt";
    }

    Map<String, String> entries() {
        Map<String, String> entries = new LinkedHashMap<>();
        entries.put("case", GoldenFile.word(name));
        entries.put("inputs-sha256", inputs);
        values.forEach((place, value) -> entries.put(place, Text.digits(value, 17)));
        return entries;
    }

    /** How a stored reference differs from this one. */
    Optional<String> differenceFrom(GoldenFile file) {
        String stored = file.entries.getOrDefault("inputs-sha256", "");
        if (!stored.matches("[0-9a-f]{64}")) {
            throw file.damaged("inputs-sha256", "it has no valid checksum of the inputs");
        }
        if (!stored.equals(inputs)) {
            return Optional.of("the inputs are not the ones recorded in " + file.path);
        }
        double largest = values.values().stream()
                .mapToDouble(Math::abs)
                .filter(Double::isFinite)
                .max()
                .orElse(0);
        for (Map.Entry<String, Double> value : values.entrySet()) {
            if (!file.entries.containsKey(value.getKey())) {
                throw file.damaged("", value.getKey() + " is missing");
            }
            double recorded = file.number(value.getKey(), "");
            if (Double.compare(recorded, value.getValue()) != 0
                    && !(Math.abs(recorded - value.getValue()) <= slack * largest)) {
                return Optional.of((slack == 0 ? "EJML" : "the reference") + " gives " + value.getKey() + " = "
                        + Text.digits(value.getValue(), 17) + ", but " + file.path + " has "
                        + Text.digits(recorded, 17));
            }
        }
        return Optional.empty();
    }
}
