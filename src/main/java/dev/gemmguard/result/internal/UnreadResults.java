package dev.gemmguard.result.internal;

import dev.gemmguard.config.internal.Scope;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;

/** The results of a run that were made where no {@link OpenTest} could assert on them. */
public final class UnreadResults {
    private record Made(Scope scope, Entry entry, BooleanSupplier isRead) {
        /** By the rules for the end of a test: it failed, or it is undecided like all other results of its method. */
        boolean failsTheRun() {
            if (isRead.getAsBoolean()) {
                return false;
            }
            return entry.outcome() == Outcome.FAILED
                    || (scope.test().isWholeMethod()
                            && Policy.decidedNothing(
                                    Ledger.of(scope).madeBy(scope.test().id())));
        }
    }

    private final Queue<Made> results = new ConcurrentLinkedQueue<>();

    public static UnreadResults of(Scope scope) {
        return scope.shared(UnreadResults.class, UnreadResults.class, UnreadResults::new);
    }

    /** Keeps a result of the running test, unless it passed. Its verdict may still be read until the run ends. */
    public static void keep(Entry entry, BooleanSupplier isRead) {
        if (entry.outcome() == Outcome.FAILED || entry.outcome() == Outcome.UNDECIDED) {
            Scope scope = Scope.current();
            of(scope).results.add(new Made(scope, entry, isRead));
        }
    }

    /** A test that has failed needs no second verdict, and a rerun of it may still pass. */
    public void forget(String failedTest) {
        results.removeIf(made -> made.scope().test().id().equals(failedTest));
    }

    /** A message for each result that must fail the run, headed by the test that made it. */
    public List<String> failures() {
        return results.stream()
                .filter(Made::failsTheRun)
                .map(made -> origin(made.scope()) + ":\n" + made.entry())
                .toList();
    }

    private static String origin(Scope scope) {
        return scope.test().id().isEmpty()
                ? "Outside a test method"
                : "In " + scope.caller().name();
    }
}
