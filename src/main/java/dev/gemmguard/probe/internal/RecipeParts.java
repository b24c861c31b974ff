package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the parts of an arithmetic that is no preset: each operand's format, the sums and the output. */
final class RecipeParts {
    /** TF32 comes last, because it can pass for FP16 and is hardly ever an output. */
    private static final List<FloatFormat> OUTPUTS = Stream.of(FloatFormat.values())
            .filter(format -> format != FloatFormat.FP64)
            .sorted(Comparator.comparing(format -> format == FloatFormat.TF32))
            .toList();

    /** The rules for A and B that fit, with the format that each rounds to. */
    private record Side(InputRule rule, FloatFormat format) {}

    private final Answers answers;
    private final Operand a;
    private final Operand b;
    private final boolean uniform;

    private RecipeParts(Answers answers, Operand a, Operand b) {
        this.answers = answers;
        this.a = a;
        this.b = b;
        uniform = a.isUniform() && b.isUniform();
    }

    /** The most precise arithmetic that explains every answer; where tiles differ, the weakest of them. */
    static Optional<Recipe> fit(Answers answers, Operand a, Operand b) {
        if (a.rules().isEmpty() || b.rules().isEmpty()) {
            return Optional.empty();
        }
        RecipeParts parts = new RecipeParts(answers, a, b);
        for (FloatFormat output : parts.uniform ? OUTPUTS : List.of(FloatFormat.FP32)) {
            for (Side left : parts.sides(a, output, ProbeCall.BITS_A, ProbeCall.TIES_A)) {
                for (Side right : parts.sides(b, output, ProbeCall.BITS_B, ProbeCall.TIES_B)) {
                    Optional<Recipe> found = parts.explainsSingles(left, right, output)
                            ? parts.withSums(left, right, output)
                            : Optional.empty();
                    if (found.isPresent()) {
                        return found;
                    }
                }
            }
        }
        return Optional.empty();
    }

    private List<Side> sides(Operand operand, FloatFormat output, ProbeCall... calls) {
        List<InputRule> rules = !operand.isUniform()
                ? List.of(operand.weakest())
                : new Fit<>(
                                answers.of(calls),
                                InputRule.KNOWN,
                                (rule, answer) -> output.round(rule.apply(answer.x())) == answer.observed())
                        .uniform();
        return rules.stream()
                .flatMap(rule -> rule.formats().stream().map(format -> new Side(rule, format)))
                .toList();
    }

    private boolean explainsSingles(Side left, Side right, FloatFormat output) {
        boolean variesA = answers.view().shape().m() >= answers.view().shape().n();
        return explainsRange(ProbeCall.RANGE_A, left, right, output)
                && explainsRange(ProbeCall.RANGE_B, right, left, output)
                && (!uniform
                        || answers.of(ProbeCall.PRODUCT).stream()
                                .allMatch(answer -> variesA
                                        ? explainsProduct(answer, left, right, output)
                                        : explainsProduct(answer, right, left, output)));
    }

    private boolean explainsRange(ProbeCall call, Side varied, Side other, FloatFormat output) {
        return answers.of(call).stream()
                .allMatch(answer -> Range.explains(varied.format(), other.format(), output, answer)
                        || (!uniform && Range.explains(FloatFormat.FP32, FloatFormat.FP32, output, answer)));
    }

    /** A product of more than 24 bits may be cut, or be the sum of split ones, before it is rounded to the output. */
    private static boolean explainsProduct(Answer answer, Side varied, Side other, FloatFormat output) {
        double product = varied.rule().apply(answer.x()) * other.rule().apply(answer.y());
        int splitBits = Math.min(
                varied.rule().terms() > 1 ? varied.rule().keptBits() : 24,
                other.rule().terms() > 1 ? other.rule().keptBits() : 24);
        double slack =
                varied.rule().keptBits() + other.rule().keptBits() > 24 ? Math.scalb(32 * product, -splitBits) : 0;
        return output.round(product - slack) <= answer.observed() && answer.observed() <= output.round(product + slack);
    }

    private Optional<Recipe> withSums(Side left, Side right, FloatFormat output) {
        Accumulation sums =
                new Accumulation(answers, left.format().spans(right.format()) ? right.format() : left.format());
        boolean isFp8 = Math.max(left.format().width(), right.format().width()) == 8;
        List<Integer> widths = sums.widths.uniform().isEmpty()
                ? sums.widths.mixture()
                : sums.widths.uniform().subList(0, 1);
        if (widths.isEmpty() || !sums.wildCancellations().isEmpty()) {
            return Optional.empty();
        }
        int width = sums.widths.uniform().contains(output.bits()) ? output.bits() : widths.get(widths.size() - 1);
        boolean narrow = output != FloatFormat.FP32;
        if (narrow ? width != output.bits() : width < (isFp8 ? Accumulator.FP8.bits() : output.bits())) {
            return Optional.empty();
        }
        int bits = narrow ? sums.accumulatorBits() : Math.min(width, sums.accumulatorBits());
        boolean partials = narrow && (sums.farIsWiderThan(width) || (sums.losesOnlyFarApart() && bits <= width + 1));
        Optional<Accumulator> accumulator = partials
                ? Optional.of(isFp8 ? Accumulator.FP8 : Presets.FP32.accumulator())
                : accumulator(
                        bits, !narrow && !sums.widths.uniform().isEmpty() && sums.truncates(width), isFp8, output);
        return accumulator
                .map(found -> Presets.FP32
                        .withInputs(left.rule().in(left.format()), right.rule().in(right.format()))
                        .withSums(found, 0, Optional.of(output).filter(unused -> partials))
                        .withOutput(sums.farIsWiderThan(width) ? FloatFormat.FP32 : output))
                .filter(found -> explainsLongSums(found, ProbeCall.DENSE_A, left)
                        && explainsLongSums(found, ProbeCall.DENSE_B, right));
    }

    static Optional<Accumulator> accumulator(int bits, boolean truncates, boolean isFp8, FloatFormat output) {
        if (bits >= FloatFormat.FP32.bits()) {
            return Optional.of(truncates ? Accumulator.TENSOR_CORE : Presets.FP32.accumulator());
        }
        if (isFp8 && bits >= Accumulator.FP8.bits()) {
            return Optional.of(Accumulator.FP8);
        }
        return Stream.of(output, FloatFormat.FP16, FloatFormat.BF16)
                .filter(format -> format.bits() <= bits)
                .findFirst()
                .map(Accumulator::nearest);
    }

    /** Long sums stall in a narrow accumulator, and so say nothing about one. */
    private boolean explainsLongSums(Recipe found, ProbeCall call, Side varied) {
        double slack = found.partials()
                .map(format -> 16 * format.unitRoundoff())
                .orElse(
                        uniform
                                ? 0
                                : Math.scalb(
                                        1.0,
                                        -Math.min(
                                                a.weakest().keptBits(),
                                                b.weakest().keptBits())));
        return found.accumulator().format() != FloatFormat.FP32
                || answers.of(call).stream().allMatch(answer -> {
                    double expected = uniform
                            ? found.output()
                                    .round(answer.terms() * varied.rule().apply(Experiments.DENSE_VALUE))
                            : answer.exact();
                    return Double.compare(answer.observed(), expected) == 0
                            || Math.abs(answer.observed() / expected - 1) <= slack;
                });
    }
}
