package dev.gemmguard.interop;

import static dev.gemmguard.tensor.internal.io.stored.ElementType.BOOL;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F16;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F32;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F64;
import static dev.gemmguard.testing.OnnxNode.tensor;
import static dev.gemmguard.testing.OnnxNode.vector;

import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.OnnxNode;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Where ONNX Runtime 1.23 departs from the standard. Each has an example, with the right values of one output.
 *
 * @param affects which random nodes of the example's operator may fail for this reason
 */
record RuntimeFault(String what, Predicate<OnnxNode> affects, OnnxNode example, int output, Stored right) {
    private static boolean neverDrawn(OnnxNode unused) {
        return false;
    }

    static final List<RuntimeFault> ALL = List.of(
            new RuntimeFault(
                    "softcap is applied after the mask, so hidden tokens leak",
                    node -> !node.attribute("softcap", 0.0).equals(0.0)
                            && (isSet(node, "is_causal") || node.inputs().size() % 2 == 0),
                    OnnxNode.evenAttention(2, 1, 3).with("softcap", 2.0).with("is_causal", 1),
                    vector(F32, 1, 2)),
            new RuntimeFault(
                    "is_causal is ignored for a single query",
                    node -> isSet(node, "is_causal") && size(node, rank(node) - 2) == 1,
                    OnnxNode.evenAttention(1, 1, 3).with("is_causal", 1),
                    vector(F32, 1)),
            new RuntimeFault(
                    "a query that sees no key does not give zeros",
                    RuntimeFault::neverDrawn,
                    OnnxNode.evenAttention(2, 1, 3).input(tensor(BOOL, List.of(2, 2), 0, 0, 1, 1)),
                    vector(F32, 0, 2)),
            new RuntimeFault(
                    "before opset 19, what hangs over the padding is counted",
                    node -> node.opset < 19 && isSet(node, "ceil_mode") && isSet(node, "count_include_pad"),
                    new OnnxNode("AveragePool", 18)
                            .input(tensor(F32, List.of(1, 1, 3), 1, 2, 3))
                            .with("kernel_shape", List.of(2))
                            .with("strides", List.of(2))
                            .with("ceil_mode", 1)
                            .with("count_include_pad", 1),
                    vector(F32, 1.5, 3)),
            new RuntimeFault(
                    "from opset 19 on, windows of several axes count the pads of the wrong end",
                    node -> node.opset >= 19
                            && rank(node) >= 4
                            && (skipsElements(node)
                                    || (isSet(node, "count_include_pad")
                                            && (rank(node) == 5 || isSet(node, "ceil_mode")))),
                    new OnnxNode("AveragePool", 22)
                            .input(tensor(F32, List.of(1, 1, 2, 2, 1), 4, 4, 4, 4))
                            .with("kernel_shape", List.of(2, 2, 1))
                            .with("pads", List.of(0, 0, 0, 1, 1, 0))
                            .with("count_include_pad", 1),
                    tensor(F32, List.of(2, 2), 4, 2, 2, 1)),
            new RuntimeFault(
                    "the mean of float16 values is returned as float32, but rounded to float16",
                    node -> is(node, F16) && node.model().getGraph().getOutputCount() > 1,
                    new OnnxNode("LayerNormalization", 17)
                            .input(vector(F16, 0, 1, 1))
                            .input(vector(F16, 1, 1, 1))
                            .outputs(3),
                    1,
                    vector(F32, 2.0 / 3)),
            new RuntimeFault(
                    "noop_with_empty_axes is ignored",
                    node -> isSet(node, "noop_with_empty_axes"),
                    new OnnxNode("ReduceLogSum", 20)
                            .input(tensor(F16, List.of(1, 2), 2, 3))
                            .with("noop_with_empty_axes", 1),
                    vector(F16, Math.log(2), Math.log(3))),
            new RuntimeFault(
                    "the input is copied where scales leave its sizes as they are",
                    node -> isSet(node, "antialias")
                            ? keepsSize(node, 2) || keepsSize(node, 3)
                            : keepsSize(node, 2) && keepsSize(node, 3),
                    new OnnxNode("Resize", 18)
                            .input(tensor(F32, List.of(1, 2), 0, 1))
                            .skip()
                            .input(vector(F32, 1, 1.25))
                            .with("mode", "linear")
                            .with("coordinate_transformation_mode", "asymmetric"),
                    vector(F32, 0, 0.8)),
            new RuntimeFault(
                    "indices with a fraction are not cast to integers",
                    RuntimeFault::neverDrawn,
                    new OnnxNode("OneHot", 11)
                            .input(vector(F32, -0.5, 1.5))
                            .input(tensor(F32, List.of(), 2))
                            .input(vector(F32, 0, 1)),
                    tensor(F32, List.of(2, 2), 1, 0, 0, 1)),
            new RuntimeFault(
                    "without saturation, a value that only just overflows is not infinite",
                    node -> node.attribute("saturate", 1).equals(0),
                    new OnnxNode("QuantizeLinear", 21)
                            .input(vector(F32, 62000, 1, 2, 3))
                            .input(tensor(F32, List.of(), 1))
                            .input(tensor(ElementType.F8_E5M2, List.of(), 0))
                            .with("saturate", 0)
                            .widened(),
                    vector(F32, Double.POSITIVE_INFINITY, 1, 2, 3)),
            new RuntimeFault(
                    "float64 is rounded to float32",
                    node -> is(node, F64),
                    new OnnxNode("Shrink", 11).input(vector(F64, Math.PI)),
                    vector(F64, Math.PI)),
            new RuntimeFault(
                    "a NaN of float16 gives 0",
                    node -> is(node, F16) && node.inputs().get(0).values().find(Double::isNaN) >= 0,
                    new OnnxNode("Sign", 13).input(vector(F16, Double.NaN, 2, -2, 3)),
                    vector(F16, Double.NaN, 1, -1, 1)),
            new RuntimeFault(
                    "float64 takes the logarithm of 1 + exp(x), which loses digits below 0",
                    node -> is(node, F64),
                    new OnnxNode("Softplus", 18).input(vector(F64, -30)),
                    vector(F64, Math.log1p(Math.exp(-30)))));

    RuntimeFault(String what, Predicate<OnnxNode> affects, OnnxNode example, Stored right) {
        this(what, affects, example, 0, right);
    }

    static boolean mayAffect(OnnxNode node) {
        return ALL.stream().anyMatch(fault -> fault.example.operator.equals(node.operator) && fault.affects.test(node));
    }

    private static boolean isSet(OnnxNode node, String flag) {
        return node.attribute(flag, 0).equals(1);
    }

    private static boolean is(OnnxNode node, ElementType type) {
        return node.inputs().get(0).label().equals(type.name());
    }

    private static int rank(OnnxNode node) {
        return node.inputs().get(0).sizes().size();
    }

    private static int size(OnnxNode node, int axis) {
        return node.inputs().get(0).sizes().get(axis);
    }

    private static boolean keepsSize(OnnxNode resize, int axis) {
        Stored scales = resize.inputs().get(1);
        return scales.label().equals("F32")
                && (int) (scales.values().at(axis) * size(resize, axis)) == size(resize, axis);
    }

    private static boolean skipsElements(OnnxNode node) {
        List<?> strides = (List<?>) node.attribute("strides", List.of());
        List<?> kernel = (List<?>) node.attribute("kernel_shape", List.of());
        return node.attribute("auto_pad", "").toString().startsWith("SAME")
                && IntStream.range(0, strides.size())
                        .anyMatch(at -> (Integer) strides.get(at) > (Integer) kernel.get(at));
    }

    @Override
    public String toString() {
        return example.operator + ": " + what;
    }
}
