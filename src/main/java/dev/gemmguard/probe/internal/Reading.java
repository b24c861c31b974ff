package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.probe.internal.Evidence.Property;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Turns a probe's answers into a verdict. Each step either learns a property, or ends with an answer that fits no mode. */
final class Reading {
    private static final List<FloatFormat> OUTPUTS = Presets.ALL.stream()
            .filter(preset -> !preset.isWide())
            .map(Recipe::output)
            .distinct()
            .sorted()
            .toList();
    /** A tensor core rounds once per block, so within one, a float16 accumulator acts like a float16 output. */
    private static final int LARGEST_BLOCK = 16;

    private final Answers answers;
    private final Map<Property, Evidence> evidence = new EnumMap<>(Property.class);
    private final List<String> limits;
    private final List<Recipe> twins = new ArrayList<>();
    private final Operand a;
    private final Operand b;

    private Reading(Answers answers) {
        this.answers = answers;
        limits = answers.coverage();
        a = new Operand("A", answers, ProbeCall.BITS_A, ProbeCall.TIES_A);
        b = new Operand("B", answers, ProbeCall.BITS_B, ProbeCall.TIES_B);
    }

    static Measured of(Answers answers) {
        return new Reading(answers).readOperands();
    }

    private Measured readOperands() {
        evidence.put(Property.A, a.evidence());
        evidence.put(Property.B, b.evidence());
        Stream.of(a, b).forEach(operand -> operand.doubt().ifPresent(limits::add));
        for (Operand operand : List.of(a, b)) {
            if (operand.rules().isEmpty()) {
                return wrong(operand.evidence());
            }
        }
        String both = EvidenceWords.both(a.evidence(), b.evidence());
        if (!a.isUniform() || !b.isUniform() || !a.weakest().hasWidthOf(b.weakest())) {
            return mixed(both);
        }
        return readOutput(both);
    }

    private Measured readOutput(String inputs) {
        InputRule rule = a.weakest();
        if (rule.formats().isEmpty()) {
            return unrecognised(inputs + ", as no format does");
        }
        Fit<FloatFormat> outputs = new Fit<>(answers.of(ProbeCall.PRODUCT), OUTPUTS, this::explainsProduct);
        if (outputs.uniform().isEmpty()) {
            return readNarrowResult(outputs);
        }
        FloatFormat output = outputs.uniform().get(0);
        Fit<FloatFormat> ranges = Range.fit(answers.of(ProbeCall.RANGE_A, ProbeCall.RANGE_B), rule.formats(), output);
        Accumulation sums = new Accumulation(
                answers, Collections.max(rule.formats(), Comparator.comparingInt(FloatFormat::minExponent)));
        if (output != FloatFormat.FP32 && (sums.farIsWiderThan(output.bits()) || sums.losesOnlyFarApart())) {
            return narrowPartialSums(output.bits());
        }
        if (ranges.uniform().isEmpty()) {
            Predicate<Answer> narrow =
                    new HashSet<>(ranges.beyond(rule.formats().get(0)))::contains;
            return ranges.mixture().isEmpty()
                    ? unrecognised(inputs + ", but their exponent range is that of no known format")
                    : mixed(inputs + ", with float16's range "
                            + answers.locate(narrow, ProbeCall.RANGE_A, ProbeCall.RANGE_B)
                            + " and float32's elsewhere");
        }
        FloatFormat input = ranges.uniform().get(0);
        evidence.put(Property.RANGE, new Evidence.RangeOf(input));
        evidence.put(
                Property.SUBNORMALS, Range.subnormals(answers.of(ProbeCall.RANGE_A, ProbeCall.RANGE_B), input, output));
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
        List<Answer> products = answers.of(ProbeCall.PRODUCT);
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
                    ? wrong(answers.wrong("a single product", wrong, ProbeCall.PRODUCT))
                    : mixed("results keep "
                            + outputs.mixture()
                                    .get(outputs.mixture().size() - 1)
                                    .bits() + " bits "
                            + answers.locate(new HashSet<>(wrong)::contains, ProbeCall.PRODUCT)
                            + ", and more elsewhere");
        }
        evidence.replaceAll((operand, unused) -> Evidence.Plain.WIDER_THAN_RESULT);
        Accumulation sums = new Accumulation(answers, FloatFormat.FP16);
        if (sums.farIsWiderThan(bits) || sums.losesOnlyFarApart()) {
            return narrowPartialSums(bits);
        }
        evidence.put(Property.OUTPUT, new Evidence.Width(bits, Optional.empty()));
        return unrecognised("the inputs keep " + EvidenceWords.bits(Evidence.Keeps.of(List.of(inputs.get()))) + ", but "
                + (sums.accumulatorBits() < 24 ? "the accumulator" : "the output") + " only " + bits);
    }

    private Measured narrowPartialSums(int bits) {
        evidence.put(Property.ACCUMULATOR, new Evidence.PartialSums(bits));
        return mixed("partial sums over stretches of k are cut to " + bits
                + " bits before they are added, as in split-K with a narrow reduction");
    }

    private Measured readAccumulator(String inputs, FloatFormat input, FloatFormat output, Accumulation sums) {
        if (!sums.widths.unexplained().isEmpty()) {
            return wrong(answers.wrong(
                    "a sum of two terms", sums.widths.unexplained(), ProbeCall.SUM_NEAR, ProbeCall.SUM_FAR));
        }
        if (!sums.wildCancellations().isEmpty()) {
            return wrong(
                    answers.wrong("1 + s - 1", sums.wildCancellations(), ProbeCall.CANCEL_FAR, ProbeCall.CANCEL_NEAR));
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
                        : mixed(inputs + ", but sums keep as few as " + narrowest + " bits "
                                + answers.locate(
                                        new HashSet<>(sums.widths.beyond(Math.max(narrowest, 24)))::contains,
                                        ProbeCall.SUM_NEAR,
                                        ProbeCall.SUM_FAR));
            }
            widths = List.of(narrowest);
        }
        int width = widths.contains(output.bits()) ? output.bits() : widths.get(0);
        int accumulator = output == FloatFormat.FP32 ? Math.min(width, sums.accumulatorBits()) : sums.accumulatorBits();
        boolean truncates = output == FloatFormat.FP32
                && sums.truncates(width)
                && widths.contains(width)
                && !sums.widths.uniform().isEmpty();
        Optional<Rounding> rounding = Optional.of(truncates ? Rounding.TRUNCATE : Rounding.NEAREST_EVEN)
                .filter(unused -> truncates || (output == FloatFormat.FP32 && sums.rounds(width)));
        evidence.put(
                Property.ACCUMULATOR,
                answers.k() < (output == FloatFormat.FP32 ? 2 : 3)
                        ? Evidence.Plain.NOT_MEASURED
                        : accumulator >= Accumulation.WIDEST
                                ? Evidence.Plain.NO_LOSS
                                : new Evidence.Width(accumulator, rounding));
        evidence.put(
                Property.OUTPUT,
                output == FloatFormat.FP32
                        ? new Evidence.AtLeast(output.bits())
                        : new Evidence.Width(output.bits(), Optional.empty()));
        int terms = input == FloatFormat.FP32 && truncates ? 3 : a.weakest().terms();
        Input kept = terms == 3 ? Presets.BF16X9.a() : new Input(input, terms);
        // The presets are listed with the wider accumulator first.
        Optional<Recipe> mode = Presets.ALL.stream()
                .filter(preset -> preset.a().equals(kept)
                        && preset.output() == output
                        && preset.accumulator().bits() <= accumulator)
                .findFirst();
        if (mode.isEmpty() || (output != FloatFormat.FP32 && width != output.bits())) {
            return unrecognised(inputs + "; with an accumulator of " + Math.min(accumulator, 24)
                    + " bits and an output of " + width + ", that is no preset");
        }
        noteTwins(mode.get(), rounding.isPresent());
        if (sums.accumulatorBits() >= Accumulation.WIDEST) {
            twins.add(mode.get().withSums(Presets.FP64.accumulator(), 0, Optional.empty()));
        }
        Recipe floor = mode.get()
                .withSums(
                        RecipeParts.accumulator(accumulator, truncates, input.width() == 8, output)
                                .orElse(mode.get().accumulator()),
                        0,
                        Optional.empty());
        String rest = terms == 3
                ? ", but the accumulator truncates"
                : mode.get().accumulator().format() != FloatFormat.FP32
                        ? "; the accumulator keeps " + output.bits()
                        : output == FloatFormat.FP32 ? "" : "; the output keeps " + output.bits();
        return readLongSums(
                mode.get(), floor, inputs + (input == FloatFormat.FP16 ? ", with float16's range" : "") + rest);
    }

    private void noteTwins(Recipe mode, boolean roundingSeen) {
        if (mode.equals(Presets.FP32) && !roundingSeen && answers.k() == 1) {
            twins.add(Presets.BF16X9);
        }
        if (mode.equals(Presets.FP16_OUT16) && answers.k() <= LARGEST_BLOCK) {
            twins.add(Presets.FP16_ACC16);
        }
        if (mode.equals(Presets.BF16X9)) {
            limits.add("bf16x9 cannot be told from float32 products in an accumulator that truncates");
        }
        twins.forEach(twin -> limits.add("at this k, " + mode + " cannot be told from " + twin));
    }

    /** The dense calls reach what single products miss: any one position, in any one element. */
    private Measured readLongSums(Recipe mode, Recipe floor, String summary) {
        FloatFormat output = mode.output();
        List<Answer> wrong = Stream.concat(
                        a.wrongSums(ProbeCall.DENSE_A, output), b.wrongSums(ProbeCall.DENSE_B, output))
                .toList();
        if (mode.accumulator().format() != FloatFormat.FP32) {
            limits.add("long sums are not exact in a float16 accumulator, so they were not used");
        } else if (wrong.stream()
                .anyMatch(answer -> !(Math.abs(answer.observed() / answer.exact() - 1)
                        < Math.min(0.01, 0.5 / answer.terms() + 0x1p-7)))) {
            return wrong(answers.wrong("a long sum", wrong, ProbeCall.DENSE_A, ProbeCall.DENSE_B));
        } else if (!wrong.isEmpty()) {
            return mixed("single products fit " + mode + ", but long sums lose bits "
                    + answers.locate(new HashSet<>(wrong)::contains, ProbeCall.DENSE_A, ProbeCall.DENSE_B));
        }
        return mode.equals(Presets.FP32) && !answers.of(ProbeCall.WIDE_A).isEmpty()
                ? readFloat64()
                : verdict(Measured.Fits.PRESET, Optional.of(mode), Optional.of(floor), summary);
    }

    private Measured readFloat64() {
        Float64Reading wide = Float64Reading.of(answers);
        if (wide.preset().equals(Optional.of(Presets.FP64))) {
            Stream.of(Property.A, Property.B)
                    .forEach(operand -> evidence.put(operand, new Evidence.Keeps(53, 1, Set.of())));
            evidence.put(Property.OUTPUT, new Evidence.Width(53, Optional.empty()));
        }
        twins.clear();
        return verdict(wide.fits(), wide.preset(), wide.floor(), wide.summary());
    }

    private Measured wrong(Evidence answer) {
        return unrecognised(EvidenceWords.of(answer));
    }

    private Measured unrecognised(String summary) {
        return verdict(Measured.Fits.UNRECOGNISED, Optional.empty(), RecipeParts.fit(answers, a, b), summary);
    }

    private Measured mixed(String summary) {
        return verdict(Measured.Fits.MIXED, Optional.empty(), RecipeParts.fit(answers, a, b), summary);
    }

    private Measured verdict(Measured.Fits fits, Optional<Recipe> preset, Optional<Recipe> floor, String summary) {
        floor.ifPresent(found -> twins.addAll(lookAlikes(found)));
        return new Measured(fits, preset, floor, summary, evidence, limits, twins);
    }

    /** A short k cannot tell narrow partial sums from a narrow accumulator, and no experiment tells E5M2's two forms apart. */
    private List<Recipe> lookAlikes(Recipe found) {
        FloatFormat sums = found.accumulator().format();
        UnaryOperator<Input> fnuz =
                input -> input.format() == FloatFormat.E5M2 ? Input.of(FloatFormat.E5M2FNUZ) : input;
        return Stream.of(
                        found.withInputs(fnuz.apply(found.a()), fnuz.apply(found.b())),
                        sums.width() > 16 || answers.k() >= Experiments.STRIDED_FROM
                                ? found
                                : found.withSums(Presets.FP32.accumulator(), 0, Optional.of(sums)))
                .filter(twin -> !twin.equals(found))
                .toList();
    }
}
