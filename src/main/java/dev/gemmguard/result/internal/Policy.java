package dev.gemmguard.result.internal;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Scope;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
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
        return figuresWanted
                        || (!decidedNothing(entries)
                                && entries.stream().anyMatch(entry -> entry.outcome() == Outcome.PASSED))
                ? PASSED
                : COULD_NOT_RUN;
    }

    /** For the parts of one result, all of which must be decided. */
    public static int exitCodeOfWhole(List<Entry> entries) {
        return overall(entries) == Outcome.UNDECIDED ? COULD_NOT_RUN : exitCode(entries, false);
    }

    /**
     * Whether results were judged and none could be told right or wrong. A probe or a golden beside them says nothing of
     * those results. A timing that noise leaves open has a switch of its own in the profile.
     */
    public static boolean decidedNothing(List<Entry> entries) {
        List<Entry> budgets =
                entries.stream().filter(entry -> entry.kind() == Kind.BUDGET).toList();
        return !budgets.isEmpty() && budgets.stream().allMatch(entry -> entry.outcome() == Outcome.UNDECIDED);
    }

    /** Aborts a test on a result that could not be told right or wrong. */
    public static final class Undecided extends TestAbortedException {
        private static final long serialVersionUID = 1L;

        private Undecided(String message) {
            super(message);
        }
    }

    /** What decides the verdict, so that a failure is never headed by a pass. */
    public static String message(List<Entry> entries) {
        return entries.stream()
                .filter(entry -> entry.outcome() == overall(entries))
                .map(Entry::toString)
                .collect(Collectors.joining("\n"));
    }

    /** Fails a test at once. A skip waits for the test's end where that is known, so that its later checks still run. */
    public static void require(List<Entry> entries) {
        Optional<OpenTest> test = OpenTest.current();
        if (overall(entries).status() == Status.SKIPPED && test.isPresent()) {
            test.get().skipAtEnd(entries);
        } else {
            requireNow(entries);
        }
    }

    static void requireNow(List<Entry> entries) {
        Outcome outcome = overall(entries);
        List<Entry> weightiest =
                entries.stream().filter(entry -> entry.outcome() == outcome).toList();
        String message = message(entries);
        Scope scope = Scope.current();
        if (outcome == Outcome.FAILED) {
            Ledger.of(scope).asserted(scope.test().id(), weightiest.get(0));
        } else if (decidedNothing(weightiest)) {
            if (scope.test().isWholeMethod()
                    && decidedNothing(Ledger.of(scope).madeBy(scope.test().id()))) {
                throw nothingDecided(message);
            }
            throw new Undecided(message);
        }
        require(outcome.status(), message);
    }

    public static void require(Status status, String message) {
        if (status == Status.FAILED) {
            throw new AssertionFailedError(message);
        }
        if (status == Status.SKIPPED) {
            throw new TestAbortedException(message);
        }
    }

    public static AssertionFailedError nothingDecided(String lastSkip) {
        return new AssertionFailedError(
                "no check of this test was decided, so it does not pass. Give it data on which right and wrong differ.\n"
                        + lastSkip);
    }
}
