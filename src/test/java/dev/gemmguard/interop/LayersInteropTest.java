package dev.gemmguard.interop;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import com.google.protobuf.ByteString;
import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.operation.internal.product.ComplexProduct;
import dev.gemmguard.operation.internal.product.ConvGeometry;
import dev.gemmguard.operation.internal.product.Fused;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.testing.Checks;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.pytorch.DoubleOptional;
import org.bytedeco.pytorch.Scalar;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.TensorOptional;
import org.bytedeco.pytorch.global.torch;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Real libraries on every kind of layer that they offer, in each width, on every kind of seeded data and several seeds. */
class LayersInteropTest {
    private static final int SEEDS = Integer.getInteger("interop.seeds", 2);
    private static final Map<String, torch.ScalarType> TYPES = Map.of(
            "fp32",
            torch.ScalarType.Float,
            "bf16-out16",
            torch.ScalarType.BFloat16,
            "fp16-out16",
            torch.ScalarType.Half);
    private static final List<String> LAYERS = List.of(
            "linear:2x17x300:40,bias",
            "linear:1x4096:48,bias,relu",
            "linear:3x9x128:33,bias,gelu",
            "linear:31x768:24,bias,gelu-tanh",
            "linear:16x64:64,bias,silu",
            "matmul:2x1x9x200:3x200x17",
            "matmul:64x1000:1000",
            "conv:2x16x14x14:32x3x3,padding=1,bias,relu",
            "conv:1x8x15x13:12x3x2,stride=2,dilation=2,groups=4,bias",
            "attention:1x2x77x64",
            "attention:1x2x600x32,causal",
            "attention:2x4x33x32:2x2x131x32",
            "attention:1x2x24x64:1x2x2051x64,additive-mask",
            "attention:1x2x19x16:1x2x45x16,boolean-mask",
            "attention:1x8x1x128:1x2x1000x128",
            "complex:24x300:300x20",
            "complex:64x9:33x64,a=h,b=h");

    private static long[] sizes(Layer layer, int input) {
        return IntStream.of(layer.inputSizes(input)).asLongStream().toArray();
    }

    private static Tensor inTorch(Layer layer, List<Tensor> in) {
        Computation computation = Handles.open(layer);
        if (computation instanceof Attention attention) {
            TensorOptional mask = attention
                    .mask()
                    .map(given ->
                            new TensorOptional(given.isBoolean() ? in.get(3).to(torch.ScalarType.Bool) : in.get(3)))
                    .orElseGet(TensorOptional::new);
            return torch.scaled_dot_product_attention(
                    in.get(0),
                    in.get(1),
                    in.get(2),
                    mask,
                    0,
                    attention.causal() != Attention.Causal.NO,
                    new DoubleOptional(),
                    true);
        }
        if (computation instanceof ComplexProduct complex) {
            Tensor a = torch.view_as_complex(in.get(0));
            Tensor b = torch.view_as_complex(in.get(1));
            return torch.view_as_real(
                    torch.matmul(complex.conjugateA() ? a.adjoint() : a, complex.conjugateB() ? b.adjoint() : b));
        }
        if (!(computation instanceof Fused fused)) {
            return torch.matmul(in.get(0), in.get(1));
        }
        Tensor z = fused.product() instanceof ConvGeometry conv
                ? torch.conv2d(
                        in.get(0),
                        in.get(1),
                        new TensorOptional(in.get(2)),
                        new long[] {conv.y().stride(), conv.x().stride()},
                        new long[] {conv.y().padding(), conv.x().padding()},
                        new long[] {conv.y().dilation(), conv.x().dilation()},
                        conv.groups())
                : torch.linear(in.get(0), in.get(1), new TensorOptional(in.get(2)));
        return switch (fused.activation()) {
            case NONE -> z;
            case RELU -> torch.relu(z);
            case GELU -> torch.gelu(z);
            case GELU_TANH -> torch.gelu(z, "tanh");
            case SILU -> torch.silu(z);
        };
    }

    private static LayerKernel pytorch(Layer layer, String mode) {
        return pytorch(layer, mode, tensors -> inTorch(layer, tensors));
    }

    static LayerKernel pytorch(Layer layer, String mode, Function<List<Tensor>, Tensor> function) {
        return LayerKernel.ofFloats((inputs, result) -> {
            try (PointerScope unused = new PointerScope()) {
                List<Tensor> tensors = IntStream.range(0, inputs.size())
                        .mapToObj(input -> Tensor.create(inputs.get(input), sizes(layer, input))
                                .to(TYPES.get(mode)))
                        .toList();
                new FloatPointer(function.apply(tensors)
                                .to(torch.ScalarType.Float)
                                .contiguous()
                                .data_ptr())
                        .get(result);
            }
        });
    }

    /** From x0, x1, ... to y. */
    private static List<ByteString> inOnnx(Computation computation, List<String> in) {
        if (computation instanceof Attention attention) {
            return List.of(OnnxModels.node(
                    "Attention",
                    in,
                    "y",
                    List.of(OnnxModels.integer("is_causal", attention.causal() == Attention.Causal.NO ? 0 : 1))));
        }
        if (!(computation instanceof Fused fused)) {
            return List.of(OnnxModels.node("MatMul", in, "y", List.of()));
        }
        List<ByteString> nodes = new ArrayList<>(
                fused.product() instanceof ConvGeometry conv
                        ? List.of(OnnxModels.node(
                                "Conv",
                                in,
                                "z",
                                List.of(
                                        OnnxModels.integers("strides", new long[] {
                                            conv.y().stride(), conv.x().stride()
                                        }),
                                        OnnxModels.integers("dilations", new long[] {
                                            conv.y().dilation(), conv.x().dilation()
                                        }),
                                        OnnxModels.integers("pads", new long[] {
                                            conv.y().padding(),
                                            conv.x().padding(),
                                            conv.y().padding(),
                                            conv.x().padding()
                                        }),
                                        OnnxModels.integer("group", conv.groups()))))
                        : List.of(
                                OnnxModels.node("Transpose", List.of("x1"), "w", List.of()),
                                OnnxModels.node("MatMul", List.of("x0", "w"), "p", List.of()),
                                OnnxModels.node("Add", List.of("p", "x2"), "z", List.of())));
        nodes.addAll(
                switch (fused.activation()) {
                    case NONE, RELU ->
                        List.of(OnnxModels.node(
                                fused.activation() == Activation.NONE ? "Identity" : "Relu",
                                List.of("z"),
                                "y",
                                List.of()));
                    case GELU, GELU_TANH ->
                        List.of(OnnxModels.node(
                                "Gelu",
                                List.of("z"),
                                "y",
                                List.of(OnnxModels.word(
                                        "approximate", fused.activation() == Activation.GELU ? "none" : "tanh"))));
                    case SILU ->
                        List.of(
                                OnnxModels.node("Sigmoid", List.of("z"), "s", List.of()),
                                OnnxModels.node("Mul", List.of("z", "s"), "y", List.of()));
                });
        return nodes;
    }

    static OrtSession onnxModel(Layer layer, String mode, Function<List<String>, List<ByteString>> body)
            throws OrtException {
        Computation computation = Handles.open(layer);
        int count = computation.inputs().size();
        boolean booleanMask = computation instanceof Attention attention
                && attention.mask().filter(Attention.Mask::isBoolean).isPresent();
        // ONNX's codes for bool, float and float16.
        List<ByteString> nodes = new ArrayList<>(IntStream.range(0, count)
                .mapToObj(input -> OnnxModels.node(
                        "Cast",
                        List.of("in" + input),
                        "x" + input,
                        List.of(OnnxModels.integer(
                                "to", booleanMask && input == 3 ? 9 : mode.equals("fp32") ? 1 : 10))))
                .toList());
        nodes.addAll(body.apply(
                IntStream.range(0, count).mapToObj(input -> "x" + input).toList()));
        nodes.add(OnnxModels.node("Cast", List.of("y"), "c", List.of(OnnxModels.integer("to", 1))));
        return OnnxModels.session(
                IntStream.range(0, count).mapToObj(input -> "in" + input).toList(), nodes);
    }

    static LayerKernel onnx(Layer layer, OrtSession session) {
        return LayerKernel.ofFloats((inputs, result) -> {
            Map<String, OnnxTensor> tensors = new HashMap<>();
            try {
                for (int input = 0; input < inputs.size(); input++) {
                    tensors.put(
                            "in" + input,
                            OnnxTensor.createTensor(
                                    OrtEnvironment.getEnvironment(),
                                    FloatBuffer.wrap(inputs.get(input)),
                                    sizes(layer, input)));
                }
                try (OrtSession.Result outputs = session.run(tensors)) {
                    ((OnnxTensor) outputs.get(0)).getFloatBuffer().get(result);
                }
            } catch (OrtException e) {
                throw new IllegalStateException(e);
            } finally {
                tensors.values().forEach(OnnxTensor::close);
            }
        });
    }

    /** Odd seeds hand over tensors that are already of the mode's type, and even ones leave the cast to the kernel. */
    private static void assertAllPass(Layer layer, String mode, LayerKernel kernel) {
        DeclaredMode declared = DeclaredMode.parse(mode);
        for (int seed = 0; seed < SEEDS; seed++) {
            for (String kind : Handles.open(layer).kinds()) {
                LayerInputs drawn = layer.seeded(kind, seed);
                LayerInputs inputs = seed % 2 == 0
                        ? drawn
                        : layer.inputs(
                                drawn.toString(),
                                IntStream.range(0, Handles.open(layer).inputs().size())
                                        .mapToObj(input -> dev.gemmguard.tensor.Tensor.of(
                                                DoubleStream.of(drawn.get(input, declared)
                                                                .toDoubles())
                                                        .map(declared.preset()::roundInput)
                                                        .toArray(),
                                                layer.inputSizes(input)))
                                        .toArray(dev.gemmguard.tensor.Tensor[]::new));
                CaseResult result = GemmGuard.configured().check("library", kernel, declared, inputs);
                assertEquals(Status.PASSED, result.status(), result::toString);
            }
        }
    }

    @TestFactory
    Stream<DynamicTest> pytorch_passes() {
        return LAYERS.stream()
                .flatMap(text -> TYPES.keySet().stream()
                        .sorted()
                        .filter(mode -> mode.equals("fp32") || !text.startsWith("complex"))
                        .map(mode -> dynamicTest(
                                mode + " " + text,
                                () -> assertAllPass(Layer.parse(text), mode, pytorch(Layer.parse(text), mode)))));
    }

    /** On a CPU it has neither bfloat16 nor complex kernels, and its float16 attention adds in float16. */
    @TestFactory
    Stream<DynamicTest> onnx_runtime_passes() {
        return LAYERS.stream()
                .filter(text -> !text.startsWith("complex"))
                .flatMap(text -> Stream.of("fp32", "fp16-out16")
                        .map(mode -> dynamicTest(mode + " " + text, () -> {
                            String declared = text.startsWith("attention") && !mode.equals("fp32")
                                    ? "fp16-acc16+scores=fp16"
                                    : mode;
                            try (OrtSession session = onnxModel(
                                    Layer.parse(text), mode, in -> inOnnx(Handles.open(Layer.parse(text)), in))) {
                                assertAllPass(Layer.parse(text), declared, onnx(Layer.parse(text), session));
                            }
                        })));
    }

    @Test
    void unfused_attention_is_told_to_declare_its_scores() {
        Layer layer = Layer.parse("attention:2x2x40x32");
        LayerKernel unfused = LayerKernel.ofFloats((inputs, result) -> {
            try (PointerScope unused = new PointerScope()) {
                List<Tensor> in = IntStream.range(0, 3)
                        .mapToObj(input -> Tensor.create(inputs.get(input), sizes(layer, input))
                                .to(torch.ScalarType.BFloat16))
                        .toList();
                Tensor scores =
                        torch.matmul(in.get(0), in.get(1).transpose(-1, -2)).div(new Scalar(Math.sqrt(32)));
                new FloatPointer(torch.matmul(scores.softmax(-1), in.get(2))
                                .to(torch.ScalarType.Float)
                                .contiguous()
                                .data_ptr())
                        .get(result);
            }
        });
        assertAllPass(layer, "bf16-out16+scores=bf16", unfused);
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            assertThat(
                    Checks.seen(GemmGuard.configured()
                                    .check(
                                            "library",
                                            unfused,
                                            DeclaredMode.parse("bf16-out16"),
                                            layer.seeded("large-logits", 0)))
                            .toString(),
                    allOf(startsWith("budget failed"), containsString("bf16-out16+scores=bf16")));
        }
    }

    @Test
    void a_narrower_type_than_declared_fails_on_every_layer() {
        for (String text :
                LAYERS.stream().filter(each -> !each.startsWith("complex")).toList()) {
            Layer layer = Layer.parse(text);
            try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
                assertEquals(
                        Status.FAILED,
                        GemmGuard.configured()
                                .check(
                                        "library",
                                        pytorch(layer, "bf16-out16"),
                                        DeclaredMode.parse("fp16-out16"),
                                        layer.seeded("normal", 0))
                                .status(),
                        text);
            }
        }
    }
}
