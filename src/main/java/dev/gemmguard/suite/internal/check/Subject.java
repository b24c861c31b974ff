package dev.gemmguard.suite.internal.check;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.matrix.internal.Traced;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.probe.internal.Prober;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A kernel in its declared mode, with what reports say about it. */
public final class Subject {
    private static final int LARGEST_SHARED = 1 << 19;
    public final String name;
    public final Recipe mode;
    final Commands commands;

    private final @Nullable Kernel kernel;
    private Map<Lowering, Measured> probes = new ConcurrentHashMap<>();
    private @Nullable Map<Case, Dense> results;

    private Subject(String name, @Nullable Kernel kernel, Recipe mode, Commands commands) {
        this.name = name;
        this.kernel = kernel;
        this.mode = mode;
        this.commands = commands;
    }

    public static Subject of(String name, Kernel kernel, Recipe mode, Commands commands) {
        return new Subject(name, kernel, mode, commands);
    }

    public static Subject of(Backend backend, Recipe mode, Commands commands) {
        return of(
                backend.name(),
                Kernel.of(Backends.gemm(backend, Handles.wrap(DeclaredMode.class, mode))),
                mode,
                commands);
    }

    /** What a float32 caller gets who sets nothing. */
    public static Optional<Subject> untouched(Backend backend, Recipe mode, Commands commands) {
        return backend.untouched()
                .map(gemm -> of(backend.name(), Kernel.of(Traced.of(gemm, provenance(backend))), mode, commands));
    }

    Subject in(Recipe other) {
        return new Subject(name, kernel, other, commands);
    }

    /** A subject known only by its results. */
    public static Subject recorded(String name, Recipe mode, Commands commands) {
        return new Subject(name, null, mode, commands);
    }

    public static Provenance provenance(Backend backend) {
        return new Provenance(backend.origin(), backend.details());
    }

    /** Shares results with an earlier subject that is known to give the same bits, or with later ones if it is this one. */
    public void shareWith(Subject first) {
        probes = first.probes;
        results = first.results == null ? new ConcurrentHashMap<>() : first.results;
    }

    public boolean sharesResults() {
        return results != null;
    }

    Dense compute(Case workload, Problem problem) {
        Function<Case, Dense> call = unused -> kernel().call(problem.computation, problem.inputs);
        return results == null || problem.computation.elements() > LARGEST_SHARED
                ? call.apply(workload)
                : results.computeIfAbsent(workload, call);
    }

    boolean isCallable() {
        return kernel != null;
    }

    public Kernel kernel() {
        return Objects.requireNonNull(kernel);
    }

    Provenance provenance() {
        return kernel == null ? Provenance.HANDED_IN : kernel.provenance();
    }

    public Measured probe(Lowering operation) {
        return probes.computeIfAbsent(operation, unused -> Prober.measure(kernel(), operation));
    }

    public Entry.Builder entry(Kind kind, String caseName) {
        return entry(kind, caseName, caseName);
    }

    Entry.Builder entry(Kind kind, Problem problem) {
        return entry(kind, problem.name, problem.caseName);
    }

    /** One of several results is run again with its whole case. */
    private Entry.Builder entry(Kind kind, String shown, String caseName) {
        return new Entry.Builder(kind, name, mode.toString(), shown)
                .from(provenance())
                .rerun(
                        kind == Kind.GOLDEN
                                ? commands.record(name, mode.toString(), caseName)
                                : commands.rerun(name, mode.toString(), caseName));
    }
}
