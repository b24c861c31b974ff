package dev.gemmguard.junit;

import dev.gemmguard.code.Calculation;
import dev.gemmguard.code.internal.CodeWithAction;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.operation.Model;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.Result;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Assertions on any Java code, for any test. Each runs its lambdas on fresh copies of what they captured.
 *
 * <pre>{@code
 * assertComputes(() -> VectorUtil.cosine(a, b), () -> plainCosine(a, b));
 * assertKeepsDigits(12, () -> Stats.variance(x));
 * }</pre>
 */
public final class GemmAssertions {
    private GemmAssertions() {}

    /**
     * Holds a kernel to a plain version of it, with no tolerance to choose: the plain code's own roundings give the budget. A
     * kernel that only adds in another order passes, and one that keeps a double's sum in a float fails.
     */
    public static CaseResult assertComputes(Calculation kernel, Calculation plain) {
        return computes(Optional.empty(), kernel, plain);
    }

    /** The same for lambdas that write their results into arrays. */
    public static CaseResult assertComputes(Calculation.Action kernel, Calculation.Action plain) {
        return assertComputes(new CodeWithAction(kernel), new CodeWithAction(plain));
    }

    /** The same for a kernel that is less precise than the type of its result, and declares that. */
    public static CaseResult assertComputes(Mode mode, Calculation kernel, Calculation plain) {
        return computes(Optional.of(mode), kernel, plain);
    }

    public static CaseResult assertComputes(Mode mode, Calculation.Action kernel, Calculation.Action plain) {
        return assertComputes(mode, new CodeWithAction(kernel), new CodeWithAction(plain));
    }

    /**
     * Asserts that so many decimal digits of each result survive the code's own roundings. A variance in two passes keeps 12
     * digits on values near a million, and one that subtracts the squared mean does not.
     */
    public static Result assertKeepsDigits(int digits, Calculation code) {
        Result result = GemmGuard.configured().keepsDigits(nextName(), digits, code);
        result.assertPassed();
        return result;
    }

    /** The same for a lambda that writes its results into arrays. */
    public static Result assertKeepsDigits(int digits, Calculation.Action code) {
        return assertKeepsDigits(digits, new CodeWithAction(code));
    }

    /**
     * Holds a language model's engine to its checkpoint, which is a GGUF file or a folder with {@code config.json}. The engine
     * must start with an empty cache, and compute in float32.
     */
    public static CaseResult assertDecodes(Path checkpoint, int[] tokens, Model.TokenByToken engine) {
        return assertDecodes(PrecisionMode.FP32, checkpoint, tokens, engine);
    }

    /** The same for an engine that declares a mode, such as {@code fp32+a=ggml+cache=fp16}. */
    public static CaseResult assertDecodes(Mode mode, Path checkpoint, int[] tokens, Model.TokenByToken engine) {
        CaseResult result = GemmGuard.configured().decodes(nextName(), engine, mode, Model.read(checkpoint), tokens);
        result.assertPassed();
        return result;
    }

    private static CaseResult computes(Optional<Mode> mode, Calculation kernel, Calculation plain) {
        CaseResult result = HandedRows.running()
                .map(rows -> rows.check(mode, kernel, plain))
                .orElseGet(() -> mode.isPresent()
                        ? GemmGuard.configured().computes(nextName(), mode.get(), kernel, plain)
                        : GemmGuard.configured().computes(nextName(), kernel, plain));
        result.assertPassed();
        return result;
    }

    /** The test's name, with a number for each assertion after its first. */
    private static String nextName() {
        Scope scope = Scope.current();
        int count = scope.shared(
                        List.of(GemmAssertions.class, scope.test().id()), AtomicInteger.class, AtomicInteger::new)
                .incrementAndGet();
        return scope.caller().name() + (count == 1 ? "" : "-" + count);
    }
}
