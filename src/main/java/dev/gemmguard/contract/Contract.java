package dev.gemmguard.contract;

import dev.gemmguard.Status;
import dev.gemmguard.contract.internal.Clause;
import dev.gemmguard.contract.internal.Examiner;
import dev.gemmguard.contract.internal.Scenario;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.internal.BlasKernel;
import dev.gemmguard.precision.PrecisionMode;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Checks a kernel against the BLAS GEMM contract, on small integers, so that every answer is exact. Each case of a kernel with
 * BLAS arguments also checks that A and B are unchanged, and that nothing is written outside C. A failure is shrunk to the smallest failing shape.
 */
public final class Contract {
    private final BlasKernel kernel;
    private final PrecisionMode mode;
    private final Duration timeout;
    private final Examiner examiner;

    /** The outcome of one check. */
    public interface Result {
        String check();

        Status status();

        /** What failed, why the check was skipped, or how many cases passed. */
        String message();

        /** The smallest failing case, for {@link Contract#replay}. */
        Optional<String> failingCase();
    }

    private Contract(BlasKernel kernel, PrecisionMode mode, Duration timeout) {
        this.kernel = kernel;
        this.mode = mode;
        this.timeout = timeout;
        examiner = new Examiner(kernel, mode, timeout);
    }

    public static Contract of(BlasGemm gemm) {
        return new Contract((BlasKernel) gemm, PrecisionMode.FP32, Duration.ofSeconds(10));
    }

    /** Needed for modes with a 16-bit output, and for those that turn infinity into NaN. */
    public Contract inMode(PrecisionMode newMode) {
        return new Contract(kernel, newMode, timeout);
    }

    /** A call that takes longer counts as hung. The default is ten seconds. */
    public Contract withTimeout(Duration newTimeout) {
        return new Contract(kernel, mode, newTimeout);
    }

    /** The names of the checks. */
    public List<String> checks() {
        return Arrays.stream(Clause.values()).map(Clause::toString).toList();
    }

    public List<Result> run() {
        return checks().stream().map(this::run).toList();
    }

    public Result run(String check) {
        return examiner.examine(Names.find("check", check, List.of(Clause.values()), Clause::toString));
    }

    /** Runs one case again, as a failure printed it. */
    public Result replay(String failingCase) {
        return examiner.replay(Scenario.parse(failingCase));
    }
}
