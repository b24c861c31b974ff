package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import java.util.List;
import java.util.Map;

/** One bar for each step of a model: the bits that its outputs lose, against float32's 24, when only that step is cheap. */
final class PlanChart {
    private PlanChart() {}

    static List<Map<String, Object>> of(Run run) {
        return Run.grouped(run.of(Kind.PLAN), Entry::label).values().stream()
                .map(plan -> Map.<String, Object>of(
                        "model", plan.get(0).label(),
                        "summary", plan.get(0).fact(Fact.SUMMARY),
                        "notes", plan.get(0).notes(),
                        "steps",
                                plan.stream()
                                        .filter(entry -> entry.has(Figure.EFFECTIVE_BITS))
                                        .map(PlanChart::bar)
                                        .toList()))
                .toList();
    }

    private static Map<String, String> bar(Entry step) {
        double lost = Math.max(0, FloatFormat.FP32.bits() - step.figure(Figure.EFFECTIVE_BITS));
        return Map.of(
                "name",
                step.name(),
                "class",
                step.fact(Fact.PLANNED).equals(step.fact(Fact.MEASURED)) ? "cheap" : "",
                "width",
                Text.fixed(100 * lost / FloatFormat.FP32.bits(), 1),
                "text",
                Text.fixed(lost, 1) + " in " + step.fact(Fact.MEASURED));
    }
}
