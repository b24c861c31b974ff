package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import java.util.stream.DoubleStream;

/** What quantising a step's rows costs each of its values. */
final class QuantisingErrors {
    /** The RMS distance to the nearer of two codes, in gaps between them. */
    private static final double BETWEEN_CODES = 1 / Math.sqrt(12);

    private QuantisingErrors() {}

    /** Of values whose codes are the whole numbers. */
    static double[] ofWholeCodes(double[] values) {
        return DoubleStream.of(values)
                .map(value -> Double.isFinite(value) ? Math.min(BETWEEN_CODES, Math.abs(value)) : 0)
                .toArray();
    }

    /**
     * The most under any of the scheme's rules. Earlier errors move a value between its codes, so it loses what such a value does
     * on average. One that is exact, or that a rule clips, may lose more, and then counts as it really is.
     */
    static double[] sizes(Dense values, int length, Scheme scheme, boolean areExact) {
        Lines lines = new Lines(values.reshaped(values.size() / length, length), true);
        double[] sizes = new double[values.size()];
        for (Scheme rule : scheme.variants()) {
            for (int line = 0; line < values.size() / length; line++) {
                double[] row = lines.get(line);
                Lines.Coded coded = lines.code(line, row, rule, Rounding.NEAREST_EVEN);
                for (int at = 0; at < length; at++) {
                    double gap = Math.abs(rule.code().gap(coded.codes()[at]) * coded.scales()[at]);
                    double real = Math.abs(coded.codes()[at] * coded.scales()[at] - row[at]);
                    double usual = Math.min(BETWEEN_CODES * gap, Math.abs(row[at]));
                    double size = areExact || real > gap / 2 ? Math.max(real, usual) : usual;
                    if (Double.isFinite(size) && size > sizes[line * length + at]) {
                        sizes[line * length + at] = size;
                    }
                }
            }
        }
        return sizes;
    }
}
