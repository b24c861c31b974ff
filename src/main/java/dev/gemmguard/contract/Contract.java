package dev.gemmguard.contract;

import dev.gemmguard.Status;
import dev.gemmguard.contract.internal.Clause;
import dev.gemmguard.contract.internal.Examined;
import dev.gemmguard.contract.internal.Examiner;
import dev.gemmguard.contract.internal.Scenario;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.PrecisionMode;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Checks a kernel against the BLAS GEMM contract, on small integers, so that every answer is exact. Each case of a kernel with
 * BLAS arguments also checks that A and B are unchanged, and that nothing is written outside C. A failure is shrunk to the smallest failing shape.
 */
public final class Contract extends Handle<Examiner> {
    private final BlasGemm kernel;
    private final DeclaredMode mode;
    private final Duration timeout;

    /** The outcome of one check. */
    public interface Result {
        String check();

        Status status();

        /** What failed, why the check was skipped, or how many cases passed. */
        String message();

        /** The smallest failing case, for {@link Contract#replay}. */
        Optional<String> failingCase();
    }

    private record Checked(String check, Status status, String message, Optional<String> failingCase)
            implements Result {
        Checked(Examined examined) {
            this(examined.check(), examined.outcome().status(), examined.message(), examined.failingCase());
        }

        @Override
        public String toString() {
            return check + " " + status + ": " + message;
        }
    }

    private Contract(BlasGemm kernel, DeclaredMode mode, Duration timeout) {
        super(new Examiner(Handles.open(kernel), Handles.open(mode), timeout));
        this.kernel = kernel;
        this.mode = mode;
        this.timeout = timeout;
    }

    public static Contract of(BlasGemm gemm) {
        return new Contract(gemm, DeclaredMode.of(PrecisionMode.FP32), Duration.ofSeconds(10));
    }

    /** Needed for modes with a 16-bit output, and for those that turn infinity into NaN. */
    public Contract inMode(Mode newMode) {
        return new Contract(kernel, newMode.declared(), timeout);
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
        return new Checked(Handles.open(this).examine(Clause.named(check)));
    }

    /** Runs one case again, as a failure printed it. */
    public Result replay(String failingCase) {
        return new Checked(Handles.open(this).replay(Scenario.parse(failingCase)));
    }
}
