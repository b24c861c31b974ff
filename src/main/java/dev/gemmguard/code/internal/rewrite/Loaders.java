package dev.gemmguard.code.internal.rewrite;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Keeps rewritten classes between assertions. A loader has the state of one run, so each serves one assertion at a time. */
public final class Loaders {
    private final Map<ClassLoader, Deque<RewritingLoader>> idle = new HashMap<>();

    /** Empty if a new one is needed. */
    public synchronized Optional<RewritingLoader> take(ClassLoader original) {
        return Optional.ofNullable(idle.get(original)).map(Deque::poll);
    }

    public synchronized void giveBack(RewritingLoader loader) {
        idle.computeIfAbsent(loader.getParent(), unused -> new ArrayDeque<>()).push(loader);
    }
}
