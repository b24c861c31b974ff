package dev.gemmguard.contract.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Shrinking;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.BlasGemm.Part;
import dev.gemmguard.operation.internal.kernel.Blas;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Runs a check's cases on threads that it can abandon, and shrinks the first failure. */
public final class Examiner {
    /** A hung thread cannot be stopped, so shrinking gives up before it has left many behind. */
    private static final int MOST_HANGS = 2;

    private final Blas<BlasGemm.Part> kernel;
    private final Recipe mode;
    private final Duration timeout;
    private final AtomicInteger hangs = new AtomicInteger();
    private volatile @Nullable Scenario lastPassed;
    private volatile boolean stuck;

    public Examiner(Blas<BlasGemm.Part> kernel, Recipe mode, Duration timeout) {
        this.kernel = kernel;
        this.mode = mode;
        this.timeout = timeout;
    }

    public Provenance provenance() {
        return kernel.provenance();
    }

    public Recipe mode() {
        return mode;
    }

    public Examined examine(Clause clause) {
        Optional<String> obstacle = obstacle(clause);
        if (obstacle.isPresent()) {
            return outcome(clause.toString(), stuck ? Outcome.UNDECIDED : Outcome.NOT_APPLICABLE, obstacle.get());
        }
        List<Scenario> scenarios = clause.scenarios(kernel.claimed());
        for (Scenario scenario : scenarios) {
            Optional<String> violation = violation(scenario);
            if (violation.isPresent()) {
                return shrunk(clause.toString(), scenario, violation.get());
            }
        }
        return outcome(clause.toString(), Outcome.PASSED, Text.count(scenarios.size(), "case"));
    }

    private Optional<String> obstacle(Clause clause) {
        if (clause.part != null && !kernel.claimed().contains(clause.part)) {
            return Optional.of(
                    !kernel.possible().contains(clause.part)
                            ? "a plain product has no such arguments"
                            : clause.comparesBits() ? "opt-in, and not claimed" : "the subject does not claim it");
        }
        if (clause == Clause.ALPHA_ZERO_IGNORES_INPUTS && !kernel.claimed().contains(Part.ALPHA_BETA)) {
            return Optional.of("the subject does not claim " + Part.ALPHA_BETA);
        }
        return stuck ? Optional.of("the kernel has not answered since it hung in an earlier check") : Optional.empty();
    }

    public Examined replay(Scenario scenario) {
        return violation(scenario)
                .map(violation -> failure("replay", scenario, violation))
                .orElse(outcome("replay", Outcome.PASSED, scenario.toString()));
    }

    private Examined shrunk(String check, Scenario failing, String failure) {
        record Broken(Scenario scenario, String violation) {}
        int mostHangs = hangs.get() + MOST_HANGS;
        Broken smallest = Shrinking.shrink(
                new Broken(failing, failure),
                broken -> broken.scenario().simpler().stream(),
                (unused, simpler) -> violation(simpler).map(violation -> new Broken(simpler, violation)),
                () -> hangs.get() < mostHangs && !stuck);
        return failure(check, smallest.scenario(), smallest.violation());
    }

    private Examined outcome(String check, Outcome status, String message) {
        return new Examined(check, status, message, Optional.empty());
    }

    private Examined failure(String check, Scenario scenario, String violation) {
        return new Examined(
                check, Outcome.FAILED, "at " + scenario + ": " + violation, Optional.of(scenario.toString()));
    }

    /** A call that hangs with a lock held makes every later one hang, and those must not be blamed. */
    private Optional<String> violation(Scenario scenario) {
        int hangsBefore = hangs.get();
        Optional<String> violation = attempt(scenario);
        Scenario harmless = lastPassed;
        if (violation.isEmpty()) {
            lastPassed = scenario;
        } else if (hangs.get() > hangsBefore
                && harmless != null
                && attempt(harmless).isPresent()) {
            stuck = true;
            return violation.map(text ->
                    text + "; after that, a case that had passed failed too, so this one was not shrunk further");
        }
        return violation;
    }

    private Optional<String> attempt(Scenario scenario) {
        boolean comparesBits = scenario.data().comparesBits();
        // A comparison of bits makes some twenty calls.
        long nanos = timeout.toNanos() * (comparesBits ? 20 : 1);
        FutureTask<Optional<String>> task = start(() ->
                comparesBits ? BitsCheck.violation(kernel, scenario) : ExactCheck.violation(kernel, mode, scenario));
        try {
            return task.get(nanos, TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            task.cancel(true);
            hangs.incrementAndGet();
            return Optional.of("the kernel hung: no answer within " + Text.seconds(nanos * 1e-9));
        } catch (ExecutionException e) {
            Throwable cause = e;
            while (cause instanceof ExecutionException && cause.getCause() != null) {
                cause = cause.getCause();
            }
            return Optional.of(Subjects.describe(cause));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new GemmGuardException("interrupted while checking the contract", e);
        }
    }

    static <T> FutureTask<T> start(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread thread = new Thread(task, "gemmguard-contract");
        thread.setDaemon(true);
        thread.start();
        return task;
    }
}
