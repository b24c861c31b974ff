package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a probe's answers into a verdict. Each step either learns a property, or ends with an answer that fits no mode. */
final class Reading {
    private static final List<FloatFormat> OUTPUTS = List.of(FloatFormat.FP32, FloatFormat.FP16, FloatFormat.BF16);
    /** A tensor core rounds once per block, so within one, a float16 accumulator acts like a float16 output. */
    private static final int LARGEST_BLOCK = 16;

    private final Answers answers;
    private final Map<String, String> evidence = new LinkedHashMap<>();
    private final List<String> limits;
    private final List<PrecisionMode> twins = new ArrayList<>();
    private final Operand a;
    private final Operand b;

    private Reading(Answers answers) {
        this.answers = answers;
        limits = answers.coverage();
        a = new Operand("A", answers, Call.BITS_A, Call.TIES_A);
        b = new Operand("B", answers, Call.BITS_B, Call.TIES_B);
    }

    static Measured of(Answers answers) {
        return new Reading(answers).readOperands();
    }

    private Measured readOperands() {
        evidence.put("A", a.description());
        evidence.put("B", b.description());
        Stream.of(a, b).forEach(operand -> operand.doubt().ifPresent(limits::add));
        for (Operand operand : List.of(a, b)) {
            if (operand.rules().isEmpty()) {
                return verdict(Measured.UNRECOGNISED, null, operand.description());
            }
        }
        String both = a.description().equals(b.description())
                ? "both inputs keep " + a.description().substring("keeps ".length())
                : "A " + a.description() + "; B " + b.description();
        if (!a.isUniform() || !b.isUniform() || !a.weakest().hasWidthOf(b.weakest())) {
            return verdict(Measured.MIXED, floorOfMixture(), both);
        }
        return readOutput(both);
    }

    /** The weakest operand, provided that nothing else is weaker than a tensor core. */
    private @Nullable Recipe floorOfMixture() {
        InputRule weakest = a.weakest().keptBits() < b.weakest().keptBits() ? a.weakest() : b.weakest();
        for (FloatFormat format : weakest.formats()) {
            Sums sums = new Sums(answers, format);
            boolean inRange = Range.fit(
                            answers.of(Call.RANGE_A, Call.RANGE_B), List.of(FloatFormat.FP32, format), FloatFormat.FP32)
                    .unexplained()
                    .isEmpty();
            boolean denseFits = answers.of(Call.DENSE_A, Call.DENSE_B).stream()
                    .allMatch(answer ->
                            Math.abs(answer.observed() / answer.exact() - 1) <= Math.scalb(1.0, -weakest.keptBits()));
            if (inRange
                    && denseFits
                    && answers.k() > 2
                    && sums.widths.uniform().contains(24)
                    && sums.accumulatorBits() >= 24) {
                return new Recipe(format, weakest.terms(), 24, true, FloatFormat.FP32);
            }
        }
        return null;
    }

    private Measured readOutput(String inputs) {
        InputRule rule = a.weakest();
        if (rule.formats().isEmpty()) {
            return verdict(Measured.UNRECOGNISED, null, inputs + ", as no mode does");
        }
        Fit<FloatFormat> outputs = new Fit<>(answers.of(Call.PRODUCT), OUTPUTS, this::explainsProduct);
        if (outputs.uniform().isEmpty()) {
            return readNarrowResult(outputs);
        }
        FloatFormat output = outputs.uniform().get(0);
        Fit<FloatFormat> ranges = Range.fit(answers.of(Call.RANGE_A, Call.RANGE_B), rule.formats(), output);
        Sums sums = new Sums(answers, rule.formats().get(rule.formats().size() - 1));
        if (output != FloatFormat.FP32 && (sums.farIsWiderThan(output.bits()) || sums.losesOnlyFarApart())) {
            return narrowPartialSums(output.bits());
        }
        if (ranges.uniform().isEmpty()) {
            Predicate<Answer> narrow =
                    new HashSet<>(ranges.beyond(rule.formats().get(0)))::contains;
            return ranges.mixture().isEmpty()
                    ? verdict(
                            Measured.UNRECOGNISED,
                            null,
                            inputs + ", but their exponent range is that of no known format")
                    : verdict(
                            Measured.MIXED,
                            null,
                            inputs + ", with float16's range " + answers.locate(narrow, Call.RANGE_A, Call.RANGE_B)
                                    + " and float32's elsewhere");
        }
        FloatFormat input = ranges.uniform().get(0);
        evidence.put("range", Range.describe(input));
        evidence.put("subnormals", Range.subnormals(answers.of(Call.RANGE_A, Call.RANGE_B), input, output));
        return readAccumulator(inputs, input, output, sums);
    }

    private boolean explainsProduct(FloatFormat output, Answer answer) {
        if (a.weakest().keptBits() > FloatFormat.TF32.bits()) {
            // Split products and truncating accumulators are right to within a few last places.
            return output == FloatFormat.FP32
                    && Math.abs(answer.observed() / answer.exact() - 1)
                            <= Math.scalb(32.0, -a.weakest().keptBits());
        }
        BiPredicate<InputRule, InputRule> gives = (first, second) ->
                output.round(first.apply(answer.x()) * second.apply(answer.y())) == answer.observed();
        return a.rules().stream()
                .anyMatch(ofA -> b.rules().stream().anyMatch(ofB -> gives.test(ofA, ofB) || gives.test(ofB, ofA)));
    }

    /** Single values came back narrow, but products show that it was not the inputs that were cut. */
    private Measured readNarrowResult(Fit<FloatFormat> outputs) {
        int bits = a.weakest().bits();
        List<Answer> products = answers.of(Call.PRODUCT);
        Optional<InputRule> inputs = new Fit<>(
                        products,
                        InputRule.KNOWN,
                        (rule, answer) -> a.rules().stream()
                                .anyMatch(result ->
                                        result.apply((float) (rule.apply(answer.x()) * rule.apply(answer.y())))
                                                == answer.observed()))
                .uniform().stream().findFirst();
        if (inputs.isEmpty()) {
            List<Answer> wrong =
                    outputs.unexplained().isEmpty() ? outputs.beyond(FloatFormat.FP32) : outputs.unexplained();
            return outputs.mixture().isEmpty()
                    ? verdict(
                            Measured.UNRECOGNISED, null, answers.describeWrong("a single product", wrong, Call.PRODUCT))
                    : verdict(
                            Measured.MIXED,
                            null,
                            "results keep "
                                    + outputs.mixture()
                                            .get(outputs.mixture().size() - 1)
                                            .bits() + " bits "
                                    + answers.locate(new HashSet<>(wrong)::contains, Call.PRODUCT)
                                    + ", and more elsewhere");
        }
        evidence.replaceAll((operand, unused) -> "keeps more bits than the result");
        Sums sums = new Sums(answers, FloatFormat.FP16);
        if (sums.farIsWiderThan(bits) || sums.losesOnlyFarApart()) {
            return narrowPartialSums(bits);
        }
        evidence.put("output", bits + " bits");
        return verdict(
                Measured.UNRECOGNISED,
                null,
                "the inputs keep " + InputRule.describe(List.of(inputs.get())) + ", but "
                        + (sums.accumulatorBits() < 24 ? "the accumulator" : "the output") + " only " + bits);
    }

    private Measured narrowPartialSums(int bits) {
        evidence.put("accumulator", "partial sums of " + bits + " bits");
        return verdict(
                Measured.MIXED,
                null,
                "partial sums over stretches of k are cut to " + bits
                        + " bits before they are added, as in split-K with a narrow reduction");
    }

    private Measured readAccumulator(String inputs, FloatFormat input, FloatFormat output, Sums sums) {
        if (!sums.widths.unexplained().isEmpty()) {
            return verdict(
                    Measured.UNRECOGNISED,
                    null,
                    answers.describeWrong(
                            "a sum of two terms", sums.widths.unexplained(), Call.SUM_NEAR, Call.SUM_FAR));
        }
        if (!sums.wildCancellations().isEmpty()) {
            return verdict(
                    Measured.UNRECOGNISED,
                    null,
                    answers.describeWrong("1 + s - 1", sums.wildCancellations(), Call.CANCEL_FAR, Call.CANCEL_NEAR));
        }
        List<Integer> widths = sums.widths.uniform();
        if (widths.isEmpty()) {
            List<Integer> mixture = sums.widths.mixture();
            int narrowest = mixture.isEmpty() ? 4 : mixture.get(mixture.size() - 1);
            // FP8 kernels move their 14-bit sums into float32 now and then, and some float32 kernels finish in float64.
            int enough = input.bits() <= 4 ? 14 : 24;
            if (narrowest < enough) {
                return sums.farIsWiderThan(narrowest)
                        ? narrowPartialSums(narrowest)
                        : verdict(
                                Measured.MIXED,
                                null,
                                inputs + ", but sums keep as few as " + narrowest + " bits "
                                        + answers.locate(
                                                new HashSet<>(sums.widths.beyond(Math.max(narrowest, 24)))::contains,
                                                Call.SUM_NEAR,
                                                Call.SUM_FAR));
            }
            widths = List.of(narrowest);
        }
        int width = widths.contains(output.bits()) ? output.bits() : widths.get(0);
        int accumulator = output == FloatFormat.FP32 ? Math.min(width, sums.accumulatorBits()) : sums.accumulatorBits();
        boolean truncates = output == FloatFormat.FP32
                && sums.truncates(width)
                && widths.contains(width)
                && !sums.widths.uniform().isEmpty();
        String rounding = output != FloatFormat.FP32
                ? ""
                : truncates ? ", truncated" : sums.rounds(width) ? ", rounded to nearest" : "";
        evidence.put(
                "accumulator",
                answers.k() < (output == FloatFormat.FP32 ? 2 : 3)
                        ? "not measured"
                        : accumulator >= Sums.WIDEST ? "no loss seen" : accumulator + " bits" + rounding);
        evidence.put("output", output.bits() + " bits" + (output == FloatFormat.FP32 ? " or more" : ""));
        int terms = input == FloatFormat.FP32 && truncates ? 3 : a.weakest().terms();
        // The modes are listed with the wider accumulator first.
        Optional<PrecisionMode> mode = Arrays.stream(PrecisionMode.values())
                .filter(candidate -> {
                    Recipe recipe = Recipe.of(candidate);
                    return recipe.input() == (terms == 3 ? FloatFormat.BF16 : input)
                            && recipe.terms() == terms
                            && recipe.output() == output
                            && recipe.accumulatorBits() <= accumulator;
                })
                .findFirst();
        if (mode.isEmpty() || (output != FloatFormat.FP32 && width != output.bits())) {
            return verdict(
                    Measured.UNRECOGNISED,
                    null,
                    inputs + "; with an accumulator of " + Math.min(accumulator, 24) + " bits and an output of " + width
                            + ", that is no known mode");
        }
        noteTwins(mode.get(), !rounding.isEmpty());
        String rest = terms == 3
                ? ", but the accumulator truncates"
                : mode.get() == PrecisionMode.FP16_ACC16
                        ? "; the accumulator keeps 11"
                        : output == FloatFormat.FP32 ? "" : "; the output keeps " + output.bits();
        return readLongSums(mode.get(), inputs + (input == FloatFormat.FP16 ? ", with float16's range" : "") + rest);
    }

    private void noteTwins(PrecisionMode mode, boolean roundingSeen) {
        if (mode == PrecisionMode.FP32 && !roundingSeen && answers.k() == 1) {
            twins.add(PrecisionMode.BF16X9);
        }
        if (mode == PrecisionMode.FP16_OUT16 && answers.k() <= LARGEST_BLOCK) {
            twins.add(PrecisionMode.FP16_ACC16);
        }
        if (mode == PrecisionMode.BF16X9) {
            limits.add("bf16x9 cannot be told from float32 products in an accumulator that truncates");
        }
        twins.forEach(twin -> limits.add("at this k, " + mode + " cannot be told from " + twin));
    }

    /** The dense calls reach what single products miss: any one position, in any one element. */
    private Measured readLongSums(PrecisionMode mode, String summary) {
        FloatFormat output = Recipe.of(mode).output();
        List<Answer> wrong = Stream.concat(a.wrongSums(Call.DENSE_A, output), b.wrongSums(Call.DENSE_B, output))
                .toList();
        if (mode == PrecisionMode.FP16_ACC16) {
            limits.add("long sums are not exact in a float16 accumulator, so they were not used");
        } else if (wrong.stream()
                .anyMatch(answer -> !(Math.abs(answer.observed() / answer.exact() - 1)
                        < Math.min(0.01, 0.5 / answer.terms() + 0x1p-7)))) {
            return verdict(
                    Measured.UNRECOGNISED,
                    null,
                    answers.describeWrong("a long sum", wrong, Call.DENSE_A, Call.DENSE_B));
        } else if (!wrong.isEmpty()) {
            return verdict(
                    Measured.MIXED,
                    null,
                    "single products fit " + mode + ", but long sums lose bits "
                            + answers.locate(new HashSet<>(wrong)::contains, Call.DENSE_A, Call.DENSE_B));
        }
        return mode == PrecisionMode.FP32 && !answers.of(Call.WIDE_A).isEmpty()
                ? readFloat64(summary)
                : verdict(mode.toString(), Recipe.of(mode), summary);
    }

    private Measured readFloat64(String summary) {
        Float64Reading wide = Float64Reading.of(answers, summary);
        if (wide.name().equals(PrecisionMode.FP64.toString())) {
            evidence.putAll(Map.of("A", "keeps all 53 bits", "B", "keeps all 53 bits", "output", "53 bits"));
        }
        return verdict(wide.name(), wide.floor(), wide.summary());
    }

    private Measured verdict(String name, @Nullable Recipe floor, String summary) {
        return new Measured(
                name, floor, summary, Collections.unmodifiableMap(evidence), List.copyOf(limits), List.copyOf(twins));
    }
}
