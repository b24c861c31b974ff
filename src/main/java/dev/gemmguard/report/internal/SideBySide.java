package dev.gemmguard.report.internal;

import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Runs next to each other, by subject and mode. */
public final class SideBySide {
    private SideBySide() {}

    public static Table of(List<Run> runs) {
        List<String> header = new ArrayList<>(List.of("subject", "mode"));
        runs.forEach(run -> header.addAll(List.of(run.label() + ": measured", "RMS rel", "verdict")));
        header.add("error, last / first");
        List<Map<List<String>, List<Entry>>> sides =
                runs.stream().map(Tables::bySubjectAndMode).toList();
        List<List<String>> rows = sides.stream()
                .flatMap(side -> side.keySet().stream())
                .distinct()
                .map(key -> {
                    List<List<Entry>> groups = sides.stream()
                            .map(side -> side.getOrDefault(key, List.of()))
                            .toList();
                    List<String> row = new ArrayList<>(key);
                    groups.forEach(entries -> row.addAll(List.of(
                            Cells.measured(entries),
                            Cells.sci(Run.largest(entries, Figure.RMS_RELATIVE)),
                            Cells.verdict(entries))));
                    row.add(Cells.factor(largestGrowth(groups.get(0), groups.get(groups.size() - 1))));
                    return row;
                })
                .toList();
        return new Table(
                "Side by side",
                header,
                rows,
                IntStream.rangeClosed(0, runs.size())
                        .map(side -> Math.min(3 * side + 3, header.size() - 1))
                        .boxed()
                        .collect(Collectors.toSet()));
    }

    /** Over the cases that both runs have. */
    private static double largestGrowth(List<Entry> first, List<Entry> last) {
        Map<String, List<Entry>> before = Run.grouped(first, Entry::name);
        return last.stream()
                .mapToDouble(entry -> entry.figure(Figure.RMS_RELATIVE)
                        / Run.largest(before.getOrDefault(entry.name(), List.of()), Figure.RMS_RELATIVE))
                .filter(Double::isFinite)
                .max()
                .orElse(Double.NaN);
    }
}
