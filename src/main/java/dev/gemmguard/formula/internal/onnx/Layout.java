package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Constants, sizes, and operators that rearrange a tensor in a way that sizes alone decide. */
final class Layout {
    static final Map<String, Operator> ALL = new Operator.Table()
            .unary("Identity", x -> x)
            .one(
                    TracedFunction.DOUBT,
                    call -> call.as(
                            ElementType.BOOL, new Node(new Op.Doubt(), List.of(call.x()), call.x().sizes, true)))
            .binary(TracedFunction.JUDGED, Node::judgedWhere)
            .unary(TracedFunction.AGAIN, x -> x.then(new Op.Again()))
            .one(
                    TracedFunction.STRIDED,
                    call -> Moves.strided(
                            call.x(),
                            call.integers("sizes", 0, 0),
                            call.integers("strides", 0, 0),
                            call.integer("offset", 0)))
            .one("Constant", Layout::constant)
            .one("ConstantOfShape", call -> {
                Optional<Program.Value> fill = call.attribute("value", Program.Value.class);
                return call.as(
                        fill.map(Program.Value::type).orElse(ElementType.F32),
                        Moves.expand(
                                Moves.reshape(fill.map(Program.Value::node).orElse(Node.of(0)), List.of()),
                                call.sizes(call.x())));
            })
            .one("Shape", call -> {
                int rank = call.x().rank();
                return call.as(
                        ElementType.I64,
                        Node.wholes(IntStream.range(
                                        clamp(call.integer("start", 0), rank, 0, rank),
                                        clamp(call.integer("end", rank), rank, 0, rank))
                                .map(call.x()::size)));
            })
            .one("Size", call -> call.as(ElementType.I64, Node.of(call.x().count())))
            .one("Range", Layout::range)
            .one("Reshape", call -> {
                List<Integer> sizes = call.sizes(call.input(1));
                return Moves.reshape(
                        call.x(),
                        Moves.upTo(sizes.size()).stream()
                                .map(axis -> sizes.get(axis) == 0 && !call.flag("allowzero")
                                        ? call.x().size(axis)
                                        : sizes.get(axis))
                                .toList());
            })
            .one(
                    "Flatten",
                    call -> Moves.reshape(
                            call.x(),
                            -1,
                            Moves.product(Reductions.from(call.integer("axis", 1), call.x()).stream()
                                    .map(call.x()::size)
                                    .toList())))
            .one(
                    "Squeeze",
                    call -> call.integers("axes", 1)
                            .map(axes -> Moves.squeeze(call.x(), axes))
                            .orElseGet(() -> Moves.reshape(call.x(), Sizes.squeezed(call.x().sizes))))
            .one("Unsqueeze", call -> {
                List<Integer> axes = call.integers("axes", 1).orElse(List.of());
                List<Integer> sizes = new ArrayList<>(call.x().sizes);
                axes.stream()
                        .map(axis -> Math.floorMod(axis, call.x().rank() + axes.size()))
                        .sorted()
                        .forEachOrdered(axis -> sizes.add(axis, 1));
                return Moves.reshape(call.x(), sizes);
            })
            .one(
                    "Transpose",
                    call -> Moves.permute(
                            call.x(),
                            call.integers("perm")
                                    .orElse(Moves.upTo(call.x().rank()).stream()
                                            .map(axis -> -1 - axis)
                                            .toList())))
            .one("Concat", call -> Moves.join(call.integer("axis", 0), call.inputs()))
            .several("Split", Layout::split)
            .one("Slice", Layout::slice)
            .one("Expand", call -> Moves.expand(call.x(), call.sizes(call.input(1))))
            .one("Tile", Layout::tile)
            .one("Pad", Layout::pad)
            .one("CenterCropPad", call -> {
                List<Integer> sizes = call.sizes(call.input(1));
                List<Integer> axes = call.integers("axes").orElse(Moves.upTo(sizes.size()));
                Node x = call.x();
                for (int at = 0; at < axes.size(); at++) {
                    int more = sizes.get(at) - x.size(axes.get(at));
                    x = Moves.pad(x, axes.get(at), more / 2, more - more / 2, Node.of(0));
                }
                return x;
            })
            .one("Trilu", call -> {
                Node above = Node.range(call.x().length())
                        .minus(Moves.places(call.x().size(-2), 0, 2));
                Node diagonal = call.optional(1).orElse(Node.of(0));
                return (call.integer("upper", 1) != 0 ? diagonal.atMost(above) : above.atMost(diagonal))
                        .choose(call.x(), Node.of(0));
            })
            .one(
                    "EyeLike",
                    call -> call.as(
                            call.type("dtype").orElse(call.type(0)),
                            Node.range(call.x().length())
                                    .equalTo(
                                            Moves.places(call.x().size(0), 0, 2).plus(call.integer("k", 0)))))
            .one("DepthToSpace", Layout::depthToSpace)
            .one("SpaceToDepth", call -> {
                Node x = call.x();
                int block = call.integer("blocksize", 1);
                Node blocks =
                        Moves.reshape(x, x.size(0), x.size(1), x.size(2) / block, block, x.size(3) / block, block);
                return Moves.reshape(
                        Moves.permute(blocks, List.of(0, 3, 5, 1, 2, 4)),
                        x.size(0),
                        -1,
                        x.size(2) / block,
                        x.size(3) / block);
            })
            .several("Dropout", call -> {
                call.require(
                        !call.has(2)
                                || call.values(call.input(2))[0] == 0
                                || (call.has(1) && call.values(call.input(1))[0] == 0),
                        "random dropout");
                return List.of(call.x(), call.as(ElementType.BOOL, Moves.expand(Node.of(1), call.x().sizes)));
            })
            .several("If", call -> {
                Program branch = call.attribute(
                                call.values(call.x())[0] != 0 ? "then_branch" : "else_branch", Program.class)
                        .orElseThrow(IllegalArgumentException::new);
                return call.binding.outputsOf(branch, call);
            })
            .build();

    private Layout() {}

    private static Node constant(OperatorCall call) {
        Optional<Program.Value> tensor = call.attribute("value", Program.Value.class);
        if (tensor.isPresent()) {
            return call.as(
                    tensor.get().type(),
                    tensor.get().node().on(List.of(), tensor.get().node().sizes));
        }
        String form = call.instruction.attributes().keySet().stream()
                .filter(name -> name.matches("value_(float|double|int)s?"))
                .findFirst()
                .orElse("");
        call.require(!form.isEmpty(), "a sparse constant, or one of text,");
        double[] values = call.numbers(form).orElseThrow().stream()
                .mapToDouble(value -> value)
                .toArray();
        return call.as(
                form.contains("int") ? ElementType.I64 : form.contains("double") ? ElementType.F64 : ElementType.F32,
                Node.constant(
                        form.endsWith("s") ? List.of(values.length) : List.of(),
                        Dense.wrap(1, values.length, values),
                        form.contains("int")));
    }

    private static Node range(OperatorCall call) {
        double[] given = call.inputs().stream()
                .mapToDouble(input -> call.values(input)[0])
                .toArray();
        if (given[2] == 0) {
            throw new GemmGuardException("its step is 0, so it never ends");
        }
        double length = Math.max(0, Math.ceil((given[1] - given[0]) / given[2]));
        Sizes.requireWithinLimit(length);
        return Node.range((int) length).times(call.input(2)).plus(call.x());
    }

    /** The copies are one view, so that many cost no more steps than few. */
    private static Node tile(OperatorCall call) {
        double[] repeats = call.values(call.input(1));
        Sizes.requireWithinLimit(IntStream.range(0, repeats.length)
                .mapToDouble(axis -> repeats[axis] * call.x().size(axis))
                .toArray());
        Node x = call.x();
        for (int axis = 0; axis < repeats.length; axis++) {
            int copies = (int) repeats[axis];
            if (copies != 1) {
                Node apart = Moves.unsqueeze(x, axis);
                x = Moves.reshape(
                        Moves.expand(apart, Moves.with(apart.sizes, axis, copies)),
                        Moves.with(x.sizes, axis, copies * x.size(axis)));
            }
        }
        return x;
    }

    /** A place that counts from the end if it is negative. */
    private static int clamp(int place, int size, int least, int most) {
        return Math.max(least, Math.min(most, place < 0 ? place + size : place));
    }

    private static List<Node> split(OperatorCall call) {
        int axis = call.integer("axis", 0);
        int count = call.instruction.outputs().size();
        int size = call.x().size(axis);
        List<Node> parts = new ArrayList<>();
        int start = 0;
        for (int length : call.integers("split", 1).orElse(Collections.nCopies(count, Parallel.ceilDiv(size, count)))) {
            parts.add(Moves.slice(call.x(), axis, Math.min(size, start), Math.min(size, start + length)));
            start += length;
        }
        return parts;
    }

    private static Node slice(OperatorCall call) {
        List<Integer> starts = call.integers(call.input(1));
        List<Integer> ends = call.integers(call.input(2));
        List<Integer> axes = call.integers("axes", 3).orElse(Moves.upTo(starts.size()));
        List<Integer> steps = call.integers("steps", 4).orElse(Collections.nCopies(starts.size(), 1));
        Node x = call.x();
        for (int at = 0; at < axes.size(); at++) {
            int size = x.size(axes.get(at));
            int step = steps.get(at);
            int start = clamp(starts.get(at), size, 0, step > 0 ? size : size - 1);
            int end = clamp(ends.get(at), size, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
            x = Moves.slice(x, axes.get(at), start, Math.max(0, -Math.floorDiv(start - end, step)), step);
        }
        return x;
    }

    private static Node pad(OperatorCall call) {
        List<Integer> pads = call.integers(call.input(1));
        List<Integer> axes = call.integers("axes", 3).orElse(Moves.upTo(call.x().rank()));
        double[] given = call.values(call.input(1));
        double[] padded = call.x().sizes.stream().mapToDouble(size -> size).toArray();
        for (int at = 0; at < axes.size(); at++) {
            padded[call.x().axis(axes.get(at))] += given[at] + given[at + axes.size()];
        }
        Sizes.requireWithinLimit(padded);
        String mode = call.text("mode", "constant");
        Node x = call.x();
        for (int at = 0; at < axes.size(); at++) {
            int size = x.size(axes.get(at));
            int before = pads.get(at);
            int after = pads.get(at + axes.size());
            // A negative pad cuts elements off, and those do not wrap around.
            int cut = Math.max(0, -before);
            x = mode.equals("constant") || (before <= 0 && after <= 0)
                    ? Moves.pad(
                            x,
                            axes.get(at),
                            before,
                            after,
                            call.optional(2).filter(fill -> fill.count() > 0).orElse(Node.of(0)))
                    : Moves.take(
                            x,
                            axes.get(at),
                            Node.wholes(IntStream.range(-before, size + after).map(place -> switch (mode) {
                                case "edge" -> Math.max(0, Math.min(size - 1, place));
                                case "wrap" -> cut + Math.floorMod(place - cut, size - cut + Math.min(0, after));
                                default ->
                                    size - 1 - Math.abs(Math.floorMod(place, Math.max(1, 2 * size - 2)) - (size - 1));
                            })));
        }
        return x;
    }

    private static Node depthToSpace(OperatorCall call) {
        Node x = call.x();
        int block = call.integer("blocksize", 1);
        Node blocks = call.text("mode", "DCR").equals("DCR")
                ? Moves.permute(
                        Moves.reshape(x, x.size(0), block, block, -1, x.size(2), x.size(3)), List.of(0, 3, 4, 1, 5, 2))
                : Moves.permute(
                        Moves.reshape(x, x.size(0), -1, block, block, x.size(2), x.size(3)), List.of(0, 1, 4, 2, 5, 3));
        return Moves.reshape(blocks, x.size(0), -1, x.size(2) * block, x.size(3) * block);
    }
}
