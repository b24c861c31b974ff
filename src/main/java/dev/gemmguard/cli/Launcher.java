package dev.gemmguard.cli;

import dev.gemmguard.internal.Text;
import java.io.File;

/** How this program was started, so that the commands it prints can be pasted. */
final class Launcher {
    private Launcher() {}

    static String name() {
        String classPath = System.getProperty("java.class.path", "");
        String script = System.getenv("GEMMGUARD_LAUNCHER");
        return script != null
                ? Text.shellWord(script)
                : classPath.endsWith(".jar") && !classPath.contains(File.pathSeparator)
                        ? "java -jar " + Text.shellWord(classPath)
                        : "gemmguard";
    }
}
