package dev.gemmguard.interop;

import static dev.gemmguard.interop.Dice.integers;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.BOOL;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F16;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F32;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F8_E4M3;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F8_E4M3FNUZ;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F8_E5M2;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.F8_E5M2FNUZ;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I16;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I64;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.I8;
import static dev.gemmguard.tensor.internal.io.stored.ElementType.U8;

import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.OnnxNode;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.PrimitiveIterator;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** For each operator, how to draw a valid node: its opset, types, sizes, attributes and values. */
final class RandomNodes {
    private static final List<Integer> SCALAR = List.of();

    private final Map<String, Function<Dice, OnnxNode>> table = new TreeMap<>();

    private RandomNodes() {}

    static Map<String, Function<Dice, OnnxNode>> all() {
        RandomNodes nodes = new RandomNodes();
        nodes.elementwise();
        nodes.reductions();
        nodes.layout();
        nodes.indexing();
        nodes.windows();
        nodes.norms();
        nodes.products();
        nodes.quantising();
        return nodes.table;
    }

    private void add(String operators, Function<Dice, OnnxNode> draw) {
        Stream.of(operators.split(" ", -1)).forEach(operator -> table.put(operator, draw));
    }

    private static List<Integer> joined(List<Integer> first, List<Integer> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    private static List<Integer> resized(List<Integer> sizes, int axis, int size) {
        return Moves.with(sizes, Math.floorMod(axis, sizes.size()), size);
    }

    private static int size(List<Integer> sizes, int axis) {
        return sizes.get(Math.floorMod(axis, sizes.size()));
    }

    private static OnnxNode unary(Dice d, int since) {
        return d.node(since).input(d.tensor(d.real(), d.sizes()));
    }

    private static OnnxNode binary(Dice d, ElementType type) {
        List<Integer> sizes = d.sizes();
        return d.node(11).input(d.extreme(type, sizes)).input(d.extreme(type, d.within(sizes)));
    }

    /** Before the given opset, the axes are an attribute. */
    private static OnnxNode withAxes(OnnxNode node, int opset, List<Integer> axes) {
        return node.opset < opset ? node.with("axes", axes) : node.input(integers(axes));
    }

    private void elementwise() {
        add(
                "Sqrt Exp Log Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh Softplus Sigmoid Floor Ceil Round"
                        + " Reciprocal Erf Softsign",
                d -> unary(d, 11));
        add("Acosh", d -> d.node(11).input(d.wholes(d.real(), d.sizes(), 1, 9)));
        add("Mish HardSwish", d -> unary(d, 18));
        add("Abs Neg Sign Relu Identity", d -> d.node(11).input(d.extreme(d.number(), d.sizes())));
        add("IsNaN", d -> d.node(11).input(d.extreme(d.real(), d.sizes())));
        add(
                "IsInf",
                d -> d.node(11)
                        .input(d.extreme(d.real(), d.sizes()))
                        .with("detect_negative", d.bit())
                        .with("detect_positive", d.bit()));
        add("Not", d -> d.node(11).input(d.tensor(BOOL, d.sizes())));
        add("And Or Xor", d -> binary(d, BOOL));
        add("Add Sub Mul Max Min Less Greater LessOrEqual GreaterOrEqual Equal", d -> binary(d, d.number()));
        add("PRelu", d -> {
            ElementType type = d.number();
            List<Integer> sizes = d.sizes();
            return d.node(11).input(d.tensor(type, sizes)).input(d.tensor(type, d.within(sizes)));
        });
        add("Sum Mean", d -> binary(d, d.real()));
        add("Div", d -> division(d, d.number()));
        add("Mod", d -> {
            ElementType type = d.number();
            return division(d, type).with("fmod", type.isWhole() ? d.bit() : 1);
        });
        add("Pow", d -> {
            List<Integer> sizes = d.sizes();
            ElementType type = d.number();
            ElementType ofPower = d.number();
            // The root of a negative number is NaN, which no integer holds.
            return d.node(12)
                    .input(type.isWhole() && !ofPower.isWhole() ? d.positive(type, sizes) : d.tensor(type, sizes))
                    .input(d.positive(ofPower, d.within(sizes)));
        });
        add("Cast", RandomNodes::cast);
        add(
                "CastLike",
                d -> d.node(15).input(d.positive(d.number(), d.sizes())).input(d.tensor(d.number(), d.sizes())));
        add("Clip", d -> {
            ElementType type = d.number();
            OnnxNode node = d.node(11).input(d.tensor(type, d.sizes()));
            return (d.coin() ? node.skip() : node.input(d.tensor(type, SCALAR))).input(d.tensor(type, SCALAR));
        });
        add("LeakyRelu Elu Celu ThresholdedRelu", d -> unary(d, 12).with("alpha", d.oneOf(0.1, 1.0, 2.5, -0.5)));
        add("Selu", d -> unary(d, 11).with("alpha", d.oneOf(0.5, 2.0)).with("gamma", d.oneOf(1.0, 3.0)));
        add("HardSigmoid", d -> unary(d, 11).with("alpha", d.oneOf(0.2, -0.5)).with("beta", d.oneOf(0.5, 0.1)));
        add("Gelu", d -> unary(d, 20).with("approximate", d.word("none tanh")));
        add(
                "Shrink",
                d -> d.node(11)
                        .input(d.tensor(d.number(), d.sizes()))
                        .with("lambd", d.oneOf(0.5, 1.5))
                        .with("bias", d.oneOf(0.0, 1.5)));
    }

    /** An integer division by zero would end the process. */
    private static OnnxNode division(Dice d, ElementType type) {
        List<Integer> sizes = d.sizes();
        return d.node(11)
                .input(d.extreme(type, sizes))
                .input(
                        type.isWhole()
                                ? Dice.filled(type, d.within(sizes), () -> d.between(2, 9) * d.oneOf(1, -1))
                                : d.extreme(type, d.within(sizes)));
    }

    /** What a real number beyond an integer type's range becomes is left open, so none is drawn. */
    private static OnnxNode cast(Dice d) {
        if (d.between(0, 3) == 0) {
            return d.node(19)
                    .input(Dice.filled(F32, d.sizes(), () -> Math.scalb(d.between(-99, 99) / 7.0, d.between(-12, 16))))
                    .with("to", d.oneOf(F8_E4M3, F8_E5M2, F8_E4M3FNUZ, F8_E5M2FNUZ))
                    .with("saturate", d.bit())
                    .widened();
        }
        ElementType from = d.oneOf(d.number(), d.number(), BOOL);
        ElementType to = d.oneOf(d.number(), d.number(), BOOL);
        boolean mayLeaveRange = !from.isWhole() && to.isWhole() && to != BOOL;
        return d.node(11)
                .with("to", to)
                .input(
                        !mayLeaveRange
                                ? d.extreme(from, d.sizes())
                                : to.name().startsWith("U") ? d.positive(from, d.sizes()) : d.tensor(from, d.sizes()));
    }

    private void reductions() {
        add("ReduceSum", d -> reduction(d, 13, d.tensor(d.number(), d.sizes())));
        add(
                "ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceL2 ReduceSumSquare",
                d -> reduction(d, 18, d.tensor(d.number(), d.sizes())));
        add("ReduceLogSum ReduceLogSumExp", d -> reduction(d, 18, d.positive(d.real(), d.sizes())));
        add(
                "GlobalAveragePool GlobalMaxPool",
                d -> d.node(11).input(d.tensor(d.real(), d.list(d.between(3, 5), 1, 4))));
        add(
                "ArgMax ArgMin",
                d -> alongAxis(d, 12, d.number()).with("keepdims", d.bit()).with("select_last_index", d.bit()));
        add("Softmax LogSoftmax Hardmax", d -> alongAxis(d, 11, d.real()));
        add("CumSum", d -> {
            List<Integer> sizes = d.sizes();
            return d.node(11)
                    .input(d.extreme(d.number(), sizes))
                    .input(OnnxNode.tensor(I64, SCALAR, d.axis(sizes.size())))
                    .with("exclusive", d.bit())
                    .with("reverse", d.bit());
        });
        add("TopK", d -> {
            List<Integer> sizes = d.list(d.between(1, 3), 1, 12);
            int axis = d.axis(sizes.size());
            return d.node(11)
                    .input(d.tensor(d.number(), sizes))
                    .input(integers(List.of(d.between(1, size(sizes, axis)))))
                    .with("axis", axis)
                    .with("largest", d.bit())
                    .with("sorted", d.bit())
                    .outputs(2);
        });
    }

    private static OnnxNode alongAxis(Dice d, int since, ElementType type) {
        List<Integer> sizes = d.sizes();
        return d.node(since).input(d.tensor(type, sizes)).with("axis", d.axis(sizes.size()));
    }

    private static OnnxNode reduction(Dice d, int axesAsInput, Stored x) {
        OnnxNode node = d.node(11).input(x).with("keepdims", d.bit());
        if (d.between(0, 3) > 0) {
            return withAxes(node, axesAsInput, d.axes(x.sizes().size()));
        }
        return node.opset < axesAsInput ? node : node.with("noop_with_empty_axes", d.bit());
    }

    private void layout() {
        add("Size NonZero", d -> d.node(11).input(d.positive(d.number(), d.sizes())));
        add("Dropout", d -> unary(d, 12).outputs(d.between(1, 2)));
        add(
                "Shape",
                d -> d.node(15)
                        .input(d.tensor(F32, d.list(4, 1, 3)))
                        .with("start", d.oneOf(0, 1, -3, -9))
                        .with("end", d.oneOf(2, -1, 9)));
        add(
                "ConstantOfShape",
                d -> d.node(11).input(integers(d.sizes())).with("value", d.tensor(d.number(), List.of(1))));
        add("Range", d -> {
            ElementType type = d.number();
            int sign = d.oneOf(1, -1);
            return d.node(11)
                    .input(d.tensor(type, SCALAR))
                    .input(OnnxNode.tensor(type, SCALAR, sign * d.between(10, 20)))
                    .input(OnnxNode.tensor(type, SCALAR, sign * d.oneOf(1.0, 1.5, 3.0)));
        });
        add(
                "Reshape",
                d -> d.node(11)
                        .input(d.tensor(d.number(), d.list(3, 1, 4)))
                        .input(integers(d.oneOf(List.of(0, -1), List.of(-1, 0), List.of(0, 0, 1, -1)))));
        add(
                "Flatten",
                d -> d.node(11).input(d.tensor(d.number(), d.list(3, 1, 4))).with("axis", d.between(-3, 3)));
        add("Squeeze", d -> {
            OnnxNode node = d.node(11).input(d.tensor(d.number(), List.of(1, 3, 1, 2)));
            return d.coin() ? node : withAxes(node, 13, d.oneOf(List.of(0), List.of(-2), List.of(2, -4)));
        });
        add(
                "Unsqueeze",
                d -> withAxes(
                        d.node(11).input(d.tensor(d.number(), d.list(2, 2, 4))),
                        13,
                        d.oneOf(List.of(-1), List.of(3, 0), List.of(-2, 1))));
        add("Transpose", d -> {
            OnnxNode node = d.node(11).input(d.tensor(d.number(), d.list(4, 1, 4)));
            return d.coin() ? node : node.with("perm", d.order(4));
        });
        add("Concat", d -> {
            List<Integer> sizes = d.sizes();
            ElementType type = d.number();
            int axis = d.axis(sizes.size());
            return d.node(11)
                    .with("axis", axis)
                    .input(d.tensor(type, sizes))
                    .input(d.tensor(type, resized(sizes, axis, d.between(0, 3))));
        });
        add("Split", d -> {
            int axis = d.axis(3);
            List<Integer> parts = d.list(2, 1, 4);
            OnnxNode node = d.node(11)
                    .with("axis", axis)
                    .outputs(2)
                    .input(d.tensor(d.number(), resized(d.list(3, 1, 3), axis, parts.get(0) + parts.get(1))));
            if (node.opset >= 18 && d.coin()) {
                return node.with("num_outputs", 2);
            }
            return node.opset < 13 ? node.with("split", parts) : node.input(integers(parts));
        });
        add("Slice", d -> {
            int sign = d.oneOf(1, -1);
            return d.node(11)
                    .input(d.tensor(d.number(), d.list(3, 4, 6)))
                    .input(integers(List.of(sign * d.oneOf(1, -3, -99), d.between(-4, 2))))
                    .input(integers(List.of(sign > 0 ? d.oneOf(4, 99) : d.oneOf(0, -99), d.oneOf(6, 99))))
                    .input(integers(d.oneOf(List.of(0, 2), List.of(-1, 1))))
                    .input(integers(List.of(sign * d.between(1, 3), d.between(1, 2))));
        });
        add("Expand", d -> {
            List<Integer> sizes = d.sizes();
            return d.node(11)
                    .input(d.tensor(d.number(), d.within(sizes)))
                    .input(integers(joined(List.of(2), resized(sizes, -1, 1))));
        });
        add("Tile", d -> d.node(11).input(d.tensor(d.number(), d.list(3, 1, 3))).input(integers(d.list(3, 1, 3))));
        add("Pad", d -> {
            ElementType type = d.number();
            OnnxNode node = d.node(11).input(d.tensor(type, d.list(3, 4, 6)));
            boolean hasAxes = node.opset >= 18 && d.coin();
            List<Integer> axes = hasAxes ? d.axes(3) : List.of(0, 1, 2);
            node.with("mode", d.word("constant edge reflect" + (node.opset >= 19 ? " wrap" : "")))
                    .input(integers(d.list(2 * axes.size(), -d.bit(), 2)))
                    .input(d.tensor(type, SCALAR));
            return hasAxes ? node.input(integers(axes)) : node;
        });
        add("CenterCropPad", d -> {
            List<Integer> axes = d.axes(3);
            return d.node(18)
                    .input(d.tensor(F32, d.list(3, 1, 6)))
                    .input(integers(d.list(axes.size(), 1, 7)))
                    .with("axes", axes);
        });
        add(
                "Trilu",
                d -> d.node(14)
                        .input(d.tensor(d.number(), d.list(d.between(2, 3), 1, 5)))
                        .input(d.wholes(I64, SCALAR, -3, 3))
                        .with("upper", d.bit()));
        add(
                "EyeLike",
                d -> d.node(11)
                        .input(d.tensor(F32, d.list(2, 1, 5)))
                        .with("k", d.between(-2, 2))
                        .with("dtype", d.number()));
        add(
                "DepthToSpace",
                d -> d.node(11)
                        .input(d.tensor(d.real(), resized(d.list(4, 1, 3), 1, 36)))
                        .with("blocksize", d.between(2, 3))
                        .with("mode", d.word("DCR CRD")));
        add(
                "SpaceToDepth",
                d -> d.node(11)
                        .input(d.tensor(d.real(), joined(d.list(2, 1, 2), List.of(6, 12))))
                        .with("blocksize", d.between(2, 3)));
    }

    private void indexing() {
        add("Where", d -> {
            List<Integer> sizes = d.sizes();
            ElementType type = d.number();
            return d.node(11)
                    .input(d.tensor(BOOL, d.within(sizes)))
                    .input(d.extreme(type, sizes))
                    .input(d.extreme(type, d.within(sizes)));
        });
        add(
                "Gather",
                d -> d.node(11)
                        .input(d.tensor(d.number(), d.list(3, 3, 5)))
                        .input(d.wholes(I64, d.list(d.between(0, 2), 1, 3), -3, 2))
                        .with("axis", d.axis(3)));
        add(
                "GatherElements",
                d -> d.node(11)
                        .input(d.tensor(d.number(), d.list(3, 3, 5)))
                        .input(d.wholes(I64, d.list(3, 1, 3), -3, 2))
                        .with("axis", d.axis(3)));
        add(
                "GatherND",
                d -> d.node(12)
                        .input(d.tensor(d.number(), joined(List.of(3), d.list(2, 3, 5))))
                        .input(d.wholes(I64, joined(List.of(3), d.list(2, 1, 2)), -3, 2))
                        .with("batch_dims", d.bit()));
        add("ScatterElements", d -> {
            ElementType type = d.number();
            List<Integer> sizes = d.list(3, 1, 3);
            return d.node(18)
                    .input(d.tensor(type, d.list(3, 3, 4)))
                    .input(d.wholes(I64, sizes, -3, 2))
                    .input(d.tensor(type, sizes))
                    .with("axis", d.axis(3))
                    .with("reduction", d.word("none add mul max min"));
        });
        add("ScatterND", d -> {
            ElementType type = d.number();
            List<Integer> sizes = d.list(3, 3, 4);
            int given = d.between(1, 3);
            return d.node(18)
                    .input(d.tensor(type, sizes))
                    .input(d.wholes(I64, List.of(4, given), -3, 2))
                    .input(d.tensor(type, joined(List.of(4), sizes.subList(given, 3))))
                    .with("reduction", d.word("add mul max min"));
        });
        add("Compress", d -> {
            OnnxNode node = d.node(11)
                    .input(d.tensor(d.number(), d.list(3, 3, 5)))
                    .input(OnnxNode.vector(BOOL, d.bit(), 1, d.bit()));
            return d.coin() ? node : node.with("axis", d.axis(3));
        });
        add("OneHot", d -> {
            ElementType type = d.oneOf(I64, F32);
            return d.node(11)
                    .input(d.wholes(type, d.list(2, 1, 4), -9, 9))
                    .input(d.wholes(type, SCALAR, 1, 7))
                    .input(d.tensor(type, List.of(2)))
                    .with("axis", d.axis(3));
        });
    }

    private static OnnxNode sliding(Dice d, OnnxNode node, List<Integer> kernel, int dilatedSince) {
        int rank = kernel.size();
        node.with("kernel_shape", kernel).with("strides", d.list(rank, 1, 3));
        if (d.between(0, 2) == 0) {
            return node.with("auto_pad", d.word("SAME_UPPER SAME_LOWER VALID"));
        }
        node.with(
                "pads",
                joined(kernel, kernel).stream()
                        .map(size -> d.between(0, size - 1))
                        .toList());
        return node.opset < dilatedSince ? node : node.with("dilations", d.list(rank, 1, 2));
    }

    private static OnnxNode pool(Dice d, int dilatedSince) {
        int rank = d.between(1, 3);
        OnnxNode node = sliding(d, d.node(11), d.list(rank, 1, 3), dilatedSince)
                .input(d.tensor(d.real(), joined(d.list(2, 1, 2), d.list(rank, 5, 7))));
        return node.operator.equals("LpPool") && node.opset < 18 ? node : node.with("ceil_mode", d.bit());
    }

    private static OnnxNode convolution(Dice d, ElementType type) {
        int rank = d.between(1, 2);
        int groups = d.between(1, 2);
        int in = d.between(1, 3);
        int out = d.between(1, 3);
        List<Integer> kernel = d.list(rank, 1, 3);
        OnnxNode node = sliding(d, d.node(11), kernel, 11).with("group", groups);
        node.input(d.tensor(type, joined(List.of(d.between(1, 2), in * groups), d.list(rank, 5, 7))))
                .input(d.tensor(
                        type,
                        joined(
                                node.operator.equals("ConvTranspose")
                                        ? List.of(in * groups, out)
                                        : List.of(out * groups, in),
                                kernel)));
        if (type.isWhole()) {
            return node.input(d.tensor(type, SCALAR)).input(d.tensor(type, SCALAR));
        }
        return d.coin() ? node : node.input(d.tensor(type, List.of(out * groups)));
    }

    private void windows() {
        add("Conv", d -> convolution(d, d.real()));
        add("ConvInteger", d -> convolution(d, U8));
        add("ConvTranspose", d -> {
            OnnxNode node = convolution(d, d.real());
            List<?> strides = (List<?>) node.attribute("strides", SCALAR);
            return d.coin()
                    ? node
                    : node.with(
                            "output_padding",
                            strides.stream()
                                    .map(stride -> d.between(0, (Integer) stride - 1))
                                    .toList());
        });
        add("MaxPool", d -> pool(d, 11).outputs(d.between(1, 2)));
        add("AveragePool", d -> pool(d, 19).with("count_include_pad", d.bit()));
        add("LpPool", d -> pool(d, 18).with("p", d.between(1, 3)));
        add("Resize", RandomNodes::resize);
    }

    private static OnnxNode resize(Dice d) {
        String mode = d.word("nearest linear cubic");
        OnnxNode node = d.node(13)
                .input(d.tensor(F32, joined(List.of(1, 2), d.list(2, 2, 7))))
                .skip()
                .with("mode", mode);
        node.with(
                "coordinate_transformation_mode",
                d.word("half_pixel pytorch_half_pixel align_corners asymmetric"
                        + (node.opset >= 19 ? " half_pixel_symmetric" : "")));
        if (mode.equals("nearest")) {
            node.with("nearest_mode", d.word("round_prefer_floor round_prefer_ceil floor ceil"));
        } else if (mode.equals("cubic")) {
            node.with("cubic_coeff_a", d.oneOf(-0.75, -0.5)).with("exclude_outside", d.bit());
        }
        if (node.opset >= 18 && !mode.equals("nearest")) {
            node.with("antialias", d.bit());
        }
        if (d.coin()) {
            return node.input(
                    OnnxNode.vector(F32, 1, 1, d.oneOf(0.5, 0.6, 1.0, 1.5, 2.0, 2.3), d.oneOf(0.75, 1.1, 1.7, 3.0)));
        }
        return node.opset >= 18 && d.coin()
                ? node.skip()
                        .input(integers(d.list(2, 3, 9)))
                        .with("axes", List.of(2, 3))
                        .with("keep_aspect_ratio_policy", d.word("stretch not_larger not_smaller"))
                : node.skip().input(integers(joined(List.of(1, 2), d.list(2, 1, 9))));
    }

    /** ONNX Runtime takes a group's variance in one pass, which rightly fails on groups of two or three. */
    private static OnnxNode perChannel(Dice d, int since, int vectors) {
        ElementType type = d.real();
        OnnxNode node = d.node(since)
                .with("epsilon", d.oneOf(1e-5, 0.1))
                .input(d.tensor(type, resized(d.list(d.between(3, 4), 4, 6), 1, 4)));
        IntStream.range(0, vectors).forEach(at -> node.input(d.positive(type, List.of(4))));
        return node;
    }

    private static OnnxNode overLastAxes(Dice d, int since) {
        ElementType type = d.real();
        List<Integer> sizes = d.list(3, 3, 6);
        int axis = d.axis(3);
        return d.node(since)
                .input(d.tensor(type, sizes))
                .input(d.tensor(type, sizes.subList(Math.floorMod(axis, 3), 3)))
                .with("axis", axis)
                .with("epsilon", d.oneOf(1e-5, 0.1))
                .with("stash_type", F32);
    }

    private void norms() {
        add("LayerNormalization", d -> overLastAxes(d, 17).outputs(d.oneOf(1, 3)));
        add("RMSNormalization", d -> overLastAxes(d, 23));
        add("InstanceNormalization", d -> perChannel(d, 11, 2));
        add("GroupNormalization", d -> perChannel(d, 21, 2).with("num_groups", d.oneOf(1, 2, 4)));
        add(
                "BatchNormalization",
                d -> d.coin()
                        ? perChannel(d, 11, 4)
                        : perChannel(d, 14, 4)
                                .with("training_mode", 1)
                                .with("momentum", 0.7)
                                .outputs(3));
        add(
                "MeanVarianceNormalization",
                d -> d.node(13)
                        .input(d.positive(F32, d.list(4, 3, 4)))
                        .with("axes", d.oneOf(List.of(0, 2, 3), List.of(2, 3), List.of(1, 2, 3))));
        add("LpNormalization", d -> alongAxis(d, 11, d.real()).with("p", d.between(1, 2)));
        add(
                "LRN",
                d -> d.node(11)
                        .input(d.tensor(F32, d.list(4, 1, 6)))
                        .with("size", d.oneOf(1, 3, 5))
                        .with("alpha", d.oneOf(1e-4, 0.5))
                        .with("beta", d.oneOf(0.75, 0.4))
                        .with("bias", d.oneOf(1.0, 2.0)));
        add("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", d -> {
            List<Integer> rest = d.list(d.between(0, 2), 1, 3);
            OnnxNode node = d.node(13)
                    .input(d.tensor(F32, joined(List.of(6, 4), rest)))
                    .input(d.wholes(I64, joined(List.of(6), rest), 0, 3))
                    .with("reduction", d.word("none sum mean"));
            if (d.coin()) {
                node.with("ignore_index", d.oneOf(1, -100));
            }
            return d.coin() ? node : node.input(d.positive(F32, List.of(4)));
        });
    }

    private void products() {
        add("MatMul", d -> {
            ElementType type = d.number();
            List<Integer> batch = d.list(2, 1, 3);
            int depth = d.between(1, 9);
            return d.node(11)
                    .input(d.extreme(type, d.oneOf(List.of(depth), joined(batch, List.of(3, depth)))))
                    .input(d.tensor(type, d.oneOf(List.of(depth), joined(d.within(batch), List.of(depth, 4)))));
        });
        add("Gemm", d -> {
            ElementType type = d.real();
            int turnsA = d.bit();
            int turnsB = d.bit();
            return d.node(11)
                    .input(d.tensor(type, turnsA == 0 ? List.of(3, 7) : List.of(7, 3)))
                    .input(d.tensor(type, turnsB == 0 ? List.of(7, 4) : List.of(4, 7)))
                    .input(d.extreme(type, d.within(List.of(3, 4))))
                    .with("transA", turnsA)
                    .with("transB", turnsB)
                    .with("alpha", d.oneOf(1.0, -0.3))
                    .with("beta", d.oneOf(0.0, 1.0, 0.7));
        });
        add("Einsum", d -> {
            ElementType type = d.number();
            return d.node(12)
                    .input(d.tensor(type, List.of(3, 3, 3)))
                    .input(d.tensor(type, List.of(3, 3)))
                    .with(
                            "equation",
                            d.word("bij,jk->bik ...j,jk->...k iij,kj->ik cba,ad ijk,lm->mi ...i,...i->... ijk,jj->k"));
        });
        add("Attention", RandomNodes::attention);
        add("RotaryEmbedding", d -> {
            ElementType type = d.oneOf(F32, F16);
            int turned = d.oneOf(0, 4, 8);
            boolean hasPositions = d.coin();
            List<Integer> table =
                    joined(hasPositions ? List.of(9) : List.of(2, 5), List.of(turned == 0 ? 4 : turned / 2));
            OnnxNode node = d.node(23)
                    .input(d.tensor(type, d.oneOf(List.of(2, 3, 5, 8), List.of(2, 5, 24))))
                    .input(d.tensor(type, table))
                    .input(d.tensor(type, table))
                    .with("num_heads", 3)
                    .with("interleaved", d.bit())
                    .with("rotary_embedding_dim", turned);
            return hasPositions ? node.input(d.wholes(I64, List.of(2, 5), 0, 8)) : node;
        });
    }

    /** In float16 ONNX Runtime 1.23 gives NaN or wrong values in some runs and not in others, so that is not drawn. */
    private static OnnxNode attention(Dice d) {
        ElementType type = F32;
        int shared = d.between(1, 2);
        int heads = shared * d.between(1, 2);
        int queries = d.between(1, 4);
        int keys = d.between(1, 5);
        int past = d.oneOf(0, 3);
        OnnxNode node = d.node(23).with("is_causal", d.bit()).with("softcap", d.oneOf(0.0, 0.0, 2.0));
        if (d.coin()) {
            Stream.of(List.of(2, heads, queries, 4), List.of(2, shared, keys, 4), List.of(2, shared, keys, 6))
                    .forEach(sizes -> node.input(d.tensor(type, sizes)));
        } else {
            Stream.of(List.of(2, queries, heads * 4), List.of(2, keys, shared * 4), List.of(2, keys, shared * 6))
                    .forEach(sizes -> node.input(d.tensor(type, sizes)));
            node.with("q_num_heads", heads).with("kv_num_heads", shared);
        }
        if (d.coin()) {
            node.with("scale", 0.3).with("softmax_precision", F32);
        }
        List<Integer> mask = joined(d.within(List.of(2, heads)), List.of(queries, past + keys));
        if (d.coin()) {
            node.skip();
        } else if (d.coin()) {
            node.input(d.tensor(type, mask));
        } else {
            // Each query sees the first key.
            PrimitiveIterator.OfInt places = IntStream.iterate(0, at -> at + 1).iterator();
            node.input(Dice.filled(BOOL, mask, () -> places.nextInt() % (past + keys) == 0 ? 1 : d.bit()));
        }
        return past == 0
                ? node
                : node.input(d.tensor(type, List.of(2, shared, past, 4)))
                        .input(d.tensor(type, List.of(2, shared, past, 6)))
                        .outputs(3);
    }

    /** With one scale for the tensor, for each place along an axis, or for each block. */
    private static OnnxNode scaled(Dice d, ElementType from, ElementType codes) {
        List<Integer> sizes = d.list(3, 2, 5);
        int axis = d.axis(3);
        OnnxNode node = d.node(13).input(d.tensor(from, sizes)).with("axis", axis);
        List<Integer> scales = d.oneOf(SCALAR, List.of(size(sizes, axis)));
        if (node.opset >= 21 && d.coin()) {
            node.with("block_size", 2);
            scales = resized(sizes, axis, (size(sizes, axis) + 1) / 2);
        }
        return node.input(Dice.filled(F32, scales, () -> d.oneOf(0.013, 0.3, 1.0)))
                .input(d.tensor(codes, scales));
    }

    private void quantising() {
        add(
                "QuantizeLinear",
                d -> d.between(0, 3) > 0
                        ? scaled(d, F32, d.oneOf(U8, I8, I16))
                        : d.node(19)
                                .input(d.tensor(F32, d.sizes()))
                                .input(OnnxNode.tensor(F32, SCALAR, d.oneOf(0.3, 0.004, 4e-5)))
                                .input(OnnxNode.tensor(d.oneOf(F8_E4M3, F8_E5M2), SCALAR, 0))
                                .with("saturate", d.bit())
                                .widened());
        add("DequantizeLinear", d -> {
            ElementType codes = d.oneOf(U8, I8, I16);
            return scaled(d, codes, codes);
        });
        add(
                "DynamicQuantizeLinear",
                d -> d.node(11).input(d.tensor(F32, d.sizes())).outputs(3));
        add("MatMulInteger", d -> {
            ElementType type = d.oneOf(U8, I8);
            return d.node(11)
                    .input(d.extreme(U8, List.of(2, 3, 7)))
                    .input(d.tensor(type, List.of(7, 4)))
                    .input(d.tensor(U8, SCALAR))
                    .input(d.tensor(type, Collections.nCopies(d.bit(), 4)));
        });
    }
}
