package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Calls code under test. */
public final class Subjects {
    private Subjects() {}

    /** The kernel threw, or returned a matrix of the wrong size. That is a finding about the kernel. */
    public static final class Misbehaved extends RuntimeException {
        private static final long serialVersionUID = 1L;

        public Misbehaved(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }

    public static Dense sized(Size expected, Supplier<Dense> kernel) {
        Dense result = guarded(kernel);
        if (!Size.of(result).equals(expected)) {
            throw new Misbehaved(
                    "the kernel returned a " + Size.of(result) + " matrix, where " + expected + " was expected", null);
        }
        return result;
    }

    public static <T> T guarded(Supplier<T> kernel) {
        try {
            return kernel.get();
        } catch (GemmGuardException | Misbehaved e) {
            throw e;
        } catch (RuntimeException | AssertionError | LinkageError e) {
            throw new Misbehaved(describe(e), e);
        }
    }

    public static String describe(Throwable thrown) {
        return "the kernel threw " + thrown
                + Arrays.stream(thrown.getStackTrace())
                        .filter(frame -> !frame.getClassName().matches("(java|jdk)\\..*"))
                        .findFirst()
                        .map(frame -> " at " + frame)
                        .orElse("");
    }
}
