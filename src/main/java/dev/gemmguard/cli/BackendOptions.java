package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import java.io.File;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** Where back ends come from. */
final class BackendOptions {
    @Option(
            names = "--classpath",
            paramLabel = "PATH",
            order = 90,
            description = "Jars and folders with your own back ends, joined as for java -cp.")
    private String classpath = "";

    @Option(
            names = "--device",
            paramLabel = "D",
            order = 91,
            description =
                    "A card's number, from 0; for torch also cpu, cuda:1 or mps. Without a card, torch's 0 is the CPU.")
    private String device = Settings.USUAL.get(Setting.DEVICE);

    @Option(
            names = "--python",
            paramLabel = "PATH",
            order = 92,
            description = "The interpreter for the back end torch. Default: ${DEFAULT-VALUE}.")
    private String python =
            Objects.requireNonNullElse(System.getenv("GEMMGUARD_PYTHON"), Settings.USUAL.get(Setting.PYTHON));

    @Option(
            names = "--program",
            paramLabel = "COMMAND",
            order = 93,
            description = "What the back end program starts: anything that speaks the subjects' protocol.")
    private String program = "";

    @Option(
            names = "--child-timeout",
            paramLabel = "SECONDS",
            order = 94,
            description = "How long either may take to answer. Default: ${DEFAULT-VALUE}.")
    private String timeout = Settings.USUAL.get(Setting.TIMEOUT);

    /** Makes the user's back ends visible to this thread, and adds the chosen device to the settings. */
    Settings apply(Settings settings) {
        if (!classpath.isEmpty()) {
            URL[] urls = Pattern.compile(File.pathSeparator)
                    .splitAsStream(classpath)
                    .filter(entry -> !entry.isEmpty())
                    .flatMap(BackendOptions::expand)
                    .map(BackendOptions::url)
                    .toArray(URL[]::new);
            Thread.currentThread()
                    .setContextClassLoader(new URLClassLoader(urls, BackendOptions.class.getClassLoader()));
        }
        return settings.with(Setting.DEVICE, device)
                .with(Setting.PYTHON, python)
                .with(Setting.PROGRAM, program)
                .with(Setting.TIMEOUT, timeout);
    }

    /** These options, for a command that is printed to be run again. */
    String spell() {
        return (classpath.isEmpty() ? "" : " --classpath " + Text.shellWord(classpath))
                + (device.equals("0") ? "" : " --device " + device)
                + (python.equals(Settings.USUAL.get(Setting.PYTHON)) ? "" : " --python " + Text.shellWord(python))
                + (program.isEmpty() ? "" : " --program " + Text.shellWord(program));
    }

    private static Stream<Path> expand(String entry) {
        Path path = Path.of(entry.replaceFirst("\\*$", ""));
        if (!Files.exists(path)) {
            throw new GemmGuardException("--classpath: " + path + ": no such file");
        }
        return entry.endsWith("*") ? Disk.list(path, ".jar").stream() : Stream.of(path);
    }

    private static URL url(Path path) {
        try {
            return path.toUri().toURL();
        } catch (MalformedURLException e) {
            throw Disk.failure(path, e);
        }
    }
}
