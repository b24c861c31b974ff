package dev.gemmguard.junit.internal;

import dev.gemmguard.internal.Disk;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One execution of Surefire or Failsafe. No one thing that a fork can see is one per build: each plugin has a time stamp
 * of its own, and a daemon keeps its process and its stamps from one build to the next.
 *
 * @param process Maven's process
 * @param stamp the plugin's time stamp
 * @param execution what tells this execution of the plugin from any other
 */
public record Build(String process, boolean isDaemon, String stamp, String execution) {
    /** A fork's arguments start with the plugin's scratch folder and its stamp. */
    private static final Pattern FORK =
            Pattern.compile("(?:\\.jar|Booter) (.+) (\\d{4}-\\d\\d-\\d\\dT[\\d_-]+)-jvmRun\\d+");

    static Optional<Build> current() {
        return FORK.matcher(System.getProperty("sun.java.command", ""))
                .results()
                .findFirst()
                .map(fork -> {
                    Optional<ProcessHandle> maven = Stream.iterate(
                                    ProcessHandle.current().parent(),
                                    Optional::isPresent,
                                    parent -> parent.orElseThrow().parent())
                            .map(Optional::orElseThrow)
                            .filter(parent -> parent.info().command().orElse("").matches(".*javaw?(\\.exe)?"))
                            .findFirst();
                    return new Build(
                            maven.map(parent -> parent.pid() + "-" + started(parent))
                                    .orElse(fork.group(2)),
                            maven.flatMap(parent -> parent.info().commandLine())
                                    .orElse("")
                                    .contains("mvnd"),
                            fork.group(2),
                            markOf(Path.of(fork.group(1))));
                });
    }

    /** A process number may be used again, as it is in each new container. */
    private static long started(ProcessHandle process) {
        return process.info().startInstant().map(Instant::toEpochMilli).orElse(0L);
    }

    /** The plugin deletes its scratch folder after each execution, and with it the mark that the first fork left. */
    private static String markOf(Path scratch) {
        Path mark = scratch.resolve("gemmguard-execution");
        return Disk.locked(scratch, () -> {
            if (!Files.exists(mark)) {
                Disk.write(mark, UUID.randomUUID().toString());
            }
            return Disk.read(mark).strip();
        });
    }

    /** The name that all executions of this build share. The folder remembers those of the latest build. */
    public String runId(Path folder) {
        Path file = folder.resolve("build.txt");
        return Disk.locked(folder, () -> {
            List<String> known = Files.exists(file) ? Disk.read(file).lines().toList() : List.of();
            String own = stamp + " " + execution;
            boolean startsAgain =
                    isDaemon && !known.contains(own) && known.stream().anyMatch(line -> line.startsWith(stamp + " "));
            List<String> lines = new ArrayList<>(
                    known.size() > 1 && known.get(1).equals(process) && !startsAgain
                            ? known
                            : List.of(UUID.randomUUID().toString(), process));
            if (!lines.contains(own)) {
                lines.add(own);
            }
            Disk.write(file, String.join("\n", lines));
            return lines.get(0);
        });
    }
}
