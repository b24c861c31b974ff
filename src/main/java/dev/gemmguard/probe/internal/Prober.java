package dev.gemmguard.probe.internal;

import dev.gemmguard.internal.Memory;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Runs a probe on a kernel that can be called. */
public final class Prober {
    private Prober() {}

    public static Measured measure(Kernel kernel, Lowering operation) {
        Memory.require(20 * operation.elements(), "a probe at " + operation);
        View view = new View(operation);
        Map<ProbeCall, List<Answer>> answers = new EnumMap<>(ProbeCall.class);
        QuantisedOperands quantising = new QuantisedOperands();
        for (ProbeCall call : ProbeCall.values()) {
            // Only a kernel that returns more than float32 can be float64, and it needs no test for narrow partial
            // sums.
            boolean wide = answers.getOrDefault(ProbeCall.PRODUCT, List.of()).stream()
                    .anyMatch(answer ->
                            Double.isFinite(answer.observed()) && (float) answer.observed() != answer.observed());
            if (wide ? call != ProbeCall.CANCEL_NEAR : !call.needsFloat64()) {
                Experiments.trial(call, view.shape(), 0).ifPresent(trial -> {
                    Dense result = kernel.call(
                            operation,
                            List.of(
                                    view.raiseA(trial.a(call.needsFloat64())),
                                    view.raiseB(trial.b(call.needsFloat64()))));
                    Dense lowered = view.lowerC(result);
                    answers.put(call, trial.read(lowered));
                    quantising.record(trial, lowered);
                });
            }
        }
        return quantising.refine(Reading.of(new Answers(view, answers)));
    }
}
