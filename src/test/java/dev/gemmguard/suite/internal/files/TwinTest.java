package dev.gemmguard.suite.internal.files;

import static dev.gemmguard.tensor.internal.io.stored.ElementType.F32;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I8;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.closeTo;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.onnx.proto.OnnxMl;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.suite.internal.advice.ModePlan;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.OnnxModels;
import dev.gemmguard.testing.OnnxNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Twins in the forms that PyTorch's legacy exporter and ONNX Runtime's static quantiser write. */
class TwinTest {
    private static final int SIZE = 32;
    private static final List<Integer> SQUARE = List.of(SIZE, SIZE);
    private static final double STEP = 1.0 / 200;

    private static final String WEIGHTS = "DequantizeLinear codes step w\n";

    @TempDir
    Path folder;

    private static double[] normal(long seed, double deviation) {
        Random random = new Random(seed);
        return DoubleStream.generate(() -> deviation * random.nextGaussian())
                .limit(SIZE * SIZE)
                .toArray();
    }

    /** Each line has an operator, its inputs and its output. */
    private FileModel model(String name, String lines) {
        double[] weights = normal(1, 0.15);
        OnnxMl.ModelProto.Builder model = OnnxModels.fromXToY();
        OnnxMl.GraphProto.Builder graph = model.getGraphBuilder();
        lines.lines()
                .map(line -> List.of(line.split(" ", -1)))
                .forEach(words -> graph.addNodeBuilder()
                        .setOpType(words.get(0))
                        .addAllInput(words.subList(1, words.size() - 1))
                        .addOutput(words.get(words.size() - 1)));
        Map<String, Stored> constants = Map.of(
                "weights", OnnxNode.tensor(F32, SQUARE, weights),
                "codes",
                        OnnxNode.tensor(
                                I8,
                                SQUARE,
                                DoubleStream.of(weights)
                                        .map(value -> Math.rint(value / STEP))
                                        .toArray()),
                "step", OnnxNode.tensor(F32, List.of(), STEP),
                "scale", OnnxNode.tensor(F32, List.of(), 4.0 / 255),
                "scalar", OnnxNode.tensor(F32, List.of(), 1));
        constants.forEach(
                (called, tensor) -> graph.addInitializer(OnnxNode.proto(tensor).setName(called)));
        Disk.write(folder.resolve(name), model.build()::writeTo);
        return FileModel.read(folder.resolve(name), List.of("x"), List.of());
    }

    private ModePlan measure(String model, String twin) {
        return Twin.measure(
                model("float.onnx", model),
                model("twin.onnx", twin),
                List.of(OnnxNode.tensor(F32, SQUARE, normal(2, 1))),
                1,
                step -> {});
    }

    @Test
    void a_twin_with_no_quantised_layer_says_so_and_lists_none() {
        assertThat(
                measure("MatMul x weights y", "MatMul x weights y").toString(),
                allOf(containsString("has no layer with quantised weights"), not(containsString("0 of 0"))));
    }

    @Test
    void values_without_elements_are_passed_over() {
        String sizes = "Shape scalar none\n";
        ModePlan plan = measure(sizes + "MatMul x weights y", sizes + WEIGHTS + "MatMul x w y");
        assertEquals(
                List.of("y"), plan.steps().stream().map(ModePlan.Step::name).toList());
        assertThat(plan.kept(), closeTo(ModePlan.bitsOf(STEP / Math.sqrt(12) / 0.15), 0.2));
    }

    @Test
    void a_relu_that_the_codes_stand_in_for_is_no_error() {
        ModePlan plan = measure("MatMul x weights h\nRelu h r\nMatMul r weights y", WEIGHTS + """
                MatMul x w r
                QuantizeLinear r scale q
                DequantizeLinear q scale clipped
                MatMul clipped w y""");
        assertEquals(2, plan.steps().size());
        assertThat(plan.kept(), greaterThan(5.0));
        assertThat(plan.predicted(), closeTo(plan.kept(), 0.3));
    }
}
