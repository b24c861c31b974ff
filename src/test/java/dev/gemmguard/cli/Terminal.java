package dev.gemmguard.cli;

import dev.gemmguard.testing.Exit;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** Runs commands in this JVM. */
final class Terminal {
    private Terminal() {}

    /** {@code ~} stands for the folder. */
    static Exit run(Path folder, String command) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String[] arguments = Pattern.compile(" ")
                .splitAsStream(command)
                .map(word -> word.replace("~", folder.toString()))
                .toArray(String[]::new);
        return new Exit(
                Main.run(new PrintWriter(out), new PrintWriter(err), arguments), out.toString(), err.toString());
    }
}
