package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.timing.Verdict;
import dev.gemmguard.timing.internal.SizeSweep;
import dev.gemmguard.timing.internal.Timed;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** A size sweep of the first subject against the last, as text and as JSON. */
public final class SweepOutput {
    private SweepOutput() {}

    /** Adds the JSON keys and returns the text. Only real code can be said to pay. */
    public static String describe(SizeSweep sizes, List<String> names, boolean isReal, Map<String, Object> json) {
        int last = names.size() - 1;
        List<List<String>> rows = new ArrayList<>(
                List.of(List.of("shape", names.get(0), names.get(last), "speed-up", "verdict", "first call")));
        List<Map<String, Object>> points = new ArrayList<>();
        for (int index = 0; index < sizes.shapes().size(); index++) {
            Timed first = sizes.results().get(index).get(0);
            double baseline = sizes.results().get(index).get(last).median();
            String shape = sizes.shapes().get(index).toString();
            rows.add(List.of(
                    shape,
                    Text.seconds(first.median()),
                    Text.seconds(baseline),
                    isReal ? Text.factor(first.speedup()) : "n/a",
                    isReal ? first.verdict().toString() : "not a card's",
                    Text.seconds(first.firstCall())));
            Map<String, Object> point = new LinkedHashMap<>();
            point.put("shape", shape);
            point.put("medianSeconds", first.median());
            point.put("baselineSeconds", baseline);
            point.put("speedup", first.speedup());
            point.put("verdict", first.verdict().toString());
            point.put("firstCallSeconds", first.firstCall());
            points.add(point);
        }
        json.put("sweep", points);
        StringBuilder text = new StringBuilder(Text.table(rows, Set.of(1, 2, 3, 5)));
        if (sizes.shapes().size() > 1) {
            json.put(
                    "fixedCostSeconds",
                    IntStream.rangeClosed(0, last).mapToObj(sizes::fixedCost).toList());
            for (int index = 0; index <= last; index++) {
                text.append("Fixed cost per call of " + names.get(index) + ": " + Text.seconds(sizes.fixedCost(index))
                        + "\n");
            }
        }
        if (isReal) {
            sizes.paysFrom(0).ifPresent(shape -> json.put("paysFrom", shape.toString()));
            text.append(conclusion(sizes, names.get(0)));
        }
        return text.toString();
    }

    private static String conclusion(SizeSweep sizes, String name) {
        Verdict atLargest =
                sizes.results().get(sizes.shapes().size() - 1).get(0).verdict();
        return sizes.paysFrom(0)
                .map(shape -> name + " pays from " + shape + " on.\n")
                .orElse(
                        atLargest == Verdict.INCONCLUSIVE
                                ? "Whether " + name + " pays at the largest size is inconclusive; raise --limit.\n"
                                : name + " does not pay at the largest size tried.\n");
    }
}
