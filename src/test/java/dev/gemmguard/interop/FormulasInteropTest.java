package dev.gemmguard.interop;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import ai.onnxruntime.OrtSession;
import com.google.protobuf.ByteString;
import dev.gemmguard.Status;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Builtin;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.bytedeco.pytorch.DoubleOptional;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.TensorOptional;
import org.bytedeco.pytorch.global.torch;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** PyTorch's and ONNX Runtime's norms and activations, on the standard cases of the built-in formulas. */
class FormulasInteropTest {
    private static final double EPSILON = 1e-5;

    private static final Map<String, Function<List<Tensor>, Tensor>> PYTORCH = Map.of(
            "rms-norm",
                    in -> torch.rms_norm(
                            in.get(0),
                            new long[] {in.get(1).numel()},
                            new TensorOptional(in.get(1)),
                            new DoubleOptional(EPSILON)),
            "layer-norm",
                    in -> torch.layer_norm(
                            in.get(0),
                            new long[] {in.get(1).numel()},
                            new TensorOptional(in.get(1)),
                            new TensorOptional(in.get(2)),
                            EPSILON,
                            true),
            "softmax", in -> in.get(0).softmax(-1),
            "log-softmax", in -> in.get(0).log_softmax(-1),
            "gelu", in -> torch.gelu(in.get(0)),
            "gelu-tanh", in -> torch.gelu(in.get(0), "tanh"),
            "silu", in -> torch.silu(in.get(0)));

    private static final Map<String, String> ONNX = Map.of(
            "rms-norm", "RMSNormalization",
            "layer-norm", "LayerNormalization",
            "softmax", "Softmax",
            "log-softmax", "LogSoftmax",
            "gelu", "Gelu",
            "gelu-tanh", "Gelu");

    private static List<Entry> notPassed(String name, String mode, Function<Layer, LayerKernel> kernel) {
        return Builtin.standardCases(name).orElseThrow().stream()
                .map(each -> Handles.wrap(LayerInputs.class, each))
                .map(inputs ->
                        Checks.run(inputs, mode, kernel.apply(inputs.layer())).get(0))
                .filter(entry -> entry.status() != Status.PASSED)
                .toList();
    }

    @TestFactory
    Stream<DynamicTest> pytorch_passes() {
        return PYTORCH.keySet().stream()
                .sorted()
                .flatMap(name -> Stream.of("fp32", "bf16-out16", "fp16-out16")
                        .map(mode -> dynamicTest(
                                mode + " " + name,
                                () -> assertThat(
                                        notPassed(
                                                name,
                                                mode,
                                                layer -> LayersInteropTest.pytorch(layer, mode, PYTORCH.get(name))),
                                        empty()))));
    }

    @TestFactory
    Stream<DynamicTest> onnx_runtime_passes() {
        return ONNX.keySet().stream()
                .sorted()
                .flatMap(name -> Stream.of("fp32", "fp16-out16")
                        .map(mode -> dynamicTest(mode + " " + name, () -> {
                            List<ByteString> attributes = name.endsWith("norm")
                                    ? List.of(OnnxModels.real("epsilon", (float) EPSILON))
                                    : name.equals("gelu-tanh")
                                            ? List.of(OnnxModels.word("approximate", "tanh"))
                                            : List.of();
                            try (OrtSession session = LayersInteropTest.onnxModel(
                                    Layer.parse(name + ":1x1"),
                                    mode,
                                    in -> List.of(OnnxModels.node(ONNX.get(name), in, "y", attributes)))) {
                                List<Entry> wrong =
                                        notPassed(name, mode, layer -> LayersInteropTest.onnx(layer, session));
                                if (name.equals("layer-norm")) {
                                    // A real fault: its CPU kernel subtracts the squared mean from the mean square, and
                                    // so gives NaN on offset values.
                                    assertThat(
                                            wrong.get(0).toString(),
                                            containsString("It looks like a one-pass variance"));
                                    assertThat(
                                            wrong.stream().map(Entry::name).toList(),
                                            org.hamcrest.Matchers.everyItem(
                                                    org.hamcrest.Matchers.startsWith("offset-")));
                                } else {
                                    assertThat(wrong, empty());
                                }
                            }
                        })));
    }
}
