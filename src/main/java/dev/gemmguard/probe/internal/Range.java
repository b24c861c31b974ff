package dev.gemmguard.probe.internal;

import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.List;

/** What very large and very small operands show: the input format's exponent range, and flushed subnormals. */
final class Range {
    private Range() {}

    static Fit<FloatFormat> fit(List<Answer> answers, List<FloatFormat> inputs, FloatFormat output) {
        return new Fit<>(answers, inputs, (input, answer) -> {
            double expected = expected(answer, input, output);
            if (!Double.isFinite(expected)) {
                return !Double.isFinite(answer.observed())
                        || answer.observed() == output.round(input.max() * answer.y())
                        || answer.observed() == output.max();
            }
            return answer.observed() == expected
                    || (answer.observed() == 0 && (answer.x() < input.minNormal() || expected < output.minNormal()));
        });
    }

    private static double expected(Answer answer, FloatFormat input, FloatFormat output) {
        return output.round(input.round(answer.x()) * answer.y());
    }

    static String subnormals(List<Answer> answers, FloatFormat input, FloatFormat output) {
        List<Answer> tested = answers.stream()
                .filter(answer -> expected(answer, input, output) > 0
                        && (answer.x() < input.minNormal() || expected(answer, input, output) < output.minNormal()))
                .toList();
        return tested.isEmpty()
                ? "not tested"
                : tested.stream().anyMatch(answer -> answer.observed() == 0) ? "flushed to zero" : "kept";
    }

    static String describe(FloatFormat input) {
        return input.minExponent() == FloatFormat.FP32.minExponent()
                ? "that of float32, or wider"
                : "that of " + Names.of(input) + ", up to " + Text.digits(input.max(), 6);
    }
}
