package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the float64 calls show of a kernel that has passed every float32 one: whether, and where, it keeps all 53 bits. */
record Float64Reading(Measured.Fits fits, Optional<Recipe> preset, Optional<Recipe> floor, String summary) {
    static Float64Reading of(Answers answers) {
        ProbeCall[] calls = {ProbeCall.WIDE_A, ProbeCall.WIDE_B, ProbeCall.WIDE_DENSE};
        Predicate<Answer> inexact = answer -> answer.observed() != answer.exact();
        List<Answer> wrong = answers.of(calls).stream().filter(inexact).toList();
        if (wrong.isEmpty()) {
            return new Float64Reading(
                    Measured.Fits.PRESET,
                    Optional.of(Presets.FP64),
                    Optional.of(Presets.FP64),
                    "both inputs keep all 53 bits");
        }
        Function<ProbeCall, Input> input =
                call -> answers.of(call).stream().anyMatch(inexact) ? Presets.FP32.a() : Input.EXACT;
        Recipe inputs = Presets.FP64.withInputs(input.apply(ProbeCall.WIDE_A), input.apply(ProbeCall.WIDE_B));
        boolean narrowSums = inputs.isPreset()
                || new Accumulation(answers, FloatFormat.FP32).accumulatorBits() < Accumulation.WIDEST;
        Optional<Recipe> floor =
                Optional.of(narrowSums ? inputs.withSums(Presets.FP32.accumulator(), 0, Optional.empty()) : inputs);
        List<Answer> singles = answers.of(ProbeCall.WIDE_A, ProbeCall.WIDE_B);
        Predicate<Answer> throughFloat = answer -> Math.abs(answer.observed() / answer.exact() - 1) < 0x1p-23
                && (float) answer.observed() == answer.observed();
        if (singles.stream().allMatch(throughFloat)) {
            return new Float64Reading(
                    Measured.Fits.PRESET, Optional.of(Presets.FP32), floor, "both inputs keep 24 of 53 bits");
        }
        if (!wrong.stream().allMatch(answer -> answer.terms() > 1 || throughFloat.test(answer))) {
            boolean close =
                    wrong.stream().allMatch(answer -> Math.abs(answer.observed() / answer.exact() - 1) < 0x1p-23);
            return new Float64Reading(
                    Measured.Fits.UNRECOGNISED,
                    Optional.empty(),
                    Optional.of(Presets.FP32).filter(unused -> close),
                    EvidenceWords.of(answers.wrong("a float64 value times 1", wrong, calls)));
        }
        String which = Stream.of(ProbeCall.WIDE_A, ProbeCall.WIDE_B)
                .filter(call -> answers.of(call).stream().anyMatch(inexact))
                .map(call -> (call == ProbeCall.WIDE_A ? "A" : "B") + " passes through float32 "
                        + answers.locate(inexact, call))
                .collect(Collectors.joining("; "));
        return new Float64Reading(
                Measured.Fits.MIXED,
                Optional.empty(),
                floor,
                (which.isEmpty()
                                ? "long sums pass through float32 " + answers.locate(inexact, ProbeCall.WIDE_DENSE)
                                : which)
                        + "; the rest is float64");
    }
}
