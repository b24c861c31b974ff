package dev.gemmguard.report.internal;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Rule;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.result.internal.StudyTable;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.ejml.EjmlVersion;

/**
 * Everything that one run found, as it is saved.
 *
 * @param limits per profile and mode, what the profile allows
 */
public record Run(
        String label,
        Map<String, String> environment,
        List<Allowance> limits,
        List<Allowance> overrides,
        List<Entry> entries,
        List<StudyTable> studies) {
    /** Limits in words; only an override has a reason. */
    public record Allowance(String profile, String scope, String limits, String reason) {}

    public static Run of(Settings settings, Ledger ledger) {
        Run run = of(settings, ledger.profiles(), ledger.entries());
        return new Run(run.label, run.environment, run.limits, run.overrides, run.entries, ledger.studies());
    }

    public Run withEntries(List<Entry> others) {
        return new Run(label, environment, limits, overrides, others, studies);
    }

    public static Run of(Settings settings, List<Profile> profiles, List<Entry> entries) {
        Map<String, String> environment = new LinkedHashMap<>();
        environment.put(
                "finished", Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
        environment.putAll(describeMachine());
        List<String> hints = Hints.inForce(System.getenv());
        environment.put("precision settings", hints.isEmpty() ? "none known" : String.join("; ", hints));
        List<Allowance> limits = new ArrayList<>();
        List<Allowance> overrides = new ArrayList<>();
        for (Profile profile : profiles) {
            Profile general = new Profile(
                    profile.name(),
                    profile.rules().stream()
                            .filter(rule -> rule.reason() == null)
                            .toList());
            Stream<Recipe> used = entries.stream()
                    .map(Entry::mode)
                    .filter(mode -> !mode.isEmpty())
                    .distinct()
                    .map(Recipe::parse);
            for (Recipe mode :
                    Stream.concat(Presets.ALL.stream(), used).distinct().toList()) {
                limits.add(new Allowance(
                        profile.name(),
                        mode.toString(),
                        spell(general.tolerance(mode, "", 1).limits()),
                        ""));
            }
            for (Rule rule : profile.rules()) {
                Optional.ofNullable(rule.reason())
                        .ifPresent(reason -> overrides.add(
                                new Allowance(profile.name(), rule.scope(), spell(rule.limits()), reason)));
            }
        }
        return new Run(settings.get(Setting.ENVIRONMENT), environment, limits, overrides, entries, List.of());
    }

    public static Map<String, String> describeMachine() {
        Map<String, String> machine = new LinkedHashMap<>();
        machine.put("GemmGuard", version());
        machine.put("reference", "EJML " + EjmlVersion.VERSION);
        machine.put("Java", System.getProperty("java.version") + " (" + System.getProperty("java.vendor") + ")");
        machine.put(
                "system",
                System.getProperty("os.name") + " " + System.getProperty("os.arch") + ", "
                        + Text.count(Runtime.getRuntime().availableProcessors(), "core"));
        return machine;
    }

    public static String version() {
        return Objects.requireNonNullElse(Run.class.getPackage().getImplementationVersion(), "development build");
    }

    private static String spell(Map<Limit, Double> limits) {
        return new TreeMap<>(limits)
                .entrySet().stream()
                        .map(limit -> limit.getKey().spell(limit.getValue()))
                        .collect(Collectors.joining(", "));
    }

    /** Joins forks or shards. Where their environments differ, every value is kept. */
    public static Run merged(List<Run> runs) {
        Map<String, Set<String>> values = new LinkedHashMap<>();
        runs.forEach(run -> run.environment.forEach((key, value) ->
                values.computeIfAbsent(key, unused -> new LinkedHashSet<>()).add(value)));
        Map<String, String> environment = new LinkedHashMap<>();
        values.forEach((key, all) -> environment.put(key, String.join(" | ", all)));
        return new Run(
                runs.stream()
                        .map(Run::label)
                        .filter(label -> !label.isEmpty())
                        .distinct()
                        .collect(Collectors.joining(" + ")),
                environment,
                runs.stream().flatMap(run -> run.limits.stream()).distinct().toList(),
                runs.stream().flatMap(run -> run.overrides.stream()).distinct().toList(),
                runs.stream().flatMap(run -> run.entries.stream()).toList(),
                runs.stream().flatMap(run -> run.studies.stream()).distinct().toList());
    }

    public Run labelled(String newLabel) {
        return new Run(newLabel, environment, limits, overrides, entries, studies);
    }

    /** Marks each entry with this run's label, so that it can be told from another machine's once merged. */
    public Run withLabelledEntries() {
        return withEntries(entries.stream().map(entry -> entry.inRun(label)).toList());
    }

    public long count(Status status) {
        return entries.stream().filter(entry -> entry.status() == status).count();
    }

    public Status status() {
        return Policy.overall(entries).status();
    }

    /** The verdict in a word or three. */
    public String verdict() {
        Outcome outcome = Policy.overall(entries);
        return outcome.compareTo(Outcome.PASSED) < 0 ? "nothing was checked" : outcome.toString();
    }

    public int exitCode() {
        return Policy.exitCode(entries, false);
    }

    public String counts() {
        return count(Status.PASSED) + " passed, " + count(Status.FAILED) + " failed, " + count(Status.SKIPPED)
                + " skipped";
    }

    public List<Entry> of(Kind kind) {
        return entries.stream().filter(entry -> entry.kind() == kind).toList();
    }

    /** Entries grouped in the order of their first appearance. */
    public static <K> Map<K, List<Entry>> grouped(List<Entry> entries, Function<Entry, K> key) {
        return entries.stream().collect(Collectors.groupingBy(key, LinkedHashMap::new, Collectors.toList()));
    }

    /** The largest value of a figure; NaN if no entry has it. */
    public static double largest(List<Entry> entries, Figure figure) {
        return entries.stream()
                .mapToDouble(entry -> entry.figure(figure))
                .filter(Double::isFinite)
                .max()
                .orElse(Double.NaN);
    }
}
