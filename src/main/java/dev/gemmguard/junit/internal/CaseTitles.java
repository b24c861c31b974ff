package dev.gemmguard.junit.internal;

import dev.gemmguard.GemmGuardException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;

/**
 * Names a case in the first line of its failure or skip. Surefire's console prints JUnit's legacy name, such as
 * {@code welford(FormulaCase)[5]}, and no extension can change that.
 */
public final class CaseTitles {
    private static final ExtensionContext.Namespace NAMESPACE = ExtensionContext.Namespace.create(CaseTitles.class);

    /** Shows the case in the stack trace of an exception that cannot be copied. */
    private static final class InCase extends RuntimeException {
        private static final long serialVersionUID = 1L;

        InCase(String title) {
            super(title, null, false, false);
        }
    }

    private CaseTitles() {}

    /** Says that the method's tests are cases, whose display names are their titles. */
    public static void useFor(ExtensionContext method) {
        method.getStore(NAMESPACE).put(CaseTitles.class, true);
    }

    /** A plain test's throwable stays as it is. */
    static Throwable titled(ExtensionContext test, Throwable thrown) {
        return test.getStore(NAMESPACE).get(CaseTitles.class) == null ? thrown : titled(test.getDisplayName(), thrown);
    }

    /** A failure stays a failure, a skip a skip, and an error an error. */
    public static Throwable titled(String title, Throwable thrown) {
        String message = Objects.requireNonNullElse(thrown.getMessage(), "");
        String firstLine = message.lines().findFirst().orElse("");
        if (Stream.of(title.split(" ", -1)).allMatch(firstLine::contains)) {
            return thrown;
        }
        Optional<Throwable> copy = withMessage(thrown, title + (firstLine.isEmpty() ? ":" : ": ") + message);
        if (copy.isEmpty()) {
            thrown.addSuppressed(new InCase(title));
            return thrown;
        }
        copy.get().setStackTrace(thrown.getStackTrace());
        Stream.of(thrown.getSuppressed()).forEach(copy.get()::addSuppressed);
        return copy.get();
    }

    /** Empty for the user's own exceptions, whose class another extension may rely on. */
    private static Optional<Throwable> withMessage(Throwable thrown, String message) {
        // A subclass may hold more than the copy does, so it stays as the cause.
        boolean isPlain = List.of(
                        AssertionError.class,
                        AssertionFailedError.class,
                        TestAbortedException.class,
                        GemmGuardException.class)
                .contains(thrown.getClass());
        Throwable cause = isPlain ? thrown.getCause() : thrown;
        if (thrown instanceof AssertionFailedError failed && failed.isExpectedDefined() && failed.isActualDefined()) {
            return Optional.of(new AssertionFailedError(message, failed.getExpected(), failed.getActual(), cause));
        } else if (thrown instanceof AssertionError) {
            return Optional.of(new AssertionFailedError(message, cause));
        } else if (thrown instanceof TestAbortedException) {
            return Optional.of(new TestAbortedException(message, cause));
        } else if (thrown instanceof GemmGuardException) {
            return Optional.of(new GemmGuardException(message, cause));
        }
        return Optional.empty();
    }
}
