package dev.gemmguard.result.internal;

import dev.gemmguard.Status;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;

/** The one way from findings to a verdict and an exit code, for a check, a test and a whole run alike. */
public final class Policy {
    public static final int PASSED = 0;
    public static final int FINDING = 1;
    public static final int COULD_NOT_RUN = 2;

    private Policy() {}

    static Outcome of(List<Finding> findings, Optional<Outcome> skip) {
        return findings.isEmpty() ? skip.orElse(Outcome.PASSED) : Outcome.FAILED;
    }

    /** The weightiest outcome. So what is undecided keeps the whole from passing, and what does not apply does not. */
    public static Outcome overall(List<Entry> entries) {
        return entries.stream()
                .map(Entry::outcome)
                .max(Comparator.naturalOrder())
                .orElse(Outcome.NOT_APPLICABLE);
    }

    /** Only a finding is 1, and work that got nothing done is 2. Where figures were asked for, taking them is enough. */
    public static int exitCode(List<Entry> entries, boolean figuresWanted) {
        if (overall(entries) == Outcome.FAILED) {
            return FINDING;
        }
        return figuresWanted || entries.stream().anyMatch(entry -> entry.outcome() == Outcome.PASSED)
                ? PASSED
                : COULD_NOT_RUN;
    }

    /** Ends a test that has not passed: as failed, or as aborted if it was skipped. */
    public static void require(Status status, String message) {
        if (status == Status.FAILED) {
            throw new AssertionFailedError(message);
        }
        if (status == Status.SKIPPED) {
            throw new TestAbortedException(message);
        }
    }
}
