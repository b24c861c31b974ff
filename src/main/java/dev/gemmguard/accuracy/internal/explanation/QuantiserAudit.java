package dev.gemmguard.accuracy.internal.explanation;

import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.ScaleRule;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/**
 * Holds someone's codes and scales to the values that they were made from.
 *
 * @param rules the known rules that give these scales
 */
public record QuantiserAudit(List<ScaleRule> rules, List<Finding> findings, List<String> notes) {
    /** Scales that follow no known rule may be a search's or a calibration's, and may cost this much more than the worst rule. */
    private static final double ROOM = 1.5;

    /** A scale may have been stored in 16 bits after the codes were chosen. */
    private static final List<FloatFormat> STORED = List.of(FloatFormat.BF16, FloatFormat.FP16, FloatFormat.FP32);

    /**
     * What quantising cost.
     *
     * @param clipped values beyond the largest code by more than rounding explains
     * @param vanished values that became zero
     */
    public record Loss(double normwise, double maxAbsolute, long clipped, long vanished) {
        public static Loss of(Dense source, Scaled values) {
            double errors = 0;
            double squares = 0;
            double largest = 0;
            long clipped = 0;
            long vanished = 0;
            for (int index = 0; index < source.size(); index++) {
                double error = Math.abs(values.at(index) - source.at(index));
                double code = values.codes().at(index);
                errors += error * error;
                squares += source.at(index) * source.at(index);
                largest = Math.max(largest, error);
                clipped += (code == values.code().max() || code == values.code().min())
                                && error
                                        > 0.501
                                                * Math.abs(values.code().gap(code)
                                                        * values.scaling().multiplier(values.blockOf(index)))
                        ? 1
                        : 0;
                vanished += values.at(index) == 0 && source.at(index) != 0 ? 1 : 0;
            }
            return new Loss(errors == 0 ? 0 : Math.sqrt(errors / squares), largest, clipped, vanished);
        }
    }

    public static QuantiserAudit of(Dense source, Scaled theirs, Scheme scheme) {
        Dense scales = theirs.scaling().scales();
        double slack = 0x1p-21
                + (theirs.family() == Scheme.Family.MX || theirs.family() == Scheme.Family.NVFP4
                        ? 0
                        : STORED.stream()
                                .filter(format -> scales.find(scale -> format.round(scale) != scale) < 0)
                                .findFirst()
                                .orElse(FloatFormat.FP32)
                                .unitRoundoff());
        List<Finding> findings = new ArrayList<>();
        List<String> notes = new ArrayList<>();
        List<ScaleRule> rules = new ArrayList<>();
        double worst = 0;
        for (Scheme variant : scheme.withAnyRule().variants()) {
            Scaled ours = Lines.quantise(source, variant, "the source");
            worst = Math.max(worst, Loss.of(source, ours).normwise());
            if (hasScalesOf(ours, theirs, slack)) {
                rules.add(variant.usualRule());
            }
        }
        double loss = Loss.of(source, theirs).normwise();
        if (scheme.rule().filter(rule -> !rules.contains(rule)).isPresent()) {
            findings.add(Finding.Cause.WRONG_RESULT.says("the scales do not follow the rule " + scheme.usualRule()));
        } else if (rules.isEmpty() && !(loss <= ROOM * worst)) {
            findings.add(Finding.Cause.WRONG_RESULT.says("the scales follow no known rule, and the error is "
                    + Text.times(loss / worst) + " that of the worst of them"));
        } else if (rules.isEmpty()) {
            notes.add("the scales follow no known rule, but cost no more than such scales do");
        }
        BitSet wrong = Spread.where(source.size(), index -> !isNearest(source.at(index), theirs, index, slack));
        if (!wrong.isEmpty()) {
            int first = wrong.nextSetBit(0);
            findings.add(Finding.Cause.WRONG_RESULT.says(wrong.cardinality() + " of " + source.size()
                    + " codes are not the nearest under their own scales, the first at row " + first / source.columns()
                    + ", column " + first % source.columns() + ": " + Text.digits(source.at(first), 6) + " became "
                    + Text.digits(theirs.at(first), 6)));
            notes.add(
                    wrong.stream().allMatch(index -> Math.abs(theirs.at(index)) < Math.abs(source.at(index)))
                            ? "every wrong code is too small: look for truncation, or a cast that saturates early"
                            : "methods such as GPTQ and AWQ choose other codes on purpose; for those, only the loss applies");
        }
        return new QuantiserAudit(rules, findings, notes);
    }

    /** Blocks of zeros may have any scale. */
    private static boolean hasScalesOf(Scaled ours, Scaled theirs, double slack) {
        return IntStream.range(0, ours.size()).allMatch(index -> {
            double own = ours.scaling().multiplier(ours.blockOf(index));
            return ours.at(index) == 0
                    || Math.abs(theirs.scaling().multiplier(theirs.blockOf(index)) - own) <= 2 * slack * Math.abs(own);
        });
    }

    /** A value within the scale's own precision of a tie may go either way. */
    private static boolean isNearest(double value, Scaled theirs, int index, double slack) {
        int block = theirs.blockOf(index);
        double scale = theirs.scaling().multiplier(block);
        double code = theirs.codes().at(index);
        double units = value / scale;
        double room = Math.abs(units)
                * 2
                * (theirs.family() == Scheme.Family.GGML
                        ? Math.max(slack, FloatFormat.FP16.minSubnormal() / Math.abs(scale))
                        : slack);
        DoubleUnaryOperator nearest =
                each -> theirs.code().nearest(each + theirs.scaling().zero(block), Rounding.NEAREST_EVEN);
        // Symmetric quantisers may leave the most negative integer unused.
        return scale == 0
                || (code >= nearest.applyAsDouble(units - room)
                        && code
                                <= Math.max(
                                        nearest.applyAsDouble(units + room),
                                        theirs.code().min() < 0 ? -theirs.code().max() : 0));
    }
}
