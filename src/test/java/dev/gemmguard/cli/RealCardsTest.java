package dev.gemmguard.cli;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.hasSize;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.testing.Shared;
import dev.gemmguard.testing.Slow;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Results that other people recorded on an H100 and an MI300X. */
class RealCardsTest {
    @TempDir
    Path folder;

    /** One whole product, with its operands as the command line names them. */
    private record Job(String operands, String result, String mode, String splits) {}

    private static List<Job> jobs() {
        Path h100 = Shared.path("gpu-results/h100");
        List<Job> jobs = Disk.read(h100.resolve("jobs.csv"))
                .lines()
                .skip(1)
                .map(line -> line.split(",", -1))
                .map(job -> {
                    String file = h100.resolve(job[0] + ".npz").toString();
                    return new Job(
                            " " + file + ":a:" + job[4] + " " + file + ":b:" + job[5] + " --a-scale " + file
                                    + ":scale_a --b-scale " + file + ":scale_b ",
                            file + ":d",
                            "fp8-" + job[4] + "+b=" + job[5] + (job[7].equals("true") ? "" : "+promote=128") + "+out="
                                    + job[6],
                            job[8]);
                })
                .toList();
        assertThat(jobs, hasSize(18));
        return jobs;
    }

    /** These products' terms cancel to far less than the errors that their mode allows, so they are undecided. */
    private static int exitCode(Job job) {
        return job.result.contains("_adv_split") ? 2 : 0;
    }

    private int equalBits(Job job, String recipe) {
        Terminal.run(folder, "emulate " + recipe + job.operands + "-o ~/d.npy").expect(0);
        Dense real = TensorFiles.open(job.result).load().values();
        assertEquals(
                real, TensorFiles.open(folder.resolve("d.npy"), null).load().values(), job.result);
        return real.size();
    }

    @Test
    void every_bit_of_18_whole_h100_products_is_emulated() {
        assertEquals(
                153_600,
                jobs().stream()
                        .mapToInt(job -> equalBits(job, "--gpu h100 --mode " + job.mode + " --split-k " + job.splits))
                        .sum());
    }

    @Test
    @Slow
    void none_of_the_18_fails_in_its_own_mode_and_all_pass_that_zeros_would_not() {
        jobs().forEach(job -> Terminal.run(folder, "compare --mode " + job.mode + job.operands + job.result)
                .expect(exitCode(job)));
    }

    @Test
    @Slow
    void a_matching_recipe_is_recovered_for_all_18_from_the_tensors_alone() {
        for (Job job : jobs()) {
            JsonNode found = Terminal.run(folder, "compare --explain --json" + job.operands + job.result)
                    .expect(exitCode(job))
                    .json()
                    .path("explanation");
            assertEquals(1, found.path("equalShare").asDouble(), job.result);
            equalBits(
                    job,
                    "--gpu " + found.path("gpu").asText() + " --mode "
                            + found.path("mode").asText() + " --split-k " + found.path("splitK"));
        }
    }

    @Test
    @Slow
    void real_products_without_promotion_fail_where_it_is_declared() {
        List<Job> fast = jobs().stream()
                .filter(job ->
                        job.mode.matches("[^o]*\\+out=fp(32|16)") && !job.result.matches(".*m4_0(368|42.|43.).*"))
                .toList();
        assertThat(fast, hasSize(4));
        fast.forEach(job -> assertThat(
                Terminal.run(folder, "compare --mode " + job.mode + "+promote=128" + job.operands + job.result)
                        .expect(1)
                        .out(),
                containsString("use_fast_accum=False")));
    }

    @Test
    void every_bit_of_152_mi300x_dot_products_is_emulated() {
        Map<String, String> formats =
                Map.of("f16", "fp16", "bf16", "bf16", "xf32", "tf32", "fp8", "e4m3fnuz", "bf8", "e5m2fnuz");
        int count = 0;
        for (Path file : Disk.list(Shared.path("gpu-results/mi300x"), ".npz")) {
            String[] form = file.getFileName().toString().split("_", -1);
            Emulator card = new Emulator(
                    Card.MI300X,
                    Recipe.parse(
                            formats.containsKey(form[1])
                                    ? "fp8-e4m3+a=" + formats.get(form[0]) + "+b=" + formats.get(form[1])
                                    : formats.get(form[0])));
            List<Dense> arrays = Stream.of("a", "b", "c", "d")
                    .map(array -> Handles.open(Matrix.read(file, array)))
                    .toList();
            for (int row = 0; row < arrays.get(0).rows(); row++, count++) {
                int[] one = {row};
                assertEquals(
                        arrays.get(3).selectRows(one),
                        card.product(
                                arrays.get(0).selectRows(one),
                                arrays.get(1).selectRows(one).transposed(),
                                arrays.get(2).selectRows(one)),
                        file + ", row " + row);
            }
        }
        assertEquals(152, count);
    }
}
