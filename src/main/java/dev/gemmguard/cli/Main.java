package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.result.internal.Policy;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;

/** The command line's entry point. */
@Command(
        name = "gemmguard",
        description = "Tests the numerical accuracy of matrix multiplies.",
        mixinStandardHelpOptions = true,
        scope = CommandLine.ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        usageHelpAutoWidth = true,
        sortOptions = false,
        footer = "%nExit status: 0 passed, 1 a finding, 2 could not run.")
public final class Main {

    private static final List<Class<?>> COMMANDS = List.of(
            CheckCommand.class,
            CompareCommand.class,
            AdviseCommand.class,
            QuantiseCommand.class,
            EmulateCommand.class,
            ProbeCommand.class,
            TimeCommand.class,
            ContractCommand.class,
            DoctorCommand.class,
            ReportCommand.class,
            ServeCommand.class);

    private Main() {}

    /** Reading every command's options would double the time to start, so a command that is named stands alone. */
    private static CommandLine withCommands(String... arguments) {
        List<Class<?>> named = COMMANDS.stream()
                .filter(command -> arguments.length > 0
                        && command.getAnnotation(Command.class).name().equals(arguments[0]))
                .toList();
        CommandLine line = new CommandLine(new Main());
        (named.isEmpty() ? COMMANDS : named).forEach(line::addSubcommand);
        return line;
    }

    public static void main(String[] arguments) {
        loadAhead(List.of(arguments).contains("--json"));
        System.exit(run(terminal(System.out), terminal(System.err), arguments));
    }

    /** Parsing the arguments leaves a core idle, on which the parsers of profiles and of JSON can load. */
    private static void loadAhead(boolean json) {
        Thread loader = new Thread(() -> {
            Profile.packaged("default");
            if (json) {
                Json.write(Json.document("", 1));
            }
        });
        loader.setDaemon(true);
        loader.start();
    }

    private static PrintWriter terminal(PrintStream stream) {
        return new PrintWriter(stream, true, Charset.forName(System.getProperty("native.encoding", "UTF-8")));
    }

    static int run(PrintWriter out, PrintWriter err, String... arguments) {
        BiFunction<String, Integer, Integer> fail = (message, status) -> {
            err.println("gemmguard: " + message);
            if (List.of(arguments).contains("--json")) {
                out.print(Json.write(new TreeMap<>(
                        Map.of("status", status == Policy.FINDING ? "failed" : "error", "error", message))));
            }
            return status;
        };
        CommandLine line = withCommands(arguments)
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .registerConverter(DeclaredMode.class, converter(DeclaredMode::parse))
                .registerConverter(Operation.class, converter(Operation::parse))
                .registerConverter(Values.class, converter(Values::parse))
                .registerConverter(Scheme.class, converter(Scheme::parse))
                .registerConverter(Card.class, converter(Card::parse))
                .setParameterExceptionHandler((e, unused) -> fail.apply(usageError(e), Policy.COULD_NOT_RUN))
                .setExecutionExceptionHandler((e, command, parsed) -> {
                    if (!(e instanceof GemmGuardException || e instanceof Subjects.Misbehaved)) {
                        e.printStackTrace(err);
                    }
                    return fail.apply(
                            String.valueOf(e.getMessage()),
                            e instanceof Subjects.Misbehaved ? Policy.FINDING : Policy.COULD_NOT_RUN);
                });
        try {
            if (arguments.length == 0) {
                line.usage(err);
                return Policy.COULD_NOT_RUN;
            }
            Optional<String> garbled = Stream.of(arguments)
                    .filter(argument -> argument.indexOf('\uFFFD') >= 0)
                    .findFirst();
            if (garbled.isPresent()) {
                return fail.apply(
                        Text.quote(garbled.get())
                                + " has characters that this locale cannot pass to Java; run with LC_ALL=C.UTF-8",
                        Policy.COULD_NOT_RUN);
            }
            int status = line.execute(arguments);
            return out.checkError() ? fail.apply("the output could not be written", Policy.COULD_NOT_RUN) : status;
        } catch (OutOfMemoryError e) {
            long heap = Runtime.getRuntime().maxMemory() >> 20;
            return fail.apply(
                    "out of memory with a heap of " + heap + " MiB; run Java with more, such as -Xmx" + 2 * heap
                            + "m (in JAVA_OPTS for the launcher)",
                    Policy.COULD_NOT_RUN);
        } catch (LinkageError e) {
            return fail.apply("a class or native library could not be loaded: " + e, Policy.COULD_NOT_RUN);
        } finally {
            out.flush();
            err.flush();
        }
    }

    private static String usageError(CommandLine.ParameterException e) {
        CommandSpec command = e.getCommandLine().getCommandSpec();
        List<String> guesses =
                e instanceof CommandLine.UnmatchedArgumentException unmatched ? unmatched.getSuggestions() : List.of();
        return e.getMessage() + (guesses.isEmpty() ? "" : "; did you mean '" + guesses.get(0) + "'?") + "\nSee '"
                + command.qualifiedName() + " --help'.";
    }

    private static <T> CommandLine.ITypeConverter<T> converter(Function<String, T> parse) {
        return text -> {
            try {
                return parse.apply(text);
            } catch (GemmGuardException e) {
                throw new CommandLine.TypeConversionException(e.getMessage());
            }
        };
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"gemmguard " + Run.version()};
        }
    }
}
