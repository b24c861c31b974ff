package dev.gemmguard.matrix;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.internal.Halves;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Shared;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MatrixFileTest {
    private static final Matrix SMALL = Matrix.of(2, 3, new double[] {1.5, -2, 3, 4, 0.25, 600});

    @TempDir
    Path folder;

    private Path save(String name, byte[] bytes) {
        Disk.write(folder.resolve(name), out -> out.write(bytes));
        return folder.resolve(name);
    }

    private Path save(String name, String text) {
        return save(name, text.getBytes(UTF_8));
    }

    private static byte[] npy(int version, String type, boolean fortran, String shape, byte[] data) {
        byte[] header = ("{'descr': '" + type + "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': "
                        + shape + "}\n")
                .getBytes(UTF_8);
        ByteBuffer file = ByteBuffer.allocate((version == 1 ? 10 : 12) + header.length + data.length)
                .order(ByteOrder.LITTLE_ENDIAN);
        file.put("\u0093NUMPY".getBytes(StandardCharsets.ISO_8859_1))
                .put((byte) version)
                .put((byte) 0)
                .putShort((short) header.length)
                .put(new byte[version == 1 ? 0 : 2]);
        return file.put(header).put(data).array();
    }

    private static byte[] halves(boolean bf16) {
        ByteBuffer data = ByteBuffer.allocate(12).order(ByteOrder.LITTLE_ENDIAN);
        Arrays.stream(SMALL.toDoubles())
                .forEach(value -> data.putShort(bf16 ? Halves.toBf16(value) : Halves.toFp16(value)));
        return data.array();
    }

    private static byte[] safetensors(String type, byte[] data) {
        byte[] header = ("{\"__metadata__\":{},\"w\":{\"dtype\":\"" + type + "\",\"shape\":[2,3],\"data_offsets\":[0,"
                        + data.length + "]}}")
                .getBytes(UTF_8);
        return ByteBuffer.allocate(8 + header.length + data.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(header.length)
                .put(header)
                .put(data)
                .array();
    }

    private static byte[] npz(String... names) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            for (String name : names) {
                zip.putNextEntry(new ZipEntry(name + ".npy"));
                zip.write(npy(1, "<f2", false, "(2, 3)", halves(false)));
            }
        }
        return bytes.toByteArray();
    }

    @ParameterizedTest
    @CsvSource({
        "west0067.mtx,67,67,34.3087486",
        "lp_afiro.mtx,27,51,44.37",
        "LFAT5.mtx,14,14,12581499.907366",
        "olm1000.mtx,1000,1000,-48513.38688",
        "karate.mtx,34,34,156",
        "carex_6_data.npz:A,30,30,-24197.44155775",
        "carex_18_data.npz:A,100,100,-258.68699423978",
        "python3.npy,2,1,2",
        "win64python2.npy,2,1,2",
        "candle-test.npy,10,1,45",
        "candle-test.npz:x_plus_one,10,1,55"
    })
    void real_files_load_with_their_published_sums(String name, int rows, int columns, double sum) {
        Dense matrix =
                TensorFiles.open(Shared.path("matrices") + "/" + name).load().matrix();
        assertEquals(new Size(rows, columns), Size.of(matrix));
        assertEquals(sum, Arrays.stream(matrix.toDoubles()).sum(), Math.abs(sum) * 1e-9);
    }

    @Test
    void real_files_that_are_no_matrix_say_so() {
        Path tensors = Shared.path("matrices/multi_layer.safetensors");
        assertEquals(new Size(16, 256), Size.of(Handles.open(Matrix.read(tensors, "fc1.weight"))));
        assertThat(Checks.error(() -> Matrix.read(tensors, "conv1.weight")), containsString("has 4 dimensions"));
        Path pickled = Shared.path("matrices/py3-objarr.npy");
        assertThat(Checks.error(() -> Matrix.read(pickled)), containsString("an object array"));
    }

    @Test
    void binary_files_load_in_every_layout() throws IOException {
        ByteBuffer columnsFirst = ByteBuffer.allocate(48);
        Arrays.stream(Handles.open(SMALL).transposed().toDoubles()).forEach(columnsFirst::putDouble);
        SMALL.write(folder.resolve("own.npy"));
        for (Path file : List.of(
                save("a.npy", npy(2, ">f8", true, "(2, 3)", columnsFirst.array())),
                save("b.NPY", npy(3, "<f2", false, "(2,3,)", halves(false))),
                save("c.npz", npz("only")),
                save("d.safetensors", safetensors("BF16", halves(true))),
                save("e.bin", safetensors("F16", halves(false))),
                folder.resolve("own.npy"))) {
            assertEquals(SMALL, Matrix.read(file), file::toString);
        }
        assertArrayEquals(
                new double[] {-1, 2},
                Matrix.read(save("i.npy", npy(1, ">i2", false, "(2,)", new byte[] {-1, -1, 0, 2})))
                        .toDoubles());
        assertArrayEquals(
                new double[] {255},
                Matrix.read(save("u.npy", npy(1, "|u1", false, "()", new byte[] {-1})))
                        .toDoubles());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1.5,-2,3\n4,0.25,600",
                "\ufeff1.5,-2,3\r\n\r\n4,0.25,600\r\n,,\r\n",
                "1,5;-2;3\n4;0,25;600\n",
                "sep=;\n1,5;-2;3;\n4;0,25;6E+02;\n",
                "1.5\t-2\t3\n4\t.25\t600.\n",
                "# saved, by numpy\n1.500e+00 -2.000e+00  3.000e+00\n 4.000e+00 2.500e-01 6.000e+02\n",
                "Weights, run 7\n\nx,y,z\n1.5,-2,3\n4,0.25,600\n",
                ",0,1,2\n0,1.5,-2.0,3.0\n1,4.0,0.25,600.0\n",
                "0,1,2\n1.5,-2.0,3.0\n4.0,0.25,600.0\n",
                "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,3\n\"2\",4,0.25,600\n",
                "name,x,y,z\nfirst,1.5,-2,3\nsecond,4,0.25,600\n",
                "\"1,5\",-2,3\n4,\"0,25\",600\n",
                "1,5 -2 3\n4 0,25 600\n",
                "%%MatrixMarket matrix array real general\n% by column\n2 3\n1.5\n4\n-2\n0.25\n3\n600\n"
            })
    void text_as_people_save_it_gives_the_same_matrix(String text) {
        assertEquals(SMALL, Matrix.read(save("m.CSV", text)));
        assertEquals(
                SMALL, Matrix.read(save("wide.txt", text.replace("\ufeff", "").getBytes(StandardCharsets.UTF_16))));
    }

    @Test
    void short_decimals_are_not_taken_for_float32() {
        assertEquals(
                12345.678, Matrix.read(save("m.csv", "12345.678,11111.111\n")).get(0, 0));
    }

    @Test
    void a_first_row_that_happens_to_count_is_data() {
        assertEquals(2, Matrix.read(save("m.csv", "0,1,2\n3,4,5\n")).rows());
    }

    @Test
    void symmetric_matrix_market_files_are_mirrored() {
        assertArrayEquals(
                new double[] {0, -5, 5, 0},
                Matrix.read(save("a.mtx", "%%MatrixMarket matrix coordinate integer skew-symmetric\n2 2 1\n2 1 5\n"))
                        .toDoubles());
        assertArrayEquals(
                new double[] {1, 2, 2, 3},
                Matrix.read(save("b.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n"))
                        .toDoubles());
        assertArrayEquals(
                new double[] {0, -1, -2, 1, 0, -3, 2, 3, 0},
                Matrix.read(save("c.mtx", "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n"))
                        .toDoubles());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            1,2,3/4,5                                                  | m.txt:2: ragged: 2 values here, but 3 on line 1
            1,2x,3/4,5,6                                               | m.txt:1: column 2: '2x' is not a number
            1,2,3/4,,6                                                 | m.txt:2: column 2 is empty
            1,234;5/6;7,500                                            | m.txt:1: '1,234' is ambiguous
            0,123456/1,05                                              | ambiguous: either two columns
            1.5,NA/2.5,3.5                                             | m.txt:1: column 2: 'NA' is not a number
            1.5,2.5/#NUM!,3.5/4.5,5.5                                  | m.txt:2: column 1: '#NUM!' is not a number
            oops,2.5,3.5/4.5,5.5,6.5                                   | m.txt:1: column 1 is not a number here
            only words                                                 | holds no row of numbers
            %%MatrixMarket matrix coordinate real general/2 2 2/1 1 1  | truncated: the file ends before entry 2 of 2
            %%MatrixMarket matrix coordinate real general/2 2 1/3 1 1  | m.txt:3: row 3 is outside 1 to 2
            %%MatrixMarket matrix coordinate real general/99999 99999 0 | past the limit of 2^30 elements
            %%MatrixMarket matrix array real general/9000 9000/1       | the header claims 81000000 entries
            %%MatrixMarket matrix array complex general/1 1/1 0        | m.txt:1: expected
            """)
    void bad_text_names_the_file_the_line_and_the_cause(String text, String message) {
        assertThat(Checks.error(() -> Matrix.read(save("m.txt", text.replace('/', '\n')))), containsString(message));
    }

    @Test
    void bad_binary_files_are_refused_before_anything_is_allocated() throws IOException {
        Function<byte[], String> error = bytes -> Checks.error(() -> Matrix.read(save("m.npy", bytes)));
        assertThat(
                error.apply(npy(1, "<f8", false, "(30000, 30000)", new byte[8])),
                containsString(
                        "m.npy: truncated: the shape [30000, 30000] takes 7200000000 bytes, but the file holds 8"));
        assertThat(
                error.apply(npy(1, "<f8", false, "(99999999999999999999, 2)", new byte[8])),
                containsString("past the limit"));
        assertThat(error.apply(npy(1, "<U2", false, "(1,)", new byte[8])), containsString("the dtype is '<U2'"));
        assertThat(error.apply(new byte[0]), containsString("the file is empty"));
        assertThat(error.apply(npz("a", "b")), containsString("holds 2 arrays (a, b); name one"));
        assertThat(Checks.error(() -> Matrix.read(folder.resolve("m.npy"), "bb")), containsString("did you mean 'b'?"));
    }

    @Test
    void a_mutated_file_loads_or_gets_a_clear_error() throws IOException {
        Map<String, byte[]> valid = new TreeMap<>(Map.of(
                "m.npy",
                npy(1, "<f2", true, "(2, 3)", halves(false)),
                "m.npz",
                npz("a"),
                "m.safetensors",
                safetensors("F16", halves(false)),
                "m.csv",
                ",a,b\n0,\"1.5\",2e3\n1,-3,nan\n".getBytes(UTF_8),
                "m.mtx",
                "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\n3 3 1e2\n".getBytes(UTF_8)));
        Random random = new Random(1);
        valid.forEach((name, original) -> {
            for (int trial = 0; trial < 600; trial++) {
                byte[] bytes =
                        Arrays.copyOf(original, trial % 4 == 0 ? random.nextInt(original.length) + 1 : original.length);
                for (int change = trial % 4; change > 0; change--) {
                    bytes[random.nextInt(bytes.length)] = random.nextBoolean()
                            ? (byte) random.nextInt()
                            : (byte) "09,;-e\"\n ".charAt(random.nextInt(9));
                }
                try {
                    assertThat(Matrix.read(save(name, bytes)).rows(), greaterThan(0));
                } catch (GemmGuardException e) {
                    assertThat(e.getMessage(), containsString(name));
                }
            }
        });
    }
}
