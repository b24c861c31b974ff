package dev.gemmguard.suite.internal;

import java.util.Deque;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Supplier;

/** The sessions of this JVM, for checks that are called with no context of their own, as matchers are. */
public final class Sessions {
    private static final Map<Settings, Session> SESSIONS = new ConcurrentHashMap<>();
    private static final Map<String, Ledger> LEDGERS = new ConcurrentHashMap<>();
    private static final Deque<Supplier<Settings>> CONFIGURATIONS = new ConcurrentLinkedDeque<>();
    private static final ThreadLocal<Caller> CALLER =
            ThreadLocal.withInitial(() -> new Caller("kernel", Commands.NONE));

    /** The test that is running on a thread. */
    public record Caller(String name, Commands commands) {}

    private Sessions() {}

    public static Session of(Settings settings) {
        return SESSIONS.computeIfAbsent(settings, unused -> new Session(settings, ledger(settings)));
    }

    /** Sessions that report to one folder share a ledger. */
    public static Ledger ledger(Settings settings) {
        return LEDGERS.computeIfAbsent(settings.get(Setting.REPORTS), unused -> new Ledger());
    }

    public static Session current() {
        return of(Optional.ofNullable(CONFIGURATIONS.peek())
                .map(Supplier::get)
                .orElseGet(Settings::fromSystemProperties));
    }

    /** Makes a configuration current until {@link #leave}. It is read on use, so that a bad one fails the tests that need it. */
    public static void enter(Supplier<Settings> configuration) {
        CONFIGURATIONS.push(configuration);
    }

    public static void leave() {
        CONFIGURATIONS.poll();
    }

    public static void setCaller(Caller caller) {
        CALLER.set(caller);
    }

    public static Caller caller() {
        return CALLER.get();
    }

    public static Commands commands() {
        return caller().commands();
    }
}
