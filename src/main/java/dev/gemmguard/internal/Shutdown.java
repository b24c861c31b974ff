package dev.gemmguard.internal;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** What must happen when the JVM is stopped early, as by Ctrl-C: results are saved, and no file is left half written. */
public final class Shutdown implements AutoCloseable {
    private static final Set<Shutdown> PENDING = ConcurrentHashMap.newKeySet();
    private static final ReadWriteLock WRITING = new ReentrantReadWriteLock();

    static {
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(Shutdown::finish));
        } catch (IllegalStateException alreadyStopping) {
            finish();
        }
    }

    private final Runnable action;

    private Shutdown(Runnable action) {
        this.action = action;
    }

    /** Runs the action if the JVM stops before this is closed. */
    public static Shutdown before(Runnable action) {
        Shutdown pending = new Shutdown(action);
        PENDING.add(pending);
        return pending;
    }

    /** The JVM does not stop while this is held, and once it is stopping nobody gets it. */
    static Lock delay() {
        return WRITING.readLock();
    }

    @SuppressWarnings("LockNotBeforeTry") // It is held until the JVM ends.
    private static void finish() {
        try {
            PENDING.forEach(pending -> pending.action.run());
        } finally {
            WRITING.writeLock().lock();
        }
    }

    @Override
    public void close() {
        PENDING.remove(this);
    }
}
