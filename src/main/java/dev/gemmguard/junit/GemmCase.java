package dev.gemmguard.junit;

import dev.gemmguard.config.Limits;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import java.util.function.Supplier;

/** One mode and one workload of a {@link GemmTest}. */
public final class GemmCase {
    private final GemmGuard guard;
    private final Supplier<String> names;
    private final CaseMode mode;
    private final Workload workload;

    GemmCase(GemmGuard guard, Supplier<String> names, CaseMode mode, Workload workload) {
        this.guard = guard;
        this.names = names;
        this.mode = mode;
        this.workload = workload;
    }

    /** The preset of {@link #declared}. */
    public PrecisionMode mode() {
        return declared().preset();
    }

    /** The mode that the test declares, or else {@code fp32}. */
    public DeclaredMode declared() {
        return mode.usual();
    }

    /** This case, with limits that override the profile's. */
    public GemmCase withLimits(Limits limits) {
        return new GemmCase(guard.withLimits(limits), names, mode, workload);
    }

    public Workload workload() {
        return workload;
    }

    /** Runs a kernel over row-major float arrays; see {@link #run(Gemm)}. */
    public CaseResult run(Gemm.FloatKernel kernel) {
        return run(Gemm.ofFloats(kernel));
    }

    /** Runs a kernel on this case; an adapter's or a back end's plain product is called once per batch entry or group. Its goldens go under the name of the test's class and method. */
    public CaseResult run(Gemm gemm) {
        return run(names.get(), gemm);
    }

    /** Runs a kernel under a name of its own, so that its goldens and overrides outlive a renamed test. */
    public CaseResult run(String subject, Gemm gemm) {
        return guard.check(subject, gemm, mode.of(gemm), workload);
    }

    @Override
    public String toString() {
        return mode.title(workload);
    }
}
