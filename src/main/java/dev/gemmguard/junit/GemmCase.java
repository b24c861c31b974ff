package dev.gemmguard.junit;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.internal.AccuracyCheck;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Sessions;
import dev.gemmguard.suite.internal.Subject;
import java.util.concurrent.atomic.AtomicInteger;

/** One mode and one workload of a {@link GemmTest}. */
public final class GemmCase {
    private final Session session;
    private final Sessions.Caller caller;
    private final PrecisionMode mode;
    private final Workload workload;
    private final AtomicInteger unnamedRuns = new AtomicInteger();

    GemmCase(Session session, Sessions.Caller caller, PrecisionMode mode, Workload workload) {
        this.session = session;
        this.caller = caller;
        this.mode = mode;
        this.workload = workload;
    }

    public PrecisionMode mode() {
        return mode;
    }

    public Workload workload() {
        return workload;
    }

    /** Runs a kernel over row-major float arrays; see {@link #run(Gemm)}. */
    public CaseResult run(Gemm.FloatKernel kernel) {
        return run(workload.operation().loweredOnto(Gemm.ofFloats(kernel)));
    }

    /** Runs a kernel on this case. Its goldens go under the name of the test's class and method. */
    public CaseResult run(Gemm gemm) {
        int run = unnamedRuns.incrementAndGet();
        return run(caller.name() + (run == 1 ? "" : "-" + run), gemm);
    }

    /** Runs a kernel under a name of its own, so that its goldens and overrides outlive a renamed test. */
    public CaseResult run(String subject, Gemm gemm) {
        return AccuracyCheck.run(session, Subject.of(subject, gemm, mode, caller.commands()), workload);
    }

    @Override
    public String toString() {
        return mode + " " + workload;
    }
}
