package dev.gemmguard.suite.internal.check;

import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.golden.internal.Goldens;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.search.Attempt;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One set of settings with its profile, its goldens, and the references that its checks share. */
public final class Session {
    private static final int CACHED_CASES = 128;

    public final Settings settings;
    public final Profile profile;
    public final Ledger ledger;
    public final Goldens goldens;
    private final Map<List<?>, SoftReference<Problem>> problems;
    private final Set<List<?>> met;

    public Session(Settings settings, Ledger ledger) {
        this.settings = settings;
        this.ledger = ledger;
        profile = Profile.load(settings.get(Setting.PROFILE));
        goldens = new Goldens(
                settings.path(Setting.GOLDEN),
                settings.optional(Setting.ENVIRONMENT),
                settings.isOn(Setting.UPDATE),
                settings.optional(Setting.RUN).or(ledger::runName));
        problems = new LinkedHashMap<>(16, 0.75f, true);
        met = ConcurrentHashMap.newKeySet();
    }

    private Session(Session base, Profile profile) {
        settings = base.settings;
        ledger = base.ledger;
        goldens = base.goldens;
        problems = base.problems;
        met = base.met;
        this.profile = profile;
    }

    /** The run's one session for the scope's settings. */
    public static Session of(Scope scope) {
        Ledger ledger = Ledger.of(scope);
        return scope.shared(scope.settings(), Session.class, () -> new Session(scope.settings(), ledger));
    }

    public Session withProfile(Profile other) {
        return new Session(this, other);
    }

    /** Once a project has recorded any golden, a missing one is a failure. */
    public boolean expectsGoldens() {
        return settings.isOn(Setting.UPDATE) || goldens.hasAny();
    }

    /** Only a kernel's first failure of each kind is shown in full, so the others need no example. */
    boolean needsExample(Subject subject, Attempt failure) {
        return failure.hasFailed()
                && met.add(List.of(subject.name, subject.mode, failure.worst().map(unused -> failure.way())));
    }

    public Entry record(Entry entry) {
        ledger.add(entry, profile);
        return entry;
    }

    public Tolerance tolerance(Subject subject, Computation operation) {
        return profile.tolerance(subject.mode, subject.name, operation.depth());
    }

    /** A case's inputs and reference, which every mode and back end shares. */
    Problem problem(Case workload, Recipe mode) {
        List<?> key = List.of(workload, workload.computation().seededIn(mode));
        synchronized (problems) {
            Problem problem = Optional.ofNullable(problems.get(key))
                    .map(SoftReference::get)
                    .orElseGet(() -> {
                        // The inputs, and the copies that a kernel gets.
                        Memory.require(
                                (mode.isWide() ? 16L : 8L)
                                                * workload.computation().elements()
                                        + Expectation.heapBytes(workload.computation(), settings.isOn(Setting.FULL)),
                                workload.name());
                        return new Problem(
                                workload.name(),
                                workload.computation(),
                                workload.inputs(mode),
                                settings.isOn(Setting.FULL));
                    });
            problems.put(key, new SoftReference<>(problem));
            if (problems.size() > CACHED_CASES) {
                problems.remove(problems.keySet().iterator().next());
            }
            return problem;
        }
    }

    /** What an update changed, and which stored entries the given run did not use. */
    public List<String> updateSummary(List<Entry> entries) {
        List<Entry> golden = entries.stream()
                .filter(entry -> entry.kind() == Kind.GOLDEN && !entry.mode().isEmpty())
                .toList();
        List<String> lines = new ArrayList<>();
        golden.stream()
                .filter(entry -> !entry.fact(Fact.RECORDED).isEmpty())
                .forEach(entry -> lines.add("  " + entry.title() + ": " + entry.fact(Fact.RECORDED)));
        lines.add(
                0,
                "Goldens in " + settings.get(Setting.GOLDEN) + ": " + lines.size() + " of " + golden.size()
                        + " changed.");
        List<String> unused = goldens.unused(golden.stream()
                .map(entry -> List.of(entry.subject(), entry.mode(), entry.name()))
                .toList());
        if (!unused.isEmpty()) {
            lines.add("Not used by this run, and kept. Delete only those that a run of all tests lists too:");
        }
        unused.stream().limit(40).forEach(item -> lines.add("  " + item));
        if (unused.size() > 40) {
            lines.add("  and " + (unused.size() - 40) + " more");
        }
        return lines;
    }
}
