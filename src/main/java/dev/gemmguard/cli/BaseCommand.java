package dev.gemmguard.cli;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Json;
import java.io.PrintStream;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** What every command shares: its output, as text or as one JSON object, and its progress line. */
@SuppressWarnings("NullAway.Init")
abstract class BaseCommand implements Callable<Integer> {
    @CommandLine.Spec
    CommandLine.Model.CommandSpec spec;

    @Option(names = "--json", order = 100, description = "Print one JSON object, and nothing else, on standard output.")
    boolean json;

    /** What a command found: its exit status, and both forms of its output. */
    record Output(int status, String text, Map<String, Object> json) {}

    abstract Output run(Progress progress);

    @Override
    public final Integer call() {
        Output output;
        PrintStream standardOutput = System.out;
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        // Whatever a user's back end prints must not land inside the JSON.
        System.setOut(System.err);
        try (Progress progress = new Progress(spec.commandLine().getErr())) {
            output = run(progress);
        } finally {
            System.setOut(standardOutput);
            Thread.currentThread().setContextClassLoader(loader);
        }
        spec.commandLine().getOut().print(json ? Json.write(output.json()) : output.text());
        return output.status();
    }

    Map<String, Object> document() {
        return Json.document("gemmguard-" + spec.qualifiedName("-").replaceFirst("^gemmguard-", "") + "-output", 1);
    }

    static int exitStatus(Status status) {
        return switch (status) {
            case PASSED -> Main.PASSED;
            case FAILED -> Main.FINDING;
            case SKIPPED -> Main.COULD_NOT_RUN;
        };
    }
}
