package dev.gemmguard.contract;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.BlasGemm.Layout;
import dev.gemmguard.matrix.BlasGemm.Part;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.suite.internal.check.ContractCheck;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ContractTest {
    /** A column-major kernel that is right, unless it is given one of the faults by name. */
    private static BlasGemm kernel(String fault) {
        AtomicInteger calls = new AtomicInteger();
        AtomicInteger running = new AtomicInteger();
        return BlasGemm.ofFloats(
                        Layout.COLUMN_MAJOR,
                        (transA, transB, m, n, k, alpha, a, offsetA, lda, b, offsetB, ldb, beta, c, offsetC, ldc) -> {
                            boolean backward = (fault.equals("random order") && calls.incrementAndGet() % 2 == 0)
                                    || (fault.equals("order by batch") && m == 1);
                            boolean crowded = fault.equals("shared state") && hasCompany(running);
                            for (int j = 0; j < n && !(fault.equals("returns at k = 0") && k == 0); j++) {
                                for (int i = 0; i < (fault.equals("drops row 32") ? Math.min(m, 32) : m); i++) {
                                    float sum = 0;
                                    for (int step = 0;
                                            step < k && (alpha != 0 || fault.equals("reads A at alpha = 0"));
                                            step++) {
                                        int p = backward || crowded ? k - 1 - step : step;
                                        int strideB = fault.equals("ignores ldb") ? (transB ? n : k) : ldb;
                                        float x = a[
                                                (fault.equals("ignores offsetA") ? 0 : offsetA)
                                                        + (transA ? p + i * lda : i + p * lda)];
                                        float y = b[
                                                offsetB
                                                        + (transB && !(transA && n == k && fault.equals("loses transB"))
                                                                ? j + p * strideB
                                                                : p + j * strideB)];
                                        sum += fault.equals("skips zeros") && y == 0 ? 0 : x * y;
                                    }
                                    boolean reads =
                                            beta != 0 || (fault.equals("reads C in partial tiles") && i >= m / 4 * 4);
                                    c[offsetC + i + j * ldc] = (fault.equals("whole alpha") ? (int) alpha : alpha) * sum
                                            + (reads
                                                    ? (fault.equals("takes beta for 1") ? 1 : beta)
                                                            * (fault.equals("reads C as BF16")
                                                                    ? (float) FloatFormat.BF16.round(
                                                                            c[offsetC + i + j * ldc])
                                                                    : c[offsetC + i + j * ldc])
                                                    : 0);
                                }
                            }
                            if (fault.equals("clobbers A") && k > 2 && m > 0) {
                                a[offsetA] = 7;
                            }
                            if (fault.equals("writes padding") && m > 0 && n > 1 && ldc > m) {
                                c[offsetC + m] = 0;
                            }
                            if (fault.equals("throws") && n == 5) {
                                throw new IllegalStateException("five");
                            }
                            if (fault.equals("bad whole tiles")
                                    && m > 0
                                    && n > 0
                                    && m % 64 == 0
                                    && n % 64 == 0
                                    && k % 64 == 0) {
                                c[offsetC] = 0.125f;
                            }
                            if (fault.equals("bad split of k") && k > 1024) {
                                c[offsetC] = 0.125f;
                            }
                            if (fault.equals("hangs") && transA && k >= 3) {
                                pause(60_000);
                            }
                        })
                .with(Part.REPEATABLE, Part.CONCURRENT, Part.BATCH_INVARIANT);
    }

    private static boolean hasCompany(AtomicInteger running) {
        running.incrementAndGet();
        pause(5);
        return running.getAndDecrement() > 1;
    }

    private static void pause(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Test
    @Slow
    void a_right_kernel_passes_every_check() {
        assertEquals(
                Set.of(Status.PASSED),
                Contract.of(kernel("")).run().stream()
                        .map(Contract.Result::status)
                        .collect(Collectors.toSet()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            drops row 32             | sizes                     | at 33x1x1,NN,alpha=1,beta=0,padding=0,offset=0,integers: C[32, 0] is
            clobbers A               | sizes                     | at 1x1x3,NN,alpha=1,beta=0,padding=0,offset=0,integers: A was changed
            throws                   | sizes                     | at 1x5x1,NN,alpha=1,beta=0,padding=0,offset=0,integers: the kernel threw
            bad whole tiles          | sizes                     | at 64x64x64,NN
            bad split of k           | sizes                     | at 1x1x1025,NN
            whole alpha              | alpha-beta                | at 1x1x1,NN,alpha=0.5,beta=0
            returns at k = 0         | empty-sizes               | at 1x1x0,NN
            loses transB             | transposes                | ,TT,alpha=1
            reads C as BF16          | alpha-beta                | at 1x1x1,NN,alpha=1,beta=
            takes beta for 1         | alpha-beta                | at 1x1x1,NN,alpha=1,beta=-2
            ignores ldb              | leading-dimensions        | offset=0,integers: C[
            writes padding           | leading-dimensions        | written outside the matrix
            ignores offsetA          | offsets                   | at 1x1x1,NN,alpha=1,beta=0,padding=0
            reads C in partial tiles | beta-zero-ignores-c       | nan-in-c: C[0, 0] is NaN
            reads A at alpha = 0     | alpha-zero-ignores-inputs | alpha=0,beta=0,padding=0,offset=0,nan-in-inputs
            skips zeros              | propagation               | , not NaN
            random order             | repeatable                | a repeated call gave
            shared state             | concurrent                | a concurrent call gave
            order by batch           | batch-invariant           | a batch of 1 row gave
            """)
    void each_check_catches_its_fault_and_shrinks_it(String fault, String check, String message) {
        Contract contract = Contract.of(kernel(fault));
        Contract.Result result = contract.run(check);
        assertEquals(Status.FAILED, result.status());
        assertThat(result.message(), containsString(message));
        assertEquals(
                Status.PASSED,
                Contract.of(kernel(""))
                        .replay(result.failingCase().orElseThrow())
                        .status());
        assertTrue(check.equals("concurrent")
                || contract.replay(result.failingCase().orElseThrow()).status() == Status.FAILED);
    }

    @Test
    void a_hang_is_a_finding_and_the_other_checks_still_run() {
        Contract contract = Contract.of(kernel("hangs").without(Part.OFFSETS));
        assertThat(
                contract.withTimeout(Duration.ofMillis(300)).run("transposes").message(),
                containsString("the kernel hung"));
        assertEquals(Status.PASSED, contract.run("sizes").status());
        assertEquals(
                "offsets skipped: the subject does not claim it",
                contract.run("offsets").toString());
    }

    @Test
    void a_hang_that_blocks_all_later_calls_is_not_blamed_on_other_cases() {
        Semaphore lock = new Semaphore(1);
        Gemm locking = (a, b) -> {
            lock.acquireUninterruptibly();
            if (a.rows() != 3 || a.columns() != 5) {
                lock.release();
            }
            if (lock.availablePermits() == 0) {
                lock.acquireUninterruptibly();
            }
            return Kernels.fp32().multiply(a, b);
        };
        Contract contract = Contract.of(BlasGemm.of(locking)).withTimeout(Duration.ofMillis(500));
        assertThat(
                contract.run("sizes").message(), allOf(startsWith("at 3x1x5,"), containsString("not shrunk further")));
        assertThat(
                contract.run("propagation").toString(), startsWith("propagation skipped: the kernel has not answered"));
        lock.release(10);
    }

    @Test
    void a_kernel_without_alpha_is_not_given_an_alpha_of_zero() {
        assertEquals(
                Status.SKIPPED,
                Contract.of(kernel("reads A at alpha = 0").without(Part.ALPHA_BETA))
                        .run("alpha-zero-ignores-inputs")
                        .status());
    }

    @Test
    void a_result_keeps_the_origin_and_the_mode_of_its_kernel() {
        Contract contract =
                Contract.of(Backends.named("emulated-a100").blas(BF16)).inMode(BF16);
        assertEquals(
                "mine (emulated), bf16, empty-sizes",
                ContractCheck.run("mine", contract, "empty-sizes").title());
    }

    @ParameterizedTest
    @CsvSource({
        "ejml,fp32,2",
        "ejml,fp64,2",
        "emulated-h100,bf16-out16,9",
        "emulated-ada,fp8-e4m3,9",
        "emulated-a100,tf32x3,9"
    })
    @Slow
    void built_in_back_ends_keep_what_they_claim(String backend, String name, long claimed) {
        PrecisionMode mode = PrecisionMode.parse(name);
        List<Contract.Result> results =
                Contract.of(Backends.named(backend).blas(mode)).inMode(mode).run();
        assertEquals(
                claimed,
                results.stream()
                        .filter(result -> result.status() == Status.PASSED)
                        .count(),
                results::toString);
    }

    @Test
    void a_plain_product_cannot_claim_arguments_that_it_lacks() {
        assertThat(
                Checks.error(() -> BlasGemm.of(Kernels.fp32()).with(Part.TRANSPOSES)),
                containsString("no arguments for transposes"));
    }
}
