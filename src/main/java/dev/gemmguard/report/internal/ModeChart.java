package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.DoubleFunction;
import java.util.stream.IntStream;

/** Every case's error as a dot, one row for each mode, on one logarithmic axis. Places are percentages of its width. */
final class ModeChart {
    private static final int MOST_TICKS = 6;

    private ModeChart() {}

    static Optional<Map<String, Object>> of(Run run) {
        DoubleSummaryStatistics logs = run.of(Kind.BUDGET).stream()
                .mapToDouble(entry -> entry.figure(Figure.RMS_RELATIVE))
                .filter(error -> error > 0)
                .map(Math::log10)
                .summaryStatistics();
        if (logs.getCount() == 0) {
            return Optional.empty();
        }
        int low = (int) Math.floor(logs.getMin());
        int step = Math.max(1, Parallel.ceilDiv((int) Math.ceil(logs.getMax()) - low, MOST_TICKS));
        int ticks = Math.max(1, Parallel.ceilDiv((int) Math.ceil(logs.getMax()) - low, step));
        DoubleFunction<String> place =
                error -> Text.fixed(Math.max(0, 100 * (Math.log10(error) - low) / (ticks * step)), 1);
        return Optional.of(Map.of(
                "ticks",
                        IntStream.rangeClosed(0, ticks)
                                .map(tick -> low + tick * step)
                                .mapToObj(power -> Map.of("at", place.apply(Math.pow(10, power)), "text", "1e" + power))
                                .toList(),
                "rows",
                        BudgetTable.byMode(run).values().stream()
                                .map(cases -> Map.of(
                                        "mode", cases.get(0).mode(),
                                        "median", place.apply(BudgetTable.median(cases, Figure.RMS_RELATIVE)),
                                        "dots",
                                                Run.grouped(
                                                                cases,
                                                                entry -> List.of(
                                                                        place.apply(entry.figure(Figure.RMS_RELATIVE)),
                                                                        entry.failed()))
                                                        .values()
                                                        .stream()
                                                        .map(same -> same.get(0))
                                                        .map(entry -> Map.of(
                                                                "at",
                                                                place.apply(entry.figure(Figure.RMS_RELATIVE)),
                                                                "class",
                                                                entry.failed() ? "failed" : "",
                                                                "title",
                                                                entry.title() + ": "
                                                                        + Text.sci(entry.figure(Figure.RMS_RELATIVE))))
                                                        .toList()))
                                .toList()));
    }
}
