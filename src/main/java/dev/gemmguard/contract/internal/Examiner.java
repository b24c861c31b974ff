package dev.gemmguard.contract.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.contract.Contract;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.internal.BlasKernel;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import java.time.Duration;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs one check's cases on threads that it can abandon, and shrinks the first failure. */
public final class Examiner {
    /** A hung thread cannot be stopped, so shrinking gives up before it has left many behind. */
    private static final int MOST_HANGS = 3;

    private final BlasKernel kernel;
    private final PrecisionMode mode;
    private final Duration timeout;
    private int hangs;

    public Examiner(BlasKernel kernel, PrecisionMode mode, Duration timeout) {
        this.kernel = kernel;
        this.mode = mode;
        this.timeout = timeout;
    }

    public Contract.Result examine(Clause clause) {
        if (clause.part != null && !kernel.claimed().contains(clause.part)) {
            String why = !kernel.possible().contains(clause.part)
                    ? "a plain product has no such arguments"
                    : clause.comparesBits() ? "opt-in, and not claimed" : "the subject does not claim it";
            return new Outcome(clause.toString(), Status.SKIPPED, why, Optional.empty());
        }
        List<Scenario> scenarios = clause.scenarios(kernel.claimed());
        for (Scenario scenario : scenarios) {
            Optional<String> violation = violation(scenario);
            if (violation.isPresent()) {
                return shrunk(clause.toString(), scenario, violation.get());
            }
        }
        return new Outcome(clause.toString(), Status.PASSED, Text.count(scenarios.size(), "case"), Optional.empty());
    }

    public Contract.Result replay(Scenario scenario) {
        return violation(scenario)
                .map(violation -> failure("replay", scenario, violation))
                .orElse(new Outcome("replay", Status.PASSED, scenario.toString(), Optional.empty()));
    }

    private Outcome shrunk(String check, Scenario failing, String failure) {
        Scenario smallest = failing;
        String violation = failure;
        Set<Scenario> tried = new HashSet<>();
        for (Iterator<Scenario> simpler = smallest.simpler().iterator(); simpler.hasNext() && hangs < MOST_HANGS; ) {
            Scenario candidate = simpler.next();
            Optional<String> found = tried.add(candidate) ? violation(candidate) : Optional.empty();
            if (found.isPresent()) {
                smallest = candidate;
                violation = found.get();
                simpler = smallest.simpler().iterator();
            }
        }
        return failure(check, smallest, violation);
    }

    private static Outcome failure(String check, Scenario scenario, String violation) {
        return new Outcome(check, Status.FAILED, "at " + scenario + ": " + violation, Optional.of(scenario.toString()));
    }

    private Optional<String> violation(Scenario scenario) {
        boolean comparesBits = scenario.data().comparesBits();
        // A comparison of bits makes some twenty calls.
        long nanos = timeout.toNanos() * (comparesBits ? 20 : 1);
        FutureTask<Optional<String>> task = start(() ->
                comparesBits ? BitsCheck.violation(kernel, scenario) : ExactCheck.violation(kernel, mode, scenario));
        try {
            return task.get(nanos, TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            task.cancel(true);
            hangs++;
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
