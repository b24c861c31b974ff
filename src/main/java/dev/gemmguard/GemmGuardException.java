package dev.gemmguard;

import org.jspecify.annotations.Nullable;

/**
 * A check could not run: bad input, a bad setting or a missing back end. The message is complete without a stack
 * trace. A kernel that ran and was wrong is a finding, never this exception.
 */
public final class GemmGuardException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public GemmGuardException(String message) {
        super(message);
    }

    public GemmGuardException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
