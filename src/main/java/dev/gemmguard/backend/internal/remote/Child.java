package dev.gemmguard.backend.internal.remote;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.array.Wire;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A subject's process. Whatever goes wrong ends it, with its descendants, and gives what it last wrote on standard error. */
public final class Child implements Peer {
    private static final int KEPT_CHARACTERS = 6000;
    private static final long GRACE_MILLISECONDS = 1500;

    private final String name;
    private final Process process;
    private final long timeoutSeconds;
    private final StringBuilder errors = new StringBuilder();
    private final ExecutorService pipes = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work, "gemmguard-subject");
        thread.setDaemon(true);
        return thread;
    });
    private final Future<?> errorsRead;
    private final JsonNode greeting;

    /** Starts the command, and waits for its greeting. */
    public Child(String name, List<String> command, long timeoutSeconds) {
        this.name = name;
        this.timeoutSeconds = timeoutSeconds;
        try {
            process = new ProcessBuilder(command).start();
        } catch (IOException e) {
            pipes.shutdown();
            throw new GemmGuardException(
                    Text.quote(command.get(0)) + " could not be started: "
                            + Objects.requireNonNullElse(e.getCause(), e).getMessage(),
                    e);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop));
        errorsRead = pipes.submit(this::readErrors);
        greeting = await(this::receive).header();
        if (greeting.has("error")) {
            throw failure(greeting.path("error").asText().strip());
        }
        if (!greeting.path("protocol").asText().equals("gemmguard-subject")
                || greeting.path("version").asInt() != VERSION) {
            throw failure("its first message is not the greeting of version " + VERSION + " of the protocol: "
                    + Text.quote(greeting.toString()));
        }
    }

    public JsonNode greeting() {
        return greeting;
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    @Override
    public synchronized Wire exchange(Map<String, ?> request, List<Shaped> tensors) {
        return await(() -> {
            Wire.write(process.getOutputStream(), request, tensors);
            return receive();
        });
    }

    private Wire receive() throws IOException {
        return Wire.read(process.getInputStream()).orElseThrow(EOFException::new);
    }

    private Wire await(Callable<Wire> step) {
        try {
            return pipes.submit(step).get(timeoutSeconds, TimeUnit.SECONDS);
        } catch (TimeoutException e) {
            throw failure("it gave no answer in " + timeoutSeconds
                    + " s, and was stopped; if it is only slow, raise --child-timeout or " + Setting.TIMEOUT.key());
        } catch (ExecutionException e) {
            throw failure(
                    e.getCause() instanceof GemmGuardException cause
                            ? String.valueOf(cause.getMessage())
                            : hasEnded()
                                    ? "it ended with status " + process.exitValue()
                                    : "it closed its standard output");
        } catch (InterruptedException e) {
            GemmGuardException failure = failure("the wait for it was interrupted");
            Thread.currentThread().interrupt();
            throw failure;
        }
    }

    private boolean readErrors() throws IOException {
        Reader in = new InputStreamReader(process.getErrorStream(), UTF_8);
        char[] chunk = new char[1024];
        for (int count = in.read(chunk); count >= 0; count = in.read(chunk)) {
            synchronized (errors) {
                errors.append(chunk, 0, count).delete(0, Math.max(0, errors.length() - KEPT_CHARACTERS));
            }
        }
        return true;
    }

    private GemmGuardException failure(String cause) {
        stop();
        try {
            errorsRead.get(GRACE_MILLISECONDS, TimeUnit.MILLISECONDS);
        } catch (ExecutionException | TimeoutException e) {
            errorsRead.cancel(true);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        synchronized (errors) {
            String said = errors.toString().strip();
            return new GemmGuardException(name + "'s process failed: " + cause
                    + (said.isEmpty()
                            ? ""
                            : "\nIts standard error ends:\n" + said.indent(2).stripTrailing()));
        }
    }

    /** The polite signal first, on which a Python subject prints where it is. Its handle sends that without closing the pipes. */
    private void stop() {
        boolean interrupted = Thread.interrupted();
        List<ProcessHandle> descendants = process.descendants().toList();
        process.toHandle().destroy();
        if (!hasEnded()) {
            process.toHandle().destroyForcibly();
            hasEnded();
        }
        descendants.forEach(ProcessHandle::destroyForcibly);
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean hasEnded() {
        try {
            return process.waitFor(GRACE_MILLISECONDS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
