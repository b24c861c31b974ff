package dev.gemmguard.backend.internal.remote;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.text.StringTokenizer;
import org.apache.commons.text.matcher.StringMatcherFactory;

/** The running subjects, one for each command. They last as long as the JVM, because a library can take many seconds to load. */
public final class Children {
    private static final List<String> TORCH_SOURCES = List.of("_wire.py", "_subject.py", "_torch_subject.py");
    private static final Map<List<?>, Child> RUNNING = new HashMap<>();

    private Children() {}

    /** The untouched state has a process of its own, in which no switch is ever set. */
    public static Child torch(Settings settings, boolean untouched) {
        return running(
                List.of(
                        settings.get(Setting.PYTHON),
                        settings.get(Setting.DEVICE),
                        settings.get(Setting.TIMEOUT),
                        untouched),
                () -> {
                    Path folder = unpack();
                    Thread cleanup = new Thread(() -> delete(folder));
                    Runtime.getRuntime().addShutdownHook(cleanup);
                    try {
                        return new Child(
                                "torch",
                                List.of(
                                        settings.get(Setting.PYTHON),
                                        "-B",
                                        folder.toString(),
                                        settings.get(Setting.DEVICE)),
                                Long.parseLong(settings.get(Setting.TIMEOUT)));
                    } finally {
                        delete(folder);
                        Runtime.getRuntime().removeShutdownHook(cleanup);
                    }
                });
    }

    public static Child program(Settings settings, boolean untouched) {
        List<String> command = new StringTokenizer(
                        settings.get(Setting.PROGRAM),
                        StringMatcherFactory.INSTANCE.splitMatcher(),
                        StringMatcherFactory.INSTANCE.quoteMatcher())
                .getTokenList();
        if (command.isEmpty()) {
            throw new GemmGuardException("give the command that starts it, with --program or " + Setting.PROGRAM.key());
        }
        return running(
                List.of(command, settings.get(Setting.TIMEOUT), untouched),
                () -> new Child("program", command, Long.parseLong(settings.get(Setting.TIMEOUT))));
    }

    private static synchronized Child running(List<?> key, Supplier<Child> start) {
        return Objects.requireNonNull(
                RUNNING.compute(key, (unused, known) -> known != null && known.isAlive() ? known : start.get()));
    }

    /** A private folder that Python runs as a program. It is needed only until the greeting. */
    private static Path unpack() {
        try {
            Path folder = Files.createTempDirectory("gemmguard");
            TORCH_SOURCES.forEach(name -> Disk.write(
                    folder.resolve("subject").resolve(name), Disk.resource("/dev/gemmguard/python/" + name)));
            Disk.write(folder.resolve("subject/__init__.py"), "");
            Disk.write(folder.resolve("__main__.py"), "from subject._subject import serve_torch\n\nserve_torch()\n");
            return folder;
        } catch (IOException e) {
            throw Disk.failure(Path.of(System.getProperty("java.io.tmpdir")), e);
        }
    }

    private static void delete(Path folder) {
        Stream.of(folder.resolve("subject"), folder).forEach(each -> {
            Disk.list(each, "").forEach(Disk::delete);
            Disk.delete(each);
        });
    }
}
