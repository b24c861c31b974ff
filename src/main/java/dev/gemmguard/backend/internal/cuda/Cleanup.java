package dev.gemmguard.backend.internal.cuda;

import java.util.ArrayDeque;
import java.util.Deque;

/** Releases resources in reverse order, all of them even if some fail. */
final class Cleanup implements AutoCloseable {
    private final Deque<Runnable> steps = new ArrayDeque<>();

    void add(Runnable step) {
        steps.push(step);
    }

    /** Hands the resources on, once all of them have been acquired. */
    Cleanup transfer() {
        Cleanup owner = new Cleanup();
        owner.steps.addAll(steps);
        steps.clear();
        return owner;
    }

    @Override
    public void close() {
        RuntimeException first = null;
        while (!steps.isEmpty()) {
            try {
                steps.pop().run();
            } catch (RuntimeException e) {
                first = first == null ? e : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }
}
