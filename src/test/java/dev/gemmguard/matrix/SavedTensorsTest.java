package dev.gemmguard.matrix;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Shared;
import dev.gemmguard.testing.Slow;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SavedTensorsTest {
    @TempDir
    Path folder;

    private static Path saved(String name) {
        return Shared.path("saved-tensors/" + name);
    }

    @ParameterizedTest
    @CsvSource({
        "values-bfloat16.npy,,BF16",
        "values-float8_e5m2.npy,,E5M2",
        "values-float8_e4m3fn.npy,e4m3,E4M3",
        "values.safetensors,float8_e4m3fn,E4M3",
        "values.safetensors,float8_e5m2,E5M2",
        "values.safetensors,float8_e4m3fnuz,E4M3FNUZ",
        "values.safetensors,float8_e5m2fnuz,E5M2FNUZ"
    })
    void narrow_types_hold_the_rounded_values(String file, String name, FloatFormat format) {
        assertArrayEquals(
                DoubleStream.of(Tensor.read(saved("values-float32.npy")).toDoubles())
                        .map(value -> format.round(value) + 0.0)
                        .toArray(),
                DoubleStream.of((name == null ? Tensor.read(saved(file)) : Tensor.read(saved(file), name)).toDoubles())
                        .map(value -> value + 0.0)
                        .toArray());
    }

    @Test
    void what_cannot_be_read_says_what_to_do() {
        Path saved = saved("");
        assertThat(
                Checks.error(() -> Tensor.read(saved.resolve("values-float8_e4m3fn.npy"))),
                containsString("values-float8_e4m3fn.npy:e4m3"));
        assertThat(
                Checks.error(() -> Tensor.read(saved.resolve("whole-module.pt"))),
                allOf(containsString("whole-module.pt: it holds 'torch.nn"), containsString("state_dict()")));
        assertThat(Checks.error(() -> Tensor.read(saved.resolve("state-dict.pt"))), containsString("name one, as in"));
    }

    @Test
    void scipy_s_unsigned_integers_are_read() {
        Disk.write(folder.resolve("u.mtx"), "%%MatrixMarket matrix array unsigned-integer general\n1 2\n7\n200\n");
        assertArrayEquals(
                new double[] {7, 200}, Matrix.read(folder.resolve("u.mtx")).toDoubles());
    }

    private static void archive(Path file, byte[] pickle) {
        Disk.write(file, out -> {
            ZipOutputStream zip = new ZipOutputStream(out);
            for (String name : List.of("t/data.pkl", "t/data/0", "t/data/1")) {
                zip.putNextEntry(new ZipEntry(name));
                zip.write(name.endsWith("pkl") ? pickle : new byte[4096]);
            }
            zip.finish();
        });
    }

    @Test
    void a_pickle_that_names_anything_else_is_refused() {
        archive(folder.resolve("call.pt"), "cbuiltins\nprint\n)R.".getBytes(UTF_8));
        assertThat(
                Checks.error(() -> Tensor.read(folder.resolve("call.pt"))),
                containsString("it holds 'builtins.print'"));
    }

    @Test
    @Slow
    void a_mutated_pickle_loads_or_gets_a_clear_error_in_a_small_heap() {
        Exit.ofJava(
                        folder,
                        Map.of(),
                        List.of("-Xmx128m"),
                        SavedTensorsTest.class,
                        saved("layer.pt").toAbsolutePath().toString(),
                        saved("view-a.pt").toAbsolutePath().toString())
                .expect(0);
    }

    public static void main(String[] samples) throws IOException {
        Random random = new Random(1);
        List<byte[]> pickles = new ArrayList<>(Stream.of("]", "(", "}", "]q\0h\0a", "\u0085")
                .map(step -> ("]" + step.repeat(1 << 20) + ".").getBytes(StandardCharsets.ISO_8859_1))
                .toList());
        for (String sample : samples) {
            try (java.util.zip.ZipFile zip = new java.util.zip.ZipFile(sample)) {
                byte[] original = zip.getInputStream(zip.stream()
                                .filter(entry -> entry.getName().endsWith("data.pkl"))
                                .findFirst()
                                .orElseThrow())
                        .readAllBytes();
                for (int trial = 0; trial < 1500; trial++) {
                    byte[] bytes = Arrays.copyOf(
                            original, trial % 4 == 0 ? random.nextInt(original.length) + 1 : original.length);
                    IntStream.range(0, trial % 4)
                            .forEach(change -> bytes[random.nextInt(bytes.length)] = random.nextBoolean()
                                    ? (byte) random.nextInt()
                                    : original[random.nextInt(original.length)]);
                    pickles.add(bytes);
                }
            }
        }
        for (byte[] pickle : pickles) {
            archive(Path.of("m.pt"), pickle);
            for (String name : List.of("m.pt", "m.pt:x")) {
                try {
                    assertThat(TensorFiles.open(name).load().values().size(), greaterThan(0));
                } catch (GemmGuardException e) {
                    assertThat(e.getMessage(), containsString("m.pt"));
                }
            }
        }
    }
}
