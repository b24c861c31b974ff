package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import java.util.List;

/** What very large and very small operands show: the input format's exponent range, and flushed subnormals. */
final class Range {
    private Range() {}

    static Fit<FloatFormat> fit(List<Answer> answers, List<FloatFormat> inputs, FloatFormat output) {
        return new Fit<>(answers, inputs, (input, answer) -> explains(input, input, output, answer));
    }

    /** Whether the answer is that of these formats for the varied operand, the other one and the result. */
    static boolean explains(FloatFormat input, FloatFormat other, FloatFormat output, Answer answer) {
        double expected = output.round(input.round(answer.x()) * other.round(answer.y()));
        if (!Double.isFinite(expected)) {
            double saturated = Math.min(input.max(), input.round(answer.x(), Rounding.TRUNCATE))
                    * Math.min(other.max(), answer.y());
            return !Double.isFinite(answer.observed())
                    || answer.observed() == output.round(saturated)
                    || answer.observed() == output.round(input.max() * answer.y())
                    || answer.observed() == output.max();
        }
        return answer.observed() == expected
                || (answer.observed() == 0 && (answer.x() < input.minNormal() || expected < output.minNormal()));
    }

    private static double expected(Answer answer, FloatFormat input, FloatFormat output) {
        return output.round(input.round(answer.x()) * answer.y());
    }

    static Evidence subnormals(List<Answer> answers, FloatFormat input, FloatFormat output) {
        List<Answer> tested = answers.stream()
                .filter(answer -> expected(answer, input, output) > 0
                        && (answer.x() < input.minNormal() || expected(answer, input, output) < output.minNormal()))
                .toList();
        return tested.isEmpty()
                ? Evidence.Plain.NOT_TESTED
                : tested.stream().anyMatch(answer -> answer.observed() == 0)
                        ? Evidence.Plain.FLUSHED
                        : Evidence.Plain.KEPT;
    }
}
