package dev.gemmguard.result.internal;

import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Scope;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The entries of one run, and the profiles that they were held to. */
public final class Ledger {
    private final List<Entry> entries = new ArrayList<>();
    private final List<String> tests = new ArrayList<>();
    private final Set<Profile> profiles = new LinkedHashSet<>();

    private final Set<StudyTable> studies = new LinkedHashSet<>();

    private final Map<String, Entry> asserted = new HashMap<>();

    private Optional<String> runName = Optional.empty();

    /** What the run is called in all the processes that share it, if any do. */
    public synchronized Optional<String> runName() {
        return runName;
    }

    public synchronized void nameRun(String name) {
        runName = Optional.of(name);
    }

    public static Ledger of(Scope scope) {
        return scope.shared(Ledger.class, Ledger.class, Ledger::new);
    }

    /** A failure that a test asserted on. It may come from a guard that was made in another run, or in none. */
    synchronized void asserted(String test, Entry failure) {
        asserted.put(test, failure);
    }

    public synchronized Optional<Entry> assertedBy(String test) {
        return Optional.ofNullable(asserted.get(test));
    }

    /** Makes sure that the check which a test failed on is among the entries. */
    public synchronized void finished(String test, boolean failed) {
        Entry failure = asserted.remove(test);
        if (failed && failure != null && !entries.contains(failure)) {
            entries.add(failure);
            tests.add(test);
        }
    }

    synchronized List<Entry> madeBy(String test) {
        return IntStream.range(0, entries.size())
                .filter(index -> tests.get(index).equals(test))
                .mapToObj(entries::get)
                .toList();
    }

    public synchronized void add(StudyTable study) {
        studies.add(study);
    }

    public synchronized List<StudyTable> studies() {
        return List.copyOf(studies);
    }

    public synchronized void add(Entry entry, Profile profile) {
        entries.add(entry);
        tests.add(Scope.current().test().id());
        profiles.add(profile);
    }

    /** Adds an entry unless it repeats one, as Hamcrest makes a matcher do while it describes a failure. */
    public synchronized void addOnce(Entry entry, Profile profile) {
        if (entries.stream()
                .noneMatch(known -> known.kind() == entry.kind()
                        && known.outcome() == entry.outcome()
                        && known.title().equals(entry.title()))) {
            add(entry, profile);
        }
    }

    /** Records work that an error ended, so that the report of a red build cannot be green. */
    public synchronized void addError(String subject, Throwable error) {
        tests.add(Scope.current().test().id());
        entries.add(new Entry.Builder(Kind.AVAILABILITY, subject, "", "")
                .finding(Finding.Cause.ERROR.about("it could not finish", "it could not finish: " + error.getMessage()))
                .build());
    }

    public synchronized List<Entry> entries() {
        return List.copyOf(entries);
    }

    /** For each entry, the test that made it. */
    public synchronized List<String> tests() {
        return List.copyOf(tests);
    }

    public synchronized List<Profile> profiles() {
        return List.copyOf(profiles);
    }

    public synchronized void clear() {
        entries.clear();
        tests.clear();
    }
}
