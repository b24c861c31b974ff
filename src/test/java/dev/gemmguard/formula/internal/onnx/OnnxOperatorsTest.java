package dev.gemmguard.formula.internal.onnx;

import static dev.gemmguard.testing.OnnxModels.judge;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.is;

import ai.onnx.proto.OnnxMl;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.internal.files.FileModel;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.Shared;
import dev.gemmguard.testing.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The standard's own operator tests, from the package that .ci/run installs. */
class OnnxOperatorsTest {
    /** Operators that are not the usual arithmetic of transformers and convolutional networks. */
    private static final Pattern UNUSUAL = Pattern.compile(
            "ai\\.onnx\\..*|Sequence.*|.*Sequence|Optional.*|Loop|Scan|DFT|STFT|.*Window|MelWeightMatrix|Det|Unique|NonMaxSuppression"
                    + "|RoiAlign|GridSample|AffineGrid|DeformConv|TfIdfVectorizer|Bernoulli|Random.*|BitCast");

    /** Its expected values were typed with four digits, and rightly fail. */
    private static final String TYPED_SHORT = "test_averagepool_2d_ceil_last_window_starts_on_pad";

    /**
     * Their expected values divide by a fractional length, so that the last corner is not aligned. The standard's text and ONNX
     * Runtime both take the length of the result.
     */
    private static final List<String> UNALIGNED = List.of(
            "test_resize_downsample_scales_cubic_align_corners", "test_resize_downsample_scales_linear_align_corners");

    private record Outcome(String name, String operator, boolean isFloat32, String problem, boolean isJudged) {}

    private static List<Stored> tensors(Path folder, String prefix) throws IOException {
        List<Stored> all = new ArrayList<>();
        while (Files.exists(folder.resolve(prefix + "_" + all.size() + ".pb"))) {
            Path file = folder.resolve(prefix + "_" + all.size() + ".pb");
            Program.Value value = new OnnxTensors(file).read(OnnxMl.TensorProto.parseFrom(Files.readAllBytes(file)));
            all.add(Stored.exact(
                    file.toString(), value.node().sizes, ((Op.Constant) value.node().op).values(), value.type()));
        }
        return all;
    }

    private static Outcome run(Path folder) {
        String name = folder.getFileName().toString();
        return MatrixFile.guarded(folder, () -> {
            OnnxMl.GraphProto graph = OnnxMl.ModelProto.parseFrom(Files.readAllBytes(folder.resolve("model.onnx")))
                    .getGraph();
            String operator = graph.getNodeCount() > 1
                    ? ""
                    : (graph.getNode(0).getDomain() + "." + graph.getNode(0).getOpType()).replaceFirst("^\\.", "");
            boolean isFloat32 = graph.getOutput(0).getType().getTensorType().getElemType() == 1
                    && Stream.concat(graph.getInputList().stream(), graph.getOutputList().stream())
                            .allMatch(port -> Set.of(1, 2, 3, 6, 7, 9)
                                    .contains(port.getType().getTensorType().getElemType()));
            try {
                FileModel model = FileModel.read(
                        folder.resolve("model.onnx"),
                        graph.getInputList().stream()
                                .map(OnnxMl.ValueInfoProto::getName)
                                .toList(),
                        List.of());
                List<Stored> inputs = tensors(folder.resolve("test_data_set_0"), "input");
                List<Stored> outputs = tensors(folder.resolve("test_data_set_0"), "output");
                Entry entry = judge(model, inputs, outputs);
                if (entry.outcome() != dev.gemmguard.result.internal.Outcome.PASSED) {
                    return new Outcome(name, operator, isFloat32, entry.toString(), entry.failed());
                }
                Stored first = outputs.get(0);
                List<Stored> off = new ArrayList<>(outputs);
                off.set(
                        0,
                        Stored.exact(
                                first.label(),
                                first.sizes(),
                                first.values().map(false, value -> value * 1.001),
                                ElementType.F32));
                boolean isMissed = isFloat32
                        && !off.get(0).values().equals(first.values())
                        && !judge(model, inputs, off).failed();
                return new Outcome(name, operator, isFloat32, isMissed ? "passes when it is 0.1% off" : "", true);
            } catch (GemmGuardException refused) {
                return new Outcome(
                        name, operator, isFloat32, refused.getMessage().replace(folder.toString(), ""), false);
            }
        });
    }

    @Test
    @Slow
    void expected_outputs_pass_and_fail_once_they_are_a_thousandth_off() throws IOException {
        Path data = Path.of(
                System.getenv().getOrDefault("GEMMGUARD_ENVIRONMENTS", "target/environments"),
                "onnx/lib/python3.11/site-packages/onnx/backend/test/data/node");
        Shared.require(Files.isDirectory(data), "ONNX's operator tests are not in " + data + "; .ci/run installs them");
        List<Outcome> outcomes =
                Disk.list(data, "").parallelStream().map(OnnxOperatorsTest::run).toList();
        List<Outcome> usual = outcomes.stream()
                .filter(each -> each.isFloat32
                        && !each.operator.isEmpty()
                        && !UNUSUAL.matcher(each.operator).matches())
                .toList();
        long judged = usual.stream().filter(Outcome::isJudged).count();
        System.out.println("ONNX's operator tests: "
                + outcomes.stream().filter(Outcome::isJudged).count() + " of " + outcomes.size() + " judged; " + judged
                + " of the " + usual.size() + " usual ones in float32");
        if (Boolean.getBoolean("listed")) {
            outcomes.stream()
                    .filter(each -> !each.problem.isEmpty() && (each.isJudged || usual.contains(each)))
                    .forEach(System.out::println);
        }
        assertThat(
                outcomes.stream()
                        .filter(each -> each.isJudged && !each.problem.isEmpty())
                        .map(Outcome::name)
                        .toList(),
                is(Stream.concat(Stream.of(TYPED_SHORT), UNALIGNED.stream()).toList()));
        assertThat((double) judged / usual.size(), greaterThan(0.9));
    }
}
