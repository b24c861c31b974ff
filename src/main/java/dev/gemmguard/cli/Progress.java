package dev.gemmguard.cli;

import java.io.PrintWriter;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Says on standard error what is being done, once the work has taken long enough for anyone to wonder. */
final class Progress implements AutoCloseable {
    private static final int QUIET_SECONDS = 5;

    private final ScheduledExecutorService ticker = Executors.newSingleThreadScheduledExecutor();
    private final Future<?> ticks;
    private volatile String doing = "working";

    Progress(PrintWriter err) {
        long start = System.nanoTime();
        ticks = ticker.scheduleAtFixedRate(
                () -> {
                    err.println(
                            "[" + Duration.ofNanos(System.nanoTime() - start).toSeconds() + " s] " + doing);
                    err.flush();
                },
                QUIET_SECONDS,
                QUIET_SECONDS,
                TimeUnit.SECONDS);
    }

    void doing(String work) {
        doing = work;
    }

    @Override
    public void close() {
        ticks.cancel(false);
        ticker.shutdownNow();
    }
}
