package dev.gemmguard.suite;

import dev.gemmguard.config.Limits;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Adapters;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.internal.AccuracyCheck;
import dev.gemmguard.suite.internal.ProbeCheck;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Subject;
import java.util.List;

/**
 * The checks as plain methods that return results. Settings come from the running JUnit configuration, or else from system
 * properties. Under JUnit, every result also goes into the report.
 */
public final class GemmGuard {
    private final Session session;
    private final Scope.Caller caller;

    private GemmGuard(Session session, Scope.Caller caller) {
        this.session = session;
        this.caller = caller;
    }

    public static GemmGuard configured() {
        return new GemmGuard(Session.of(Scope.current()), Scope.current().caller());
    }

    /** The same settings with another tolerance profile, given by name or path. */
    public GemmGuard withProfile(String nameOrPath) {
        return new GemmGuard(session.withProfile(Profile.load(nameOrPath)), caller);
    }

    /** The same settings, with limits that override the profile's. */
    public GemmGuard withLimits(Limits limits) {
        return new GemmGuard(session.withProfile(session.profile.with(Handles.open(limits))), caller);
    }

    /** A guard that is kept in a field names the test that uses it. */
    private Commands commands() {
        return (caller.hasCases() ? caller : Scope.current().caller()).commands();
    }

    private Subject subject(String name, Gemm gemm, DeclaredMode mode) {
        return Subject.of(name, Adapters.kernel(gemm), Handles.open(mode), commands());
    }

    /** Runs a kernel on a workload and holds it to the mode's budget. The subject's name keys its goldens. */
    public CaseResult check(String subject, Gemm gemm, PrecisionMode mode, Workload workload) {
        return check(subject, gemm, DeclaredMode.of(mode), workload);
    }

    /** The same for a mode with keys. */
    public CaseResult check(String subject, Gemm gemm, DeclaredMode mode, Workload workload) {
        return new CheckedCase(AccuracyCheck.run(session, subject(subject, gemm, mode), Handles.open(workload)));
    }

    /** Judges a result that was computed anywhere. With no kernel to call, no probe can help where the budget is loose. */
    public CaseResult compare(String subject, PrecisionMode mode, Workload workload, Matrix result) {
        return compare(subject, DeclaredMode.of(mode), workload, result);
    }

    /** The same for a mode with keys. */
    public CaseResult compare(String subject, DeclaredMode mode, Workload workload, Matrix result) {
        return new CheckedCase(AccuracyCheck.of(
                session,
                Subject.recorded(subject, Handles.open(mode), commands()),
                Handles.open(workload),
                Adapters.dense(result)));
    }

    /** Probes a kernel, and fails if any part of the product is less precise than the mode. */
    public Result probe(String subject, Gemm gemm, PrecisionMode mode, Operation operation) {
        return probe(subject, gemm, DeclaredMode.of(mode), operation);
    }

    /** The same for a mode with keys. */
    public Result probe(String subject, Gemm gemm, DeclaredMode mode, Operation operation) {
        return new EntryResult(
                session.record(ProbeCheck.run(subject(subject, gemm, mode), Adapters.lowering(operation))));
    }

    /**
     * Looks for silent TF32 in a float32 kernel, at the given shape and at 1024x1024x1024. The control must be the same
     * library with TF32 switched on: if the probe does not find TF32 there, finding none in the kernel means little, and the
     * audit is skipped.
     */
    public Result audit(String subject, Gemm gemm, Gemm control, Shape shape) {
        return new EntryResult(session.record(ProbeCheck.audit(
                subject(subject, gemm, DeclaredMode.of(PrecisionMode.FP32)),
                Adapters.kernel(control),
                List.of(Adapters.lowering(shape)))));
    }
}
