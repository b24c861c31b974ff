package dev.gemmguard.suite.internal;

import dev.gemmguard.accuracy.internal.profile.Profile;
import dev.gemmguard.accuracy.internal.profile.Tolerance;
import dev.gemmguard.golden.internal.Goldens;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Lowering;
import dev.gemmguard.precision.PrecisionMode;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One set of settings with its profile, its goldens, and the references that its checks share. */
public final class Session {
    private static final int CACHED_CASES = 128;

    public final Settings settings;
    public final Profile profile;
    public final Ledger ledger;
    final Goldens goldens;
    private final Map<List<?>, SoftReference<Problem>> problems = new LinkedHashMap<>(16, 0.75f, true);

    public Session(Settings settings, Ledger ledger) {
        this.settings = settings;
        this.ledger = ledger;
        profile = Profile.load(settings.get(Setting.PROFILE));
        goldens = new Goldens(
                settings.path(Setting.GOLDEN), settings.optional(Setting.ENVIRONMENT), settings.isOn(Setting.UPDATE));
        settings.chooseDevice();
    }

    public Entry record(Entry entry) {
        ledger.add(entry, profile);
        return entry;
    }

    public Tolerance tolerance(Subject subject, Operation operation) {
        return profile.tolerance(
                subject.mode, subject.name, Lowering.of(operation).shape().k());
    }

    /** A workload's operands and reference, which every mode and back end shares. */
    synchronized Problem problem(Workload workload, PrecisionMode mode) {
        List<?> key = List.of(workload, mode == PrecisionMode.FP64);
        Problem problem = Optional.ofNullable(problems.get(key))
                .map(SoftReference::get)
                .orElseGet(() -> new Problem(workload, mode, settings.isOn(Setting.FULL)));
        problems.put(key, new SoftReference<>(problem));
        if (problems.size() > CACHED_CASES) {
            problems.remove(problems.keySet().iterator().next());
        }
        return problem;
    }

    /** What an update changed, and which stored entries the given run did not use. */
    public List<String> updateSummary(List<Entry> entries) {
        List<Entry> golden =
                entries.stream().filter(entry -> entry.kind() == Kind.GOLDEN).toList();
        List<String> lines = new ArrayList<>();
        golden.stream()
                .filter(entry -> !entry.fact(Entry.RECORDED).isEmpty())
                .forEach(entry -> lines.add("  " + entry.title() + ": " + entry.fact(Entry.RECORDED)));
        lines.add(
                0,
                "Goldens in " + settings.get(Setting.GOLDEN) + ": " + lines.size() + " of " + golden.size()
                        + " changed.");
        List<String> unused = goldens.unused(golden.stream()
                .map(entry -> List.of(entry.subject(), entry.mode(), entry.name()))
                .toList());
        if (!unused.isEmpty()) {
            lines.add("Not used by this run, and kept; delete them if their cases are gone:");
        }
        unused.stream().limit(40).forEach(item -> lines.add("  " + item));
        if (unused.size() > 40) {
            lines.add("  and " + (unused.size() - 40) + " more");
        }
        return lines;
    }
}
