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

    @Option(names = "--device", paramLabel = "N", order = 91, description = "The CUDA device, from 0.")
    private String device = "0";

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
        return settings.with(Setting.DEVICE, device);
    }

    /** These options, for a command that is printed to be run again. */
    String spell() {
        return (classpath.isEmpty() ? "" : " --classpath " + Text.shellWord(classpath))
                + (device.equals("0") ? "" : " --device " + device);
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
