package dev.gemmguard.code.internal;

import dev.gemmguard.GemmGuardException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Says which of an assertion's lambdas an error is about. */
public final class CodeErrors {
    public static final String PLAIN = "the plain code";

    private CodeErrors() {}

    static GemmGuardException refusal(String role, String why, @Nullable Throwable cause) {
        return new GemmGuardException(role + " cannot be used, because " + why, cause);
    }

    /** The work's errors go on from "because". */
    public static <T> T of(String role, Supplier<T> work) {
        try {
            return work.get();
        } catch (GemmGuardException e) {
            throw refusal(role, String.valueOf(e.getMessage()), e);
        }
    }

    /** For code that must give a reference, and so must not throw. */
    public static <T> T requiringResult(String role, Supplier<T> work) {
        try {
            return of(role, work);
        } catch (CodeRuns.Threw threw) {
            throw refusal(role, "it threw " + threw.thrown(), threw.thrown());
        }
    }
}
