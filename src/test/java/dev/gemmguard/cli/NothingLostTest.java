package dev.gemmguard.cli;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.internal.Disk;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No command writes over what it reads, by whatever path. */
class NothingLostTest {
    @TempDir
    Path folder;

    @BeforeEach
    void writeInputs() throws IOException {
        Tensor.of(new float[1024], 32, 32).write(folder.resolve("a.npy"));
        Files.createSymbolicLink(folder.resolve("link.npy"), folder.resolve("a.npy"));
        Files.createLink(folder.resolve("hard.npy"), folder.resolve("a.npy"));
        run("quantise a.npy --format int8/row -o q.safetensors").expect(0);
        run("check --backend ejml --shape 2x2x2 --no-timing --no-golden --reports saved")
                .expect(0);
        Files.createSymbolicLink(folder.resolve("same"), folder.resolve("saved"));
    }

    private Exit run(String command) {
        return Terminal.run(folder, command.replaceAll("\\S+\\.(npy|safetensors)|saved|same", "~/$0"));
    }

    @ParameterizedTest
    @CsvSource({
        "emulate --gpu h100 --mode tf32 a.npy a.npy -o ./a.npy, a.npy",
        "emulate --gpu h100 --mode tf32 link.npy link.npy -o a.npy, a.npy",
        "emulate --gpu h100 --mode tf32 a.npy a.npy -o hard.npy, a.npy",
        "quantise ./a.npy --format int8/row -o a.npy, a.npy",
        "quantise q.safetensors:layer --format int4/1x32 -o q.safetensors, q.safetensors",
        "report saved -o same, saved/run.json"
    })
    void an_output_that_is_an_input_is_refused(String command, String input) throws IOException {
        byte[] before = Files.readAllBytes(folder.resolve(input));
        assertThat(run(command).expect(2).err(), containsString("which would be lost"));
        assertArrayEquals(before, Files.readAllBytes(folder.resolve(input)));
    }

    @Test
    @Slow
    void an_interrupted_check_saves_its_results_so_far_as_a_run_that_failed() throws Exception {
        Process check = new ProcessBuilder(
                        ProcessHandle.current().info().command().orElseThrow(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        Main.class.getName(),
                        "check",
                        "--update",
                        "--reports",
                        "cut")
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("log").toFile())
                .start();
        while (check.isAlive() && Disk.list(folder.resolve("golden"), ".golden").isEmpty()) {
            Thread.sleep(20);
        }
        check.destroy();
        check.waitFor();
        assertThat(
                Disk.read(folder.resolve("cut/run.json")),
                allOf(containsString("it was interrupted"), containsString("\"status\" : \"passed\"")));
        try (Stream<Path> files = Files.walk(folder)) {
            assertEquals(
                    List.of(),
                    files.filter(file -> file.toString().endsWith(".tmp")).toList());
        }
    }
}
