package dev.gemmguard.cli;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import ai.onnx.proto.OnnxMl;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.Status;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.Model;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.OnnxModels;
import dev.gemmguard.testing.OwnRun;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

class FormulaCommandsTest {
    private static final int ROWS = 16;
    private static final int SIZE = 48;
    private static final String MODEL = "--model ~/model.onnx --input x=~/x.npy";

    @TempDir
    Path folder;

    private final float[] x = normal(ROWS * SIZE, 1);
    private final float[] first = normal(SIZE * SIZE, 2);
    private final float[] second = normal(SIZE * SIZE, 3);

    private static float[] normal(int count, long seed) {
        Random random = new Random(seed);
        return Tensor.of(
                        DoubleStream.generate(() -> random.nextGaussian() / 4)
                                .limit(count)
                                .toArray(),
                        count)
                .toFloats();
    }

    private void save(String name, float[] values) {
        Tensor.of(values, values.length / SIZE, SIZE).write(folder.resolve(name + ".npy"));
    }

    private Exit run(String command) {
        return Terminal.run(folder, command);
    }

    private static OnnxMl.NodeProto node(String name, String operator, String output, String... inputs) {
        return OnnxMl.NodeProto.newBuilder()
                .setName(name)
                .setOpType(operator)
                .addAllInput(List.of(inputs))
                .addOutput(output)
                .build();
    }

    private static OnnxMl.TensorProto.Builder weight(String name, float[] values) {
        return OnnxMl.TensorProto.newBuilder()
                .setName(name)
                .setDataType(1)
                .addDims(SIZE)
                .addDims(SIZE)
                .addAllFloatData(com.google.common.primitives.Floats.asList(values));
    }

    /** Two products, with an activation between them. */
    private void write(Consumer<OnnxMl.GraphProto.Builder> change) throws IOException {
        OnnxMl.ModelProto.Builder model = OnnxModels.fromXToY();
        OnnxMl.GraphProto.Builder graph = model.getGraphBuilder()
                .addNode(node("up", "MatMul", "h", "x", "w1"))
                .addNode(node("act", "Tanh", "t", "h"))
                .addNode(node("down", "MatMul", "y", "t", "w2"))
                .addInitializer(weight("w1", first))
                .addInitializer(weight("w2", second));
        change.accept(graph);
        Files.write(folder.resolve("model.onnx"), model.build().toByteArray());
    }

    private static float[] times(float[] a, float[] b, PrecisionMode mode) {
        return Kernels.rounding(mode)
                .multiply(Matrix.of(ROWS, SIZE, a), Matrix.of(SIZE, SIZE, b))
                .toFloats();
    }

    private void saveRun(PrecisionMode up, PrecisionMode down) {
        float[] hidden = times(x, first, up);
        IntStream.range(0, hidden.length).forEach(at -> hidden[at] = (float) Math.tanh(hidden[at]));
        save("t", hidden);
        save("y", times(hidden, second, down));
    }

    @BeforeEach
    void saveFiles() throws IOException {
        save("x", x);
        write(graph -> {});
        saveRun(PrecisionMode.FP32, PrecisionMode.FP32);
    }

    private JsonNode json(String command, int status) {
        Exit exit = run(command + " --json");
        assertEquals(status, exit.status(), exit::toString);
        return Json.parse(exit.out(), "the output");
    }

    @Test
    void a_model_passes_or_has_its_step_named() {
        String command = "compare " + MODEL + " --output y=~/y.npy";
        assertFalse(json(command, 0).has("step"));
        saveRun(PrecisionMode.TF32, PrecisionMode.FP32);
        assertEquals("up", json(command, 1).path("step").asText());
        saveRun(PrecisionMode.FP32, PrecisionMode.BF16);
        assertEquals("down", json(command, 1).path("step").asText());
    }

    @Test
    void what_follows_a_wrong_value_is_judged_against_it() {
        saveRun(PrecisionMode.BF16, PrecisionMode.FP32);
        assertEquals(
                List.of("failed", "passed"),
                json("compare " + MODEL + " --output t=~/t.npy --output y=~/y.npy", 1)
                        .path("results")
                        .valueStream()
                        .map(result -> result.path("status").asText())
                        .toList());
    }

    @Test
    void a_plan_is_as_cheap_as_its_bits_allow_and_has_a_chart() {
        String command = "advise " + MODEL + " --mode fp32,bf16 --reports ~/plan --bits ";
        assertEquals(
                "{\"up\":\"bf16\",\"down\":\"bf16\"}",
                json(command + 5, 0).path("plan").toString());
        assertEquals(
                "{\"up\":\"fp32\",\"down\":\"fp32\"}",
                json(command + 15, 0).path("plan").toString());
        assertThat(Disk.read(folder.resolve("plan/report.html")), containsString("<span>down</span>"));
    }

    private void assertRefused(String command, String words) {
        Exit exit = run(command);
        assertEquals(2, exit.status(), exit::toString);
        assertThat(exit.err(), containsString(words));
    }

    @Test
    void a_model_that_cannot_be_judged_is_refused_with_the_cause() throws IOException {
        String command = "compare " + MODEL + " --output y=~/y.npy";
        assertRefused("compare " + MODEL + " --output yy=~/y.npy", "did you mean 'y'");
        assertRefused("compare --model ~/model.onnx --output y=~/y.npy", "needs the input 'x'");
        byte[] whole = Files.readAllBytes(folder.resolve("model.onnx"));
        Files.write(folder.resolve("model.onnx"), Arrays.copyOf(whole, whole.length / 2));
        assertRefused(command, "model.onnx");
        write(graph -> graph.getNodeBuilder(1).setOpType("Frobnicate"));
        assertRefused(command, "Frobnicate");
        assertRefused(command, "'act'");
        write(graph -> graph.getInitializerBuilder(0).setDims(0, 1L << 40));
        assertRefused(command, "w1");
    }

    @Test
    void external_data_must_lie_under_the_model_s_folder() throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(4 * first.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asFloatBuffer().put(first);
        Files.write(folder.resolve("w1.bin"), bytes.array());
        write(graph -> graph.getInitializerBuilder(0)
                .clearFloatData()
                .setDataLocation(OnnxMl.TensorProto.DataLocation.EXTERNAL)
                .addExternalDataBuilder()
                .setKey("location")
                .setValue("w1.bin"));
        json("compare " + MODEL + " --output y=~/y.npy", 0);
        write(graph -> graph.getInitializerBuilder(0)
                .clearFloatData()
                .setDataLocation(OnnxMl.TensorProto.DataLocation.EXTERNAL)
                .addExternalDataBuilder()
                .setKey("location")
                .setValue("../w1.bin"));
        Files.move(
                folder.resolve("model.onnx"),
                Files.createDirectory(folder.resolve("inner")).resolve("model.onnx"));
        assertRefused("compare --model ~/inner/model.onnx --input x=~/x.npy --output y=~/y.npy", "folder");
    }

    @Test
    void a_built_in_formula_takes_its_options() {
        float[] weight = Arrays.copyOf(first, SIZE);
        float[] y = new float[x.length];
        for (int at = 0; at < y.length; at++) {
            double squares = IntStream.range(at / SIZE * SIZE, (at / SIZE + 1) * SIZE)
                    .mapToDouble(index -> (double) x[index] * x[index])
                    .sum();
            y[at] = (float) (x[at] / Math.sqrt(squares / SIZE + 1e-3) * weight[at % SIZE]);
        }
        save("w", weight);
        save("y", y);
        String command = "compare --op rms-norm ~/x.npy ~/w.npy ~/y.npy";
        json(command + " --epsilon 1e-3", 0);
        assertThat(json(command, 1).path("diagnosis").toString(), containsString("about 0.001"));
        assertRefused(command + " --base 5", "takes no --base");
        assertRefused("compare --op layer-norm ~/x.npy ~/w.npy ~/y.npy", "X WEIGHT BIAS RESULT");
    }

    @Test
    void a_solve_has_its_condition_number() throws IOException {
        Disk.write(folder.resolve("a.csv"), "4,0\n0,0.5\n");
        Disk.write(folder.resolve("b.csv"), "8\n8\n");
        Disk.write(folder.resolve("x.csv"), "2\n16\n");
        assertEquals(
                8,
                json("compare --op solve ~/a.csv ~/b.csv ~/x.csv", 0)
                        .path("figures")
                        .path("conditionNumber")
                        .asDouble(),
                1e-9);
        json("compare --op solve ~/a.csv ~/x.csv ~/b.csv", 1);
        assertRefused("compare --op qr ~/a.csv ~/b.csv", "A Q R");
    }

    @Test
    void one_undecided_output_keeps_a_model_from_passing() throws IOException {
        write(graph -> graph.addNode(node("zero", "Sub", "z", "x", "x")).addNode(node("nan", "Div", "n", "z", "z")));
        float[] nan = new float[x.length];
        Arrays.fill(nan, Float.NaN);
        save("n", nan);
        JsonNode verdict = json("compare " + MODEL + " --output y=~/y.npy --output n=~/n.npy", 2);
        assertEquals(List.of("skipped", "passed"), verdict.path("results").findValuesAsText("status"));
    }

    @Test
    void a_copy_of_a_model_overwrites_no_weights_and_has_only_outputs_that_exist() throws IOException {
        Path weights = Files.write(folder.resolve("w1.bin"), new byte[4 * first.length]);
        write(graph -> graph.getInitializerBuilder(0)
                .clearFloatData()
                .setDataLocation(OnnxMl.TensorProto.DataLocation.EXTERNAL)
                .addExternalDataBuilder()
                .setKey("location")
                .setValue("w1.bin"));
        Model model = Model.read(folder.resolve("model.onnx"));
        Path link = Files.createSymbolicLink(folder.resolve("link.onnx"), weights);
        for (Path target : List.of(weights, link)) {
            assertThat(Checks.error(() -> model.write(target)), containsString("would be lost"));
        }
        assertEquals(4L * first.length, Files.size(weights));
        Path copy = folder.resolve("copy.onnx");
        assertThat(Checks.error(() -> model.withOutputs("tt").write(copy)), containsString("did you mean 't'"));
        model.withOutputs("t").write(copy);
        assertEquals(List.of("t"), Model.read(copy).outputs());
    }

    @Test
    void float64_files_are_held_to_fp64_unless_a_mode_is_given() {
        double[] wide = Tensor.of(x, x.length).toDoubles();
        double[] exact = DoubleStream.of(wide)
                .map(value -> value / (1 + Math.exp(-value)))
                .toArray();
        Tensor.of(wide, ROWS, SIZE).write(folder.resolve("x.npy"));
        Tensor.of(exact, ROWS, SIZE).write(folder.resolve("y.npy"));
        String command = "compare --op silu ~/x.npy ~/y.npy";
        assertEquals("fp64", json(command, 0).path("mode").asText());
        Tensor.of(DoubleStream.of(exact).map(value -> (float) value).toArray(), ROWS, SIZE)
                .write(folder.resolve("y.npy"));
        json(command, 1);
        json(command + " --mode fp32", 0);
    }

    @Test
    void integers_that_float64_cannot_hold_are_refused_as_results() throws IOException {
        write(graph -> graph.addNode(node("same", "Identity", "copy", "x"))
                .getInputBuilder(0)
                .getTypeBuilder()
                .getTensorTypeBuilder()
                .setElemType(7));
        byte[] header =
                "{\"ids\":{\"dtype\":\"I64\",\"shape\":[1],\"data_offsets\":[0,8]}}".getBytes(StandardCharsets.UTF_8);
        for (int last = 0; last < 2; last++) {
            Files.write(
                    folder.resolve(last + ".safetensors"),
                    ByteBuffer.allocate(16 + header.length)
                            .order(ByteOrder.LITTLE_ENDIAN)
                            .putLong(header.length)
                            .put(header)
                            .putLong((1L << 60) + last)
                            .array());
        }
        assertRefused("compare --model ~/model.onnx --input x=~/0.safetensors --output copy=~/1.safetensors", "2^53");
    }

    @Test
    @ExtendWith(OwnRun.class)
    void an_engine_that_runs_any_copy_has_its_first_wrong_node_found() {
        Model model = Model.read(folder.resolve("model.onnx"));
        Map<String, Tensor> inputs = Map.of("x", Tensor.of(x, ROWS, SIZE));
        for (double largest : new double[] {1, 0.5}) {
            Model.Runner engine = (file, given) -> {
                float[] h = times(given.get("x").toFloats(), first, PrecisionMode.FP32);
                float[] t = new float[h.length];
                IntStream.range(0, t.length).forEach(at -> t[at] = (float) Math.min(largest, Math.tanh(h[at])));
                Map<String, float[]> values = Map.of("h", h, "t", t, "y", times(t, second, PrecisionMode.FP32));
                return Model.read(file).outputs().stream().map(values::get).toList();
            };
            CaseResult result = GemmGuard.configured().check("engine", engine, PrecisionMode.FP32, model, inputs);
            assertEquals(largest == 1 ? Status.PASSED : Status.FAILED, result.status());
            assertEquals(largest < 1, result.toString().contains("own inputs is 'act' (Tanh)"), result::toString);
        }
    }
}
