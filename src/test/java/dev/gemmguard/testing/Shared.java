package dev.gemmguard.testing;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Pattern;

/** Data that is read in place from a folder beside the checkout. */
public final class Shared {
    private Shared() {}

    public static Path path(String name) {
        Path path = Path.of("..", "shared", name);
        require(Files.exists(path), "the test data " + path + " is not here");
        return path;
    }

    /** Skips the test with the reason, unless CI has asked for everything. */
    public static void require(boolean present, String reason) {
        assertTrue(present || !Boolean.getBoolean("require.everything"), reason);
        assumeTrue(present, reason);
    }

    public static Optional<Path> program(String... names) {
        return Pattern.compile(File.pathSeparator)
                .splitAsStream(System.getenv("PATH"))
                .flatMap(folder -> Arrays.stream(names).map(name -> Path.of(folder, name)))
                .filter(Files::isExecutable)
                .findFirst();
    }
}
