package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import java.util.List;
import java.util.stream.IntStream;

/** How far rounding moves a value: what it really loses, so that a value which fits the format earns no allowance. */
public record Residual(Input input, boolean truncation) {
    /**
     * A finer format can lose more of a value that happens to lie next to one of this format's, so a small loss counts
     * as this share of the unit roundoff, though never as more than {@link #MOST_RAISED} times itself.
     */
    private static final double LEAST_SHARE = 0.25;

    private static final double MOST_RAISED = 256;

    public double of(double value) {
        double size = Math.abs(value);
        Rounding rounding = truncation && input.format().bits() < FloatFormat.FP32.bits()
                ? Rounding.TRUNCATE
                : Rounding.NEAREST_EVEN;
        double lost = Math.abs(input.format().round(size, rounding) - size);
        if (lost == 0 || !Double.isFinite(lost)) {
            return 0;
        }
        // A split also leaves out the product of the low terms, which no residual shows.
        return input.terms() > 1
                ? Math.max(
                        Math.abs(input.keep(size, rounding) - size),
                        ErrorModel.ROUNDING * ErrorModel.roundoff(input, truncation) * size)
                : Math.max(lost, Math.min(LEAST_SHARE * input.format().unitRoundoff() * size, MOST_RAISED * lost));
    }

    public double[] replace(double[] values) {
        for (int j = 0; j < values.length; j++) {
            values[j] = of(values[j]);
        }
        return values;
    }

    public boolean changes(Dense operand) {
        return !input.format().holds(operand.isWide() ? FloatFormat.FP64 : FloatFormat.FP32)
                && operand.find(value -> of(value) > 0) >= 0;
    }

    /**
     * The same for some lines that are quantised, one to a row: the most that any of the format's rules loses. A scale of
     * the kernel's own moves every value, so each counts as losing at least what a value between two codes does on average.
     */
    public Dense ofLines(Lines lines, int[] chosen) {
        List<Scheme> variants = input.scheme().orElseThrow().variants();
        List<double[]> losses = IntStream.of(chosen)
                .parallel()
                .mapToObj(line -> {
                    double[] values = lines.get(line);
                    double[] lost = new double[values.length];
                    for (Scheme variant : variants) {
                        Lines.Coded coded = lines.code(
                                line, values, variant, truncation ? Rounding.TRUNCATE : Rounding.NEAREST_EVEN);
                        for (int at = 0; at < values.length; at++) {
                            double real = Math.abs(coded.codes()[at] * coded.scales()[at] - values[at]);
                            double usual = Math.abs(variant.code().gap(coded.codes()[at]) * coded.scales()[at])
                                    / Math.sqrt(12);
                            lost[at] = Double.isFinite(real)
                                    ? Math.max(lost[at], Math.max(real, Math.min(usual, Math.abs(values[at]))))
                                    : lost[at];
                        }
                    }
                    return lost;
                })
                .toList();
        return Dense.generate(chosen.length, losses.get(0).length, true, (row, column) -> losses.get(row)[column]);
    }
}
