package dev.gemmguard.cli;

import static dev.gemmguard.tensor.internal.io.stored.ElementType.F32;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I64;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.onnx.proto.OnnxMl;
import dev.gemmguard.formula.Formula;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.Model;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.OnnxModels;
import dev.gemmguard.testing.OnnxNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a model says of an empty batch, of outputs that hold integers, and of sizes past the limit. */
class ModelErrorsTest {
    private static final String COMPARE = "compare --model ~/m.onnx --output y=~/x.npy --input x=";
    private static final String ADVISE = "advise --model ~/m.onnx --bits 8 --reports ~/reports --input x=";

    private static final Map<String, Stored> CONSTANTS = Map.of(
            "w", OnnxNode.tensor(F32, List.of(8, 8), normal(1)),
            "zero", OnnxNode.tensor(F32, List.of(), 0),
            "one", OnnxNode.tensor(F32, List.of(), 1),
            "far", OnnxNode.tensor(F32, List.of(), 1e10),
            "row", OnnxNode.vector(F32, 1, 2, 3, 4));

    @TempDir
    Path folder;

    private static double[] normal(long seed) {
        return DoubleStream.generate(new Random(seed)::nextGaussian).limit(64).toArray();
    }

    @BeforeEach
    void writeInputs() {
        Matrix.of(8, 8, normal(2)).write(folder.resolve("x.npy"));
        String header = "{'descr': '<f4', 'fortran_order': False, 'shape': (0, 8), }\n";
        Disk.write(folder.resolve("empty.npy"), out -> {
            out.write(new byte[] {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (byte) header.length(), 0});
            out.write(header.getBytes(US_ASCII));
        });
    }

    /** Each node has an operator, its inputs and its output. An input such as {@code 2x3} is a vector of those integers. */
    private OnnxMl.ModelProto.Builder model(String nodes) {
        OnnxMl.ModelProto.Builder model = OnnxModels.fromXToY();
        OnnxMl.GraphProto.Builder graph = model.getGraphBuilder();
        CONSTANTS.forEach(
                (name, values) -> graph.addInitializer(OnnxNode.proto(values).setName(name)));
        for (String node : nodes.split("; ", -1)) {
            List<String> words = List.of(node.split(" ", -1));
            graph.addNodeBuilder()
                    .setName("/" + words.get(0))
                    .setOpType(words.get(0))
                    .addAllInput(words.subList(1, words.size() - 1))
                    .addOutput(words.get(words.size() - 1));
            words.stream()
                    .filter(word -> word.matches("[-\\d][-\\dx]*"))
                    .forEach(word -> graph.addInitializer(OnnxNode.proto(OnnxNode.vector(
                                    I64,
                                    Stream.of(word.split("x", -1))
                                            .mapToDouble(Double::parseDouble)
                                            .toArray()))
                            .setName(word)));
        }
        return model;
    }

    private Exit run(OnnxMl.ModelProto.Builder model, String command) {
        Disk.write(folder.resolve("m.onnx"), model.build()::writeTo);
        return Terminal.run(folder, command);
    }

    private static OnnxMl.ModelProto.Builder withInputZ(OnnxMl.ModelProto.Builder model) {
        model.getGraphBuilder()
                .addInput(model.getGraph().getInput(0).toBuilder().setName("z"));
        return model;
    }

    @ParameterizedTest
    @CsvSource({COMPARE, ADVISE})
    void an_empty_batch_is_named(String command) {
        assertThat(
                run(model("MatMul x w y"), command + "~/empty.npy").expect(2).err(),
                containsString("m.onnx: the input 'x' (0x8) holds no elements"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            MatMul x z y | m.onnx: the result 'y' (0x8) holds no elements
            Add x z y    | m.onnx: the node '/Add' (Add): the sizes 0x8 and 8x8 do not broadcast
            """)
    void an_empty_batch_beside_another_input_is_named_too(String nodes, String place) {
        assertThat(
                run(withInputZ(model(nodes)), COMPARE + "~/empty.npy --input z=~/x.npy")
                        .expect(2)
                        .err(),
                allOf(containsString(place), containsString("the input 'x' (0x8) holds no elements")));
    }

    @Test
    void an_empty_output_is_named_by_its_file() {
        assertThat(
                run(model("MatMul x w y"), "compare --model ~/m.onnx --input x=~/x.npy --output y=~/empty.npy")
                        .expect(2)
                        .err(),
                containsString("empty.npy is 0x8, but "));
    }

    @Test
    void an_empty_batch_in_java_is_named_too() {
        Tensor empty = Tensor.of(new float[0], 0, 8);
        Disk.write(folder.resolve("m.onnx"), model("MatMul x w y").build()::writeTo);
        assertThat(
                Checks.error(() -> Model.read(folder.resolve("m.onnx")).inputs("none", Map.of("x", empty))),
                containsString("m.onnx: the input 'x' (0x8) holds no elements"));
        assertThat(
                Checks.error(() -> Layer.parse("softmax:1x8").inputs("none", empty)),
                containsString("must be 1x8, not 0x8"));
        assertEquals(
                "a tensor of 0x8 holds no elements; each size must be at least 1",
                Checks.error(() -> new Formula().input("x", 0, 8)));
    }

    @ParameterizedTest
    @CsvSource({"''", "' --twin ~/m.onnx'"})
    void advice_on_integers_measures_the_real_values_behind_them(String more) {
        String command = ADVISE + "~/x.npy --json" + more;
        Exit ofLabels =
                run(model("MatMul x w logits; ArgMax logits y"), command).expect(0);
        assertThat(ofLabels.out(), containsString("'y' holds integers, so the bits are those of 'logits'"));
        assertEquals(
                run(model("MatMul x w y"), command).json().get("confirmedBits"),
                ofLabels.json().get("confirmedBits"));
    }

    @Test
    void advice_says_which_outputs_it_leaves_out() {
        OnnxMl.ModelProto.Builder model = model("MatMul x w y; ArgMax y label");
        model.getGraphBuilder().addOutputBuilder().setName("label");
        assertThat(run(model, ADVISE + "~/x.npy").expect(0).out(), containsString("'label' holds integers"));
    }

    @Test
    void advice_on_integers_with_no_product_behind_them_says_so() {
        assertThat(
                run(model("ArgMax x y"), ADVISE + "~/x.npy").expect(2).err(),
                containsString("m.onnx: the output 'y' holds integers, and no product"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ConstantOfShape 100000x100000 big | 100000x100000
            ConstantOfShape 4294967301 big    | 4294967301
            Expand row 4294967301x1 big       | 4294967301x1
            Expand row 1000000000x1 big       | 1000000000x4
            Range zero far one big            | 10000000000
            Tile row 1000000000 big           | 4000000000
            Tile row 4294967301 big           | 17179869204
            Pad row 0x4294967301 big          | 4294967305
            Reshape row 4294967300 big        | 4294967300
            OneHot 0 4294967301 0x1 big       | 4294967301
            """)
    void a_huge_tensor_is_named_with_its_node_and_its_true_sizes(String node, String sizes) {
        String operator = node.substring(0, node.indexOf(' '));
        assertThat(
                run(model(node + "; ReduceSum big sum; Add x sum y"), COMPARE + "~/x.npy")
                        .expect(2)
                        .err(),
                containsString("m.onnx: the node '/" + operator + "' (" + operator + "): a tensor of " + sizes
                        + " elements is past the limit of 2^30"));
    }

    @Test
    void very_many_copies_and_none_at_all_are_tiled() {
        run(
                        model(
                                "Tile row 100000 many; Tile row 0 none; Concat none many all; ReduceMin all least; Mul x least y"),
                        COMPARE + "~/x.npy")
                .expect(0);
    }

    @Test
    void a_range_that_never_ends_says_why() {
        assertThat(
                run(model("Range zero one zero y"), COMPARE + "~/x.npy")
                        .expect(2)
                        .err(),
                containsString("(Range): its step is 0"));
    }

    @Test
    void shape_arithmetic_that_outgrows_the_heap_names_its_node() {
        OnnxMl.ModelProto.Builder model = model("Expand 1 30000x30000 big; Neg big y");
        Disk.write(folder.resolve("m.onnx"), model.build()::writeTo);
        assertThat(
                Exit.ofJava(
                                folder,
                                Map.of(),
                                List.of("-Xmx256m"),
                                Main.class,
                                (COMPARE + "x.npy").replace("~/", "").split(" ", -1))
                        .expect(2)
                        .err(),
                containsString("the node '/Neg' (Neg): a tensor of 30000x30000 needs about"));
    }
}
