package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the float64 calls show of a kernel that has passed every float32 one: whether, and where, it keeps all 53 bits. */
record Float64Reading(String name, @Nullable Recipe floor, String summary) {
    static Float64Reading of(Answers answers, String summary) {
        Call[] calls = {Call.WIDE_A, Call.WIDE_B, Call.WIDE_DENSE};
        Predicate<Answer> inexact = answer -> answer.observed() != answer.exact();
        List<Answer> wrong = answers.of(calls).stream().filter(inexact).toList();
        if (wrong.isEmpty()) {
            return new Float64Reading(
                    PrecisionMode.FP64.toString(), Recipe.of(PrecisionMode.FP64), "both inputs keep all 53 bits");
        }
        Recipe float32 = Recipe.of(PrecisionMode.FP32);
        List<Answer> singles = answers.of(Call.WIDE_A, Call.WIDE_B);
        Predicate<Answer> throughFloat = answer -> Math.abs(answer.observed() / answer.exact() - 1) < 0x1p-23
                && (float) answer.observed() == answer.observed();
        if (singles.stream().allMatch(throughFloat)) {
            return new Float64Reading(PrecisionMode.FP32.toString(), float32, summary.replace("all 24", "24 of 53"));
        }
        if (!wrong.stream().allMatch(answer -> answer.terms() > 1 || throughFloat.test(answer))) {
            boolean close =
                    wrong.stream().allMatch(answer -> Math.abs(answer.observed() / answer.exact() - 1) < 0x1p-23);
            return new Float64Reading(
                    Measured.UNRECOGNISED,
                    close ? float32 : null,
                    answers.describeWrong("a float64 value times 1", wrong, calls));
        }
        String which = Stream.of(Call.WIDE_A, Call.WIDE_B)
                .filter(call -> answers.of(call).stream().anyMatch(inexact))
                .map(call ->
                        (call == Call.WIDE_A ? "A" : "B") + " passes through float32 " + answers.locate(inexact, call))
                .collect(Collectors.joining("; "));
        return new Float64Reading(
                Measured.MIXED,
                float32,
                (which.isEmpty() ? "long sums pass through float32 " + answers.locate(inexact, Call.WIDE_DENSE) : which)
                        + "; the rest is float64");
    }
}
