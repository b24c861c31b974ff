package dev.gemmguard.backend;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.backend.internal.remote.Child;
import dev.gemmguard.cli.Main;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Slow;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChildTest {
    @TempDir
    Path folder;

    private List<String> command(String behaviour) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                JavaSubject.class.getName(),
                behaviour,
                folder.resolve("pid").toString());
    }

    private void assertGone() {
        assertFalse(
                ProcessHandle.of(Long.parseLong(Disk.read(folder.resolve("pid")).strip()))
                        .filter(ProcessHandle::isAlive)
                        .isPresent());
    }

    @ParameterizedTest
    @CsvSource({
        "fp32,0,probe passed: program (stand-in)",
        "tf32,1,ran tf32",
        "refuse,1,Traceback: no kernel for this shape",
        "crash,2,the driver fell over",
        "print,2,printed 'loading weights' on standard output",
        "hang,2,no answer in 4 s",
        "future,2,not the greeting of version 1"
    })
    @Slow
    void a_child_is_judged_or_fails_clearly_and_never_stays_behind(String behaviour, int status, String message) {
        String program =
                command(behaviour).stream().map(word -> "'" + word + "'").collect(Collectors.joining(" "));
        Exit exit = Exit.ofJava(
                        folder,
                        Map.of(),
                        List.of(),
                        Main.class,
                        "probe",
                        "--backend",
                        "program",
                        "--program",
                        program,
                        "--shape",
                        "8x8x32",
                        "--child-timeout",
                        behaviour.equals("hang") ? "4" : "120")
                .expect(status);
        assertThat(exit.out() + exit.err(), containsString(message));
        assertGone();
    }

    @Test
    void an_interrupt_ends_the_child() {
        Child child = new Child("program", command("hang"), 120);
        Thread.currentThread().interrupt();
        assertThat(Checks.error(() -> child.exchange(Map.of(), List.of())), containsString("interrupted"));
        assertTrue(Thread.interrupted());
        assertGone();
    }

    @Test
    void a_missing_interpreter_is_a_reason_and_leaves_no_file() {
        Exit exit = Exit.ofJava(
                        folder,
                        Map.of(),
                        List.of(),
                        Main.class,
                        "check",
                        "--backend",
                        "torch",
                        "--python",
                        "no-such-python")
                .expect(2);
        assertThat(exit.err(), containsString("torch cannot run here: 'no-such-python' could not be started"));
        assertThat(
                Disk.list(folder, "").stream()
                        .filter(file -> file.getFileName().toString().startsWith("gemmguard"))
                        .toList(),
                empty());
    }
}
