package dev.gemmguard.suite;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.internal.AccuracyCheck;
import dev.gemmguard.suite.internal.ProbeCheck;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Sessions;
import dev.gemmguard.suite.internal.Setting;
import dev.gemmguard.suite.internal.Subject;
import java.util.List;

/**
 * The checks as plain methods that return results. Settings come from the running JUnit configuration, or else from system
 * properties. Under JUnit, every result also goes into the report.
 */
public final class GemmGuard {
    private final Session session;

    private GemmGuard(Session session) {
        this.session = session;
    }

    public static GemmGuard configured() {
        return new GemmGuard(Sessions.current());
    }

    /** The same settings with another tolerance profile, given by name or path. */
    public GemmGuard withProfile(String nameOrPath) {
        return new GemmGuard(Sessions.of(session.settings.with(Setting.PROFILE, nameOrPath)));
    }

    /** Runs a kernel on a workload and holds it to the mode's budget. The subject's name keys its goldens. */
    public CaseResult check(String subject, Gemm gemm, PrecisionMode mode, Workload workload) {
        return AccuracyCheck.run(session, Subject.of(subject, gemm, mode, Sessions.commands()), workload);
    }

    /** Judges a result that was computed anywhere. With no kernel to call, no probe can help where the budget is loose. */
    public CaseResult compare(String subject, PrecisionMode mode, Workload workload, Matrix result) {
        return AccuracyCheck.of(session, Subject.recorded(subject, mode, Sessions.commands()), workload, result);
    }

    /** Probes a kernel, and fails if any part of the product is less precise than the mode. */
    public Result probe(String subject, Gemm gemm, PrecisionMode mode, Operation operation) {
        return session.record(ProbeCheck.run(Subject.of(subject, gemm, mode, Sessions.commands()), operation));
    }

    /**
     * Looks for silent TF32 in a float32 kernel, at the given shape and at 1024x1024x1024. The control must be the same
     * library with TF32 switched on: if the probe does not find TF32 there, finding none in the kernel means little, and the
     * audit is skipped.
     */
    public Result audit(String subject, Gemm gemm, Gemm control, Shape shape) {
        return session.record(ProbeCheck.audit(
                Subject.of(subject, gemm, PrecisionMode.FP32, Sessions.commands()), control, List.of(shape)));
    }
}
