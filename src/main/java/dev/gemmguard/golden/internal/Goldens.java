package dev.gemmguard.golden.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.golden.internal.GoldenFolder.Owner;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Compares what was measured with what was recorded, or records it. */
public final class Goldens {
    /** Ends the name of a check that has no place in an order, and is told from its fellows by its inputs. */
    private static final Pattern BY_INPUTS = Pattern.compile(" ~[0-9a-f]{8}$");

    private final GoldenFolder folder;
    private final Optional<String> environment;
    private final boolean updating;
    private final Optional<String> run;
    private final Set<String> recordedHere = new HashSet<>();

    /** The processes of one run share its name. */
    public Goldens(Path folder, Optional<String> environment, boolean updating, Optional<String> run) {
        this.folder = new GoldenFolder(folder);
        this.environment = environment;
        this.updating = updating;
        this.run = run;
    }

    public static String byInputs(String name, Snapshot snapshot) {
        return name + " ~" + snapshot.inputs();
    }

    public Drift check(String subject, Baseline baseline) {
        Owner owner = new Owner(subject, environment);
        return updating
                ? folder.exclusively(() -> record(owner, baseline))
                : find(owner, baseline).map(baseline::compare).orElseGet(() -> missing(owner, baseline));
    }

    /** Whether it fails as it would on a machine that adds in another order, against a golden that all machines share. */
    public boolean mayBeOfAnotherMachine(String subject, Baseline baseline) {
        boolean hasOwn = environment.isPresent()
                && candidates(new Owner(subject, environment), baseline)
                        .findAny()
                        .isPresent();
        return !updating
                && !hasOwn
                && find(new Owner(subject, Optional.empty()), baseline)
                        .filter(baseline::mayBeReordered)
                        .isPresent();
    }

    /** Without a line for the label, the unlabelled one serves. */
    private Optional<GoldenLine> find(Owner owner, Baseline baseline) {
        Optional<GoldenLine> found = candidates(owner, baseline).findFirst();
        return found.isPresent() || owner.label().isEmpty()
                ? found
                : find(new Owner(owner.subject(), Optional.empty()), baseline);
    }

    /** The line with the same key; and for a check that goes by its inputs, its fellows' after that, the nearest first. */
    private Stream<GoldenLine> candidates(Owner owner, Baseline baseline) {
        Map<String, GoldenLine> lines = folder.lines(owner);
        Matcher unordered = BY_INPUTS.matcher(baseline.key);
        return lines.containsKey(baseline.key) || !unordered.find()
                ? Stream.ofNullable(lines.get(baseline.key))
                : lines.values().stream()
                        .filter(line -> line.key().startsWith(baseline.key.substring(0, unordered.start() + 2)))
                        .sorted(Comparator.comparingDouble(baseline::distanceFrom));
    }

    private Drift missing(Owner owner, Baseline baseline) {
        String renamed = folder.sections()
                .filter(section ->
                        !section.heading().startsWith(new Owner(owner.subject(), Optional.empty()).heading() + "@"))
                .filter(section -> section.lines().values().stream().anyMatch(line -> isSameResult(line, baseline)))
                .findFirst()
                .map(section -> "; " + Text.quote(section.heading()) + " in " + section.path()
                        + " has this very result, so if it was renamed, record it again and delete the old one")
                .orElse("");
        return Drift.failure("there is no golden", " for '" + baseline.key + "' in " + folder.pathOf(owner) + renamed);
    }

    private static boolean isSameResult(GoldenLine line, Baseline baseline) {
        return line.field("inputs").isPresent() && baseline.line.startsWith(line.figures());
    }

    private Drift record(Owner owner, Baseline baseline) {
        Set<String> claimed = claims();
        Optional<GoldenLine> recorded = !BY_INPUTS.matcher(baseline.key).find()
                ? find(owner, baseline)
                : candidates(owner, baseline)
                        .filter(line -> line.key().equals(baseline.key)
                                || (baseline.isNear(line) && !claimed.contains(owner.heading() + " " + line.key())))
                        .findFirst();
        Drift drift = recorded.map(baseline::compare).orElse(Drift.none());
        boolean isKnown = recorded.filter(
                        line -> line.key().equals(baseline.key) && line.value().equals(baseline.line))
                .isPresent();
        if (!claimed.contains(owner.heading() + " " + baseline.key)) {
            claim(claimed, owner.heading() + " " + baseline.key);
        } else if (!isKnown && !baseline.isOfSpeed()) {
            throw new GemmGuardException("two different results of this run would share the golden '" + baseline.key
                    + "' in " + folder.pathOf(owner) + "; give each a name of its own. The first is kept");
        }
        if (isKnown) {
            return drift;
        }
        folder.put(owner, recorded.map(GoldenLine::key).orElse(baseline.key), baseline.key, baseline.line);
        UnaryOperator<String> figures = line -> line.replaceFirst(" reference=\\S+", "");
        return Drift.written(
                recorded.map(line -> "was " + figures.apply(line.value()) + ", now ")
                                .orElse("new: ")
                        + figures.apply(baseline.line),
                drift.ratio());
    }

    /** The entries that this run has recorded. Where it has several processes, they share a file that starts with its name. */
    private Set<String> claims() {
        if (run.isEmpty() || !Files.exists(claimsFile())) {
            return recordedHere;
        }
        List<String> lines = Disk.read(claimsFile()).lines().toList();
        return new HashSet<>(
                lines.indexOf(GoldenLine.escape(run.get())) == 0 ? lines.subList(1, lines.size()) : List.of());
    }

    private void claim(Set<String> claimed, String entry) {
        claimed.add(entry);
        run.ifPresent(name -> Disk.write(claimsFile(), GoldenLine.escape(name) + "\n" + String.join("\n", claimed)));
    }

    private Path claimsFile() {
        return folder.scratch().resolve("recorded");
    }

    /**
     * Stored entries that a run did not use, given the {subject, mode, case} triples that it did. They are listed and never
     * deleted, because a run may have been a partial one.
     */
    public List<String> unused(Collection<List<String>> used) {
        Set<GoldenLine> inUse = new HashSet<>();
        for (List<String> use : used) {
            Stream.of(environment, Optional.<String>empty())
                    .map(label -> folder.lines(new Owner(use.get(0), label)).get(Baseline.key(use.get(1), use.get(2))))
                    .filter(Objects::nonNull)
                    .forEach(inUse::add);
        }
        return folder.sections()
                .flatMap(section -> section.lines().values().stream().anyMatch(inUse::contains)
                        ? section.lines().values().stream()
                                .filter(line -> !inUse.contains(line))
                                .map(line -> section.path() + ": " + line.key())
                        : Stream.of(section.path() + ": all of " + section.heading())
                                .filter(unused -> !section.heading().contains("@")))
                .toList();
    }

    /** The environments in which a subject has been recorded. */
    public List<String> labels(String subject) {
        String start = new Owner(subject, Optional.empty()).heading() + "@";
        return folder.sections()
                .map(GoldenFolder.Section::heading)
                .filter(heading -> heading.startsWith(start))
                .map(heading -> heading.substring(start.length()))
                .toList();
    }

    public boolean hasAny() {
        return !folder.isEmpty();
    }
}
