package dev.gemmguard.suite.internal;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.backend.internal.Traceable;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.probe.internal.Prober;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A kernel in its declared mode, with what reports say about it. */
public final class Subject {
    private static final int LARGEST_SHARED = 1 << 19;
    final String name;
    final PrecisionMode mode;
    final Commands commands;

    private final @Nullable Gemm gemm;
    private final Origin origin;
    private final String details;
    private Map<Operation, Measured> probes = new ConcurrentHashMap<>();
    private @Nullable Map<Workload, Dense> results;

    private Subject(
            String name, @Nullable Gemm gemm, PrecisionMode mode, Origin origin, String details, Commands commands) {
        this.name = name;
        this.gemm = gemm;
        this.mode = mode;
        this.origin = origin;
        this.details = details;

        this.commands = commands;
    }

    public static Subject of(String name, Gemm gemm, PrecisionMode mode, Commands commands) {
        Traceable source = Traceable.of(gemm);
        return new Subject(name, gemm, mode, source.origin(), source.details(), commands);
    }

    public static Subject of(Backend backend, Gemm gemm, PrecisionMode mode, Commands commands) {
        return new Subject(backend.name(), gemm, mode, backend.origin(), backend.details(), commands);
    }

    /** A subject known only by its results. */
    public static Subject recorded(String name, PrecisionMode mode, Commands commands) {
        return new Subject(name, null, mode, Origin.UNKNOWN, "", commands);
    }

    /** Shares results with an earlier subject that is known to give the same bits, or with later ones if it is this one. */
    void shareWith(Subject first) {
        probes = first.probes;
        results = first.results == null ? new ConcurrentHashMap<>() : first.results;
    }

    Dense compute(Workload workload, Problem problem) {
        Function<Workload, Dense> call = unused -> Subjects.call(gemm(), problem.a, problem.b, problem.lowering);
        return results == null || problem.lowering.elements() > LARGEST_SHARED
                ? call.apply(workload)
                : results.computeIfAbsent(workload, call);
    }

    Subject loweredFor(Operation operation) {
        return new Subject(name, operation.loweredOnto(gemm()), mode, origin, details, commands);
    }

    boolean isCallable() {
        return gemm != null;
    }

    Gemm gemm() {
        return Objects.requireNonNull(gemm);
    }

    Origin origin() {
        return origin;
    }

    Measured probe(Operation operation) {
        return probes.computeIfAbsent(operation, unused -> Prober.measure(gemm(), operation));
    }

    public Entry.Builder entry(Kind kind, String caseName) {
        return new Entry.Builder(kind, name, mode.toString(), caseName)
                .from(origin, details)
                .rerun(
                        kind == Kind.GOLDEN
                                ? commands.record(name, mode.toString(), caseName)
                                : commands.rerun(name, mode.toString(), caseName));
    }
}
