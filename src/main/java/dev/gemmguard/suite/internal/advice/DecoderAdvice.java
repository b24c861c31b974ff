package dev.gemmguard.suite.internal.advice;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.formula.LogitCosts;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.OtherSteps;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * What each format of the cache and the activations, or a quantised twin, costs a language model's logits.
 *
 * @param bits the effective bits that are asked for
 * @param costs by the name of each mode, or of the twin
 */
public record DecoderAdvice(String model, double bits, Map<String, LogitCosts.Cost> costs) {
    /** One thing at a time, and last llama.cpp's default. */
    private static final List<String> USUAL = List.of(
            "fp32+cache=fp16",
            "fp32+cache=bf16",
            "fp32+cache=q8_0",
            "fp32+cache=e4m3/row",
            "fp32+cache=q4_0",
            "fp32+a=fp16",
            "fp32+a=bf16",
            "fp32+a=q8_0",
            "fp32+a=int8/row",
            "fp32+a=e4m3/row",
            "bf16-out16",
            "fp32+a=ggml+cache=fp16");

    public static DecoderAdvice ofModes(BoundProgram model, Advisor.Question question) {
        LogitCosts measure = new LogitCosts(model.layer(), model.inputs());
        List<Recipe> modes =
                question.modes().isEmpty() ? USUAL.stream().map(Recipe::parse).toList() : question.modes();
        Map<String, LogitCosts.Cost> costs = new LinkedHashMap<>();
        for (Recipe mode : modes) {
            requireEmulated(mode);
            costs.put(mode.toString(), measure.of(mode));
        }
        return new DecoderAdvice(model.layer().toString(), question.bits(), costs);
    }

    /** A run makes the roundings of operands and stored values, and would leave out any others unseen. */
    private static void requireEmulated(Recipe mode) {
        boolean hasWideSums = mode.accumulator().format().holds(FloatFormat.FP32)
                && mode.partials().isEmpty()
                && !mode.accumulator().equals(Accumulator.FP8);
        if (!hasWideSums
                || mode.isSplit()
                || mode.isInteger()
                || !mode.steps().equals(OtherSteps.USUAL)
                || mode.scores().isPresent()
                || mode.algorithm() != Recipe.Algorithm.DIRECT) {
            throw new GemmGuardException(
                    "a language model's costs cover the formats of operands, results and the cache, and " + mode
                            + " sets more than those");
        }
    }

    public static DecoderAdvice ofTwin(BoundProgram model, BoundProgram twin, double bits) {
        if (!model.layer().resultSizes().equals(twin.layer().resultSizes())) {
            throw new GemmGuardException(
                    model.layer() + " and " + twin.layer() + " must have vocabularies of the same size");
        }
        LogitCosts.Cost cost = new LogitCosts(model.layer(), model.inputs())
                .of(twin.layer().nodes().get(0));
        return new DecoderAdvice(
                model.layer().toString(), bits, Map.of(twin.layer().toString(), cost));
    }

    private boolean isEnough(LogitCosts.Cost cost) {
        return ModePlan.bitsOf(cost.error()) >= bits;
    }

    public boolean isMet() {
        return costs.values().stream().anyMatch(this::isEnough);
    }

    public Map<String, Object> json() {
        Map<String, Object> each = new LinkedHashMap<>();
        costs.forEach((name, cost) -> each.put(
                name,
                new TreeMap<>(Map.of(
                        "effectiveBits", ModePlan.bitsOf(cost.error()),
                        "kl", cost.predictions().divergence(),
                        "topAgreement", cost.predictions().topAgreement(),
                        "enough", isEnough(cost)))));
        return new TreeMap<>(Map.of(
                "status",
                (isMet() ? Status.PASSED : Status.FAILED).toString(),
                "origin",
                Origin.EMULATED.toString(),
                "bits",
                bits,
                "costs",
                each));
    }

    @Override
    public String toString() {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("with", "bits", "KL a token", "same top token", "enough"));
        costs.forEach((name, cost) -> rows.add(List.of(
                name,
                Text.fixed(ModePlan.bitsOf(cost.error()), 1),
                Text.sci(cost.predictions().divergence()),
                Text.percent(cost.predictions().topAgreement()),
                isEnough(cost) ? "yes" : "no")));
        return Text.table(rows, Set.of(1, 2, 3)) + "\nEmulated on this CPU, against the exact logits of " + model + ". "
                + Text.digits(bits, 3) + " bits are asked for.";
    }
}
