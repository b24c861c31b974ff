package dev.gemmguard.suite.internal;

import dev.gemmguard.accuracy.internal.profile.Profile;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The entries of one run, and the profiles that they were held to. */
public final class Ledger {
    private final List<Entry> entries = new ArrayList<>();
    private final Set<Profile> profiles = new LinkedHashSet<>();

    synchronized void add(Entry entry, Profile profile) {
        entries.add(entry);
        profiles.add(profile);
    }

    /** Records work that an error ended, so that the report of a red build cannot be green. */
    public synchronized void addError(String subject, Throwable error) {
        entries.add(new Entry.Builder(Kind.AVAILABILITY, subject, "", "")
                .finding("it could not finish: " + error.getMessage())
                .build());
    }

    public synchronized List<Entry> entries() {
        return List.copyOf(entries);
    }

    public synchronized List<Profile> profiles() {
        return List.copyOf(profiles);
    }
}
