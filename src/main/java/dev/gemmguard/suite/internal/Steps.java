package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.internal.Suite.Step;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs a suite outside JUnit. */
public final class Steps {
    private Steps() {}

    /** Runs steps, the independent ones last and on every core, so that they cannot disturb a timing. Entries keep the steps' order. */
    public static List<Entry> run(List<Step> steps, Consumer<Step> starting) {
        ExecutorService pool = Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors());
        try {
            IdentityHashMap<Step, Future<List<Entry>>> pending = new IdentityHashMap<>();
            Function<Step, List<Entry>> run = step -> {
                starting.accept(step);
                return step.run().get();
            };
            steps.stream()
                    .filter(step -> !step.independent())
                    .forEach(step -> pending.put(step, CompletableFuture.completedFuture(run.apply(step))));
            steps.stream()
                    .filter(Step::independent)
                    .forEach(step -> pending.put(step, pool.submit(() -> run.apply(step))));
            List<Entry> entries = new ArrayList<>();
            for (Step step : steps) {
                entries.addAll(Objects.requireNonNull(pending.get(step)).get());
            }
            return entries;
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new GemmGuardException("interrupted", e);
        } finally {
            pool.shutdownNow();
        }
    }
}
