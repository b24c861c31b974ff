package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Failures that have one cause, however many tests and cases it reached. The first entry stands for them. */
public record FailureGroup(String headline, List<Entry> entries) {

    /** The commonest first. */
    public static List<FailureGroup> of(List<Entry> all) {
        List<Entry> failures = all.stream().filter(Entry::failed).toList();
        Map<String, Optional<String>> usual = Run.grouped(failures, FailureGroup::place).entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        group -> Run.grouped(
                                        group.getValue().stream()
                                                .filter(entry -> named(entry).isPresent())
                                                .toList(),
                                        entry -> named(entry).orElseThrow())
                                .entrySet()
                                .stream()
                                .max(Comparator.comparingInt(
                                        named -> named.getValue().size()))
                                .map(Map.Entry::getKey)));
        // A golden has no cause of its own, but fails by the result that its case's budget was given.
        Map<String, Entry> diagnosed = failures.stream()
                .filter(entry -> entry.kind() == Kind.BUDGET && named(entry).isPresent())
                .collect(Collectors.toMap(FailureGroup::caseOf, entry -> entry, (first, later) -> first));
        return Run.grouped(
                        failures,
                        entry -> headline(
                                entry.kind() == Kind.GOLDEN && isOnlyOverBudget(entry)
                                        ? diagnosed.getOrDefault(caseOf(entry), entry)
                                        : entry,
                                Objects.requireNonNull(usual.get(place(entry)))))
                .entrySet()
                .stream()
                .map(group -> new FailureGroup(
                        group.getKey(),
                        group.getValue().stream()
                                .sorted(Comparator.comparing(entry -> named(entry)
                                                .filter(group.getKey()::equals)
                                                .isEmpty()
                                        || entry.kind() != Kind.BUDGET))
                                .toList()))
                .sorted(Comparator.comparingInt(cause -> -cause.entries.size()))
                .toList();
    }

    private static String place(Entry entry) {
        return entry.label() + " " + entry.mode();
    }

    private static String caseOf(Entry entry) {
        return place(entry) + " " + entry.name();
    }

    private static boolean isOnlyOverBudget(Entry entry) {
        return named(entry).isEmpty() && entry.fact(Fact.CAUSE).equals(Finding.Cause.OVER_BUDGET.toString());
    }

    private static Optional<String> named(Entry entry) {
        if (entry.has(Fact.DECLARATION) && !entry.fact(Fact.DECLARATION).equals(entry.mode())) {
            return Optional.of(ran(entry, entry.fact(Fact.DECLARATION)));
        }
        return entry.has(Fact.LOOKS_LIKE) ? Optional.of(entry.fact(Fact.LOOKS_LIKE)) : Optional.empty();
    }

    /** A case whose data cannot tell two modes apart goes with the others of its subject. One without a cause gets none. */
    private static String headline(Entry entry, Optional<String> usual) {
        boolean isTwin = Stream.of(entry.fact(Fact.ALSO_FITS).split(" ", -1))
                .anyMatch(twin -> usual.equals(Optional.of(ran(entry, twin))));
        return (isTwin ? usual : named(entry)).orElseGet(() -> unnamed(entry));
    }

    private static String ran(Entry entry, String mode) {
        return "declared " + entry.mode() + ", ran " + mode;
    }

    private static String unnamed(Entry entry) {
        String topic = entry.has(Fact.TOPIC)
                ? entry.fact(Fact.TOPIC)
                : entry.fact(Fact.CAUSE).replace('-', ' ');
        return entry.kind() + " of " + entry.label()
                + (topic.isEmpty() || topic.equals(entry.kind().toString()) ? "" : ": " + topic);
    }

    /** How far it reached. */
    public String reach() {
        List<String> subjects = entries.stream().map(Entry::label).distinct().toList();
        return Text.count(entries.size(), "case")
                + (headline.equals(unnamed(entries.get(0)))
                        ? ""
                        : " of " + String.join(", ", subjects.subList(0, Math.min(3, subjects.size())))
                                + (subjects.size() > 3 ? " and " + (subjects.size() - 3) + " more" : ""));
    }

    @Override
    public String toString() {
        return headline + " (" + reach() + ")";
    }
}
