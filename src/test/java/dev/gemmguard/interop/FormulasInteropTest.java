package dev.gemmguard.interop;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.matchesPattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import ai.onnxruntime.OrtSession;
import com.google.protobuf.ByteString;
import dev.gemmguard.Status;
import dev.gemmguard.formula.Formula;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.testing.Checks;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.bytedeco.pytorch.DoubleOptional;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.TensorOptional;
import org.bytedeco.pytorch.global.torch;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.ojalgo.function.special.ErrorFunction;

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

    private static List<Entry> notPassed(
            String name, String mode, Function<Layer, LayerKernel> kernel, String... without) {
        return LayerParser.standardCases(name, List.of(without)).stream()
                .map(each -> Handles.wrap(LayerInputs.class, each))
                .map(inputs ->
                        Checks.run(inputs, mode, kernel.apply(inputs.layer())).get(0))
                .filter(entry -> entry.status() != Status.PASSED)
                .toList();
    }

    /** A real fault: beyond 4 it gives exactly 1, which is off by 1.4e-8. */
    @Test
    void ojalgo_s_erf_is_cut_off_too_early() {
        assertEquals(1, ErrorFunction.erf(4.01));
        Formula formula = new Formula();
        Layer layer = Layer.of("erf", formula, formula.input("x", 32, 67).erf());
        Case edges = Case.standard(Edges.KIND, Handles.open(layer), Edges.without(List.of(), true));
        LayerKernel kernel = LayerKernel.ofDoubles(
                (inputs, result) -> Arrays.setAll(result, at -> ErrorFunction.erf(inputs.get(0)[at])));
        Entry entry = Checks.run(Handles.wrap(LayerInputs.class, edges), "fp64", kernel)
                .get(0);
        assertThat(entry.fact(Fact.EXAMPLE), containsString("double[] x ="));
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
                                // Its norms refuse rows of one element.
                                String[] without = name.endsWith("norm") ? new String[] {"short"} : new String[0];
                                List<Entry> wrong =
                                        notPassed(name, mode, layer -> LayersInteropTest.onnx(layer, session), without);

                                if (name.equals("layer-norm")) {
                                    // A real fault: its CPU kernel subtracts the squared mean from the mean square, and
                                    // so gives NaN on offset values.
                                    assertThat(
                                            wrong.get(0).toString(),
                                            containsString("It looks like a one-pass variance"));
                                    assertThat(
                                            wrong.stream().map(Entry::name).toList(),
                                            org.hamcrest.Matchers.everyItem(matchesPattern("(offset|edges)-.*")));
                                } else {
                                    assertThat(wrong, empty());
                                }
                            }
                        })));
    }
}
