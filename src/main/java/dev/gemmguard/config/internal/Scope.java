package dev.gemmguard.config.internal;

import com.google.common.base.Suppliers;
import java.util.Deque;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A run, or one test in it. Whoever runs it owns it, and all that its checks share ends with it. Matchers and plain
 * {@code @Test} methods are handed no context, so the open scopes can be looked up; no other state outlives a run.
 */
public final class Scope implements AutoCloseable {
    private static final Deque<Scope> RUNS = new ConcurrentLinkedDeque<>();

    /** Inherited, because a test with a timeout may run on a thread of its own. */
    private static final ThreadLocal<@Nullable Scope> ON_THREAD = new InheritableThreadLocal<>();

    /** The name that results go under, and the commands that run them again. */
    public record Caller(String name, Commands commands, boolean hasCases) {
        static final Caller NOBODY = new Caller("kernel", Commands.NONE, false);
    }

    /**
     * The running test.
     *
     * @param id what tells it from all others; empty outside a test
     * @param isWholeMethod whether it is all of its method, and not one of several invocations
     */
    public record Test(String id, boolean isWholeMethod) {
        public static final Test NONE = new Test("", false);
    }

    private final Supplier<Settings> settings;
    private final Map<Object, Object> store;
    private final Caller caller;
    private final Test test;
    private final @Nullable Scope outer = ON_THREAD.get();
    private volatile boolean open = true;

    private Scope(Supplier<Settings> settings, Map<Object, Object> store, Caller caller, Test test) {
        this.test = test;
        this.settings = settings;
        this.store = store;
        this.caller = caller;
    }

    /** Opens a run. Its settings are read on use, so that a bad one fails the tests that need it. */
    public static Scope ofRun(Supplier<Settings> settings) {
        Scope run = new Scope(Suppliers.memoize(settings::get), new ConcurrentHashMap<>(), Caller.NOBODY, Test.NONE);
        RUNS.push(run);
        ON_THREAD.set(run);
        return run;
    }

    /** Opens a part of this run on the calling thread. */
    public Scope enter(Caller newCaller, Test newTest, Supplier<Settings> newSettings) {
        Scope part = new Scope(newSettings, store, newCaller, newTest);
        ON_THREAD.set(part);
        return part;
    }

    /** This thread's scope, or the latest run's; outside any run, one of the system properties. */
    public static Scope current() {
        return Optional.ofNullable(ON_THREAD.get())
                .filter(scope -> scope.open)
                .or(() -> Optional.ofNullable(RUNS.peek()))
                .orElseGet(() ->
                        new Scope(Settings::fromSystemProperties, new ConcurrentHashMap<>(), Caller.NOBODY, Test.NONE));
    }

    public Settings settings() {
        return settings.get();
    }

    public Test test() {
        return test;
    }

    public Caller caller() {
        return caller;
    }

    /** The run's one value for a key, made on first use. */
    public <T> T shared(Object key, Class<T> type, Supplier<T> make) {
        return type.cast(store.computeIfAbsent(key, unused -> make.get()));
    }

    @Override
    public void close() {
        open = false;
        RUNS.remove(this);
        ON_THREAD.set(outer);
    }
}
