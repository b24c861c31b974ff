package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.report.internal.Hints;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.Engine;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** What every command shares: its output, as text or as one JSON object, and its progress line. */
@SuppressWarnings("NullAway.Init")
abstract class BaseCommand implements Callable<Integer> {
    static final String MODES = "a preset such as fp32, tf32 or bf16-out16, with any keys, as in fp32+b=bf16.";

    @CommandLine.Spec
    CommandLine.Model.CommandSpec spec;

    @Option(names = "--json", order = 100, description = "Print one JSON object, and nothing else, on standard output.")
    boolean json;

    private @Nullable Engine engine;

    /** What a command found: its exit status, and both forms of its output. */
    record Output(int status, String text, Map<String, Object> json) {}

    abstract Output run(Progress progress);

    /** The files that the command is about to write. */
    List<Path> outputs() {
        return List.of();
    }

    /** Any argument but those that say where to write may name an input, and a folder stands for its saved run. */
    private void requireInputsKept() {
        for (Path output : outputs()) {
            spec.args().stream()
                    .filter(argument -> !(argument instanceof CommandLine.Model.OptionSpec option
                            && List.of("--output", "--reports").contains(option.longestName())))
                    .flatMap(argument -> argument.stringValues().stream())
                    .flatMap(value -> TensorFiles.filesOf(value).stream())
                    .map(input -> Files.isDirectory(input) ? input.resolve(ReportFolder.JSON) : input)
                    .filter(input -> Disk.isSame(input, output))
                    .findFirst()
                    .ifPresent(input -> {
                        throw new GemmGuardException(output + " is the same file as the input " + input
                                + ", which would be lost; write somewhere else");
                    });
        }
    }

    @Override
    public final Integer call() {
        requireInputsKept();
        Output output;
        PrintStream standardOutput = System.out;
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        // Whatever a user's back end prints must not land inside the JSON.
        System.setOut(System.err);
        try (Progress progress = new Progress(spec.commandLine().getErr())) {
            output = run(progress);
        } finally {
            Optional.ofNullable(engine).ifPresent(Engine::close);
            System.setOut(standardOutput);
            Thread.currentThread().setContextClassLoader(loader);
        }
        spec.commandLine().getOut().print(json ? Json.write(output.json()) : output.text());
        return output.status();
    }

    Map<String, Object> document() {
        return Json.document("gemmguard-" + spec.qualifiedName("-").replaceFirst("^gemmguard-", "") + "-output", 1);
    }

    /** An engine that lasts as long as this command. */
    Engine open(Settings settings) {
        engine = new Engine(settings);
        return engine;
    }

    static int exitCode(Entry entry) {
        return Policy.exitCode(List.of(entry), false);
    }

    /** An entry, and after it the switches that may explain it. */
    static String withAdvice(Entry entry) {
        return Stream.concat(Stream.of(entry.toString()), Hints.advice(List.of(entry)).stream())
                .collect(Collectors.joining("\n", "", "\n"));
    }
}
