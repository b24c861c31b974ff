package dev.gemmguard.report.internal;

import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Peaks;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What each mode costs and buys. Medians stand for a mode, because its worst case says more about that case's data. */
final class BudgetTable {
    static final String EXPLANATION =
            "Errors are root mean squares, relative to each element's size. The typical one is the median over the cases;"
                    + " the worst is the largest, on the hardest data. Digits to trust are the decimal digits that every element of a typical case gets right."
                    + " A speed-up is over fp32: measured, or for an emulated card its maker's published peak.";

    private BudgetTable() {}

    /** The cases that have an error, by mode in the order of the presets. */
    static Map<String, List<Entry>> byMode(Run run) {
        List<String> order = Presets.ALL.stream().map(Recipe::toString).toList();
        return Run.grouped(
                run.of(Kind.BUDGET).stream()
                        .filter(entry -> entry.has(Figure.RMS_RELATIVE))
                        .sorted(Comparator.<Entry>comparingInt(entry -> Math.floorMod(
                                        order.indexOf(entry.mode().replaceFirst("\\+.*", "")), order.size() + 1))
                                .thenComparing(Entry::mode))
                        .toList(),
                Entry::mode);
    }

    /** One row for each mode. */
    static Table brief(Run run) {
        return new Table(
                "Error budget",
                List.of("mode", "typical error", "worst error", "digits to trust", "speed-up", "cases", "verdict"),
                byMode(run).values().stream()
                        .map(cases -> List.of(
                                cases.get(0).mode(),
                                Cells.sci(median(cases, Figure.RMS_RELATIVE)),
                                Cells.sci(Run.largest(cases, Figure.RMS_RELATIVE)),
                                digits(cases),
                                speed(run, cases),
                                String.valueOf(cases.size()),
                                Cells.verdict(run.entries().stream()
                                        .filter(entry ->
                                                entry.mode().equals(cases.get(0).mode()))
                                        .toList())))
                        .toList(),
                Set.of(1, 2, 3, 5));
    }

    /** One row for each mode and subject. */
    static Table bySubject(Run run) {
        return new Table(
                "By mode and subject",
                List.of(
                        "mode",
                        "subject",
                        "origin",
                        "typical error",
                        "typically allowed",
                        "digits to trust",
                        "speed-up",
                        "worst error",
                        "in the case",
                        "most budget used"),
                byMode(run).values().stream()
                        .flatMap(cases -> new TreeMap<>(Run.grouped(cases, Entry::label)).values().stream())
                        .map(cases -> {
                            Entry worst = Collections.max(
                                    cases,
                                    Comparator.<Entry>comparingDouble(entry -> entry.figure(Figure.RMS_RELATIVE))
                                            .thenComparing(Entry::name));
                            return List.of(
                                    worst.mode(),
                                    worst.label(),
                                    worst.provenance().origin().toString(),
                                    Cells.sci(median(cases, Figure.RMS_RELATIVE)),
                                    Cells.sci(median(cases, Figure.ALLOWED_RMS_RELATIVE)),
                                    digits(cases),
                                    speed(run, cases),
                                    Cells.sci(worst.figure(Figure.RMS_RELATIVE)),
                                    worst.name(),
                                    Cells.percent(Run.largest(cases, Figure.BUDGET_USED)));
                        })
                        .toList(),
                Set.of(3, 4, 5, 7, 9));
    }

    static double median(List<Entry> cases, Figure figure) {
        double[] sorted = cases.stream()
                .mapToDouble(entry -> entry.figure(figure))
                .filter(Double::isFinite)
                .sorted()
                .toArray();
        return sorted.length == 0 ? Double.NaN : sorted[sorted.length / 2];
    }

    /** A case without a share of its budget has a NaN or an element left out, and so no digit. */
    private static String digits(List<Entry> cases) {
        double[] sorted = cases.stream()
                .mapToDouble(entry -> entry.has(Figure.BUDGET_USED) ? entry.figure(Figure.MAX_RELATIVE) : 1)
                .sorted()
                .toArray();
        double digits = -Math.log10(sorted[sorted.length / 2]);
        return Double.isInfinite(digits) ? "all" : String.valueOf((int) Math.max(0, digits));
    }

    private static String speed(Run run, List<Entry> cases) {
        String mode = cases.get(0).mode();
        Set<String> subjects = cases.stream().map(Entry::label).collect(Collectors.toSet());
        List<Entry> timings = run.of(Kind.TIMING).stream()
                .filter(entry -> entry.provenance().isReal()
                        && entry.mode().equals(mode)
                        && entry.has(Figure.SPEEDUP)
                        && subjects.contains(entry.label())
                        && entry.fact(Fact.BASELINE).equals(Presets.FP32.toString()))
                .toList();
        // Where a subject was timed at several shapes, the largest shows what the mode can gain.
        List<Double> measured = Run.grouped(timings, Entry::label).values().stream()
                .map(own -> Collections.max(
                                own,
                                Comparator.comparingDouble(
                                        entry -> entry.figure(Figure.GFLOPS) * entry.figure(Figure.MEDIAN_SECONDS)))
                        .figure(Figure.SPEEDUP))
                .toList();
        List<Double> published = Stream.of(Card.values())
                .filter(card -> cases.stream()
                        .anyMatch(entry ->
                                entry.provenance().isModel() && entry.subject().equals("emulated-" + card)))
                .map(card -> Peaks.of(card).speedup(Recipe.parse(mode)))
                .toList();
        return !measured.isEmpty()
                ? span(measured) + " measured"
                : !published.isEmpty() ? span(published) + " published" : "-";
    }

    private static String span(List<Double> values) {
        return Stream.of(Collections.min(values), Collections.max(values))
                .map(value -> Text.digits(value, 2))
                .distinct()
                .collect(Collectors.joining(" to "));
    }
}
