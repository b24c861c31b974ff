package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Convolutions and pooling, in any number of dimensions. */
final class Windows {
    static final Map<String, Operator> ALL = new Operator.Table()
            .one("Conv", call -> biased(call, convolution(call, call.x(), call.input(1))))
            .one("ConvTranspose", Windows::transposed)
            .several("CausalConvWithState", Windows::causal)
            .several("MaxPool", Windows::maxPool)
            .one("AveragePool", Windows::averagePool)
            .one(
                    "LpPool",
                    call -> Moves.squeeze(
                            Norms.length(slide(call.x(), axes(call, kernel(call)), 0), call.number("p", 2)), -1))
            .build();

    private static final String NEGATIVE_PADDING = "SAME padding below zero, which engines disagree on,";

    /** How windows lie along one axis. With a count that is rounded up, the last may hang over the padding. */
    private record Axis(int kernel, int stride, int dilation, int before, int after, int count) {
        int span() {
            return (kernel - 1) * dilation + 1;
        }
    }

    private Windows() {}

    private static List<Integer> kernel(OperatorCall call) {
        return call.integers("kernel_shape").orElseThrow(IllegalArgumentException::new);
    }

    private static List<Axis> axes(OperatorCall call, List<Integer> kernel) {
        int rank = kernel.size();
        String padding = call.text("auto_pad", "NOTSET");
        List<Integer> pads =
                padding.equals("NOTSET") ? call.integers("pads", 2 * rank, 0) : Collections.nCopies(2 * rank, 0);
        return IntStream.range(0, rank)
                .mapToObj(at -> {
                    int size = call.x().size(2 + at);
                    int stride = call.integers("strides", rank, 1).get(at);
                    int dilation = call.integers("dilations", rank, 1).get(at);
                    int span = (kernel.get(at) - 1) * dilation + 1;
                    int needed = (Parallel.ceilDiv(size, stride) - 1) * stride + span - size;
                    // Some engines move a pool's windows inwards by half of what is left over.
                    call.require(
                            !padding.startsWith("SAME")
                                    || needed >= -1
                                    || !call.instruction.operator().endsWith("Pool"),
                            NEGATIVE_PADDING);
                    int total = padding.startsWith("SAME") ? Math.max(0, needed) : pads.get(at) + pads.get(rank + at);
                    int before = padding.startsWith("SAME")
                            ? (total + (padding.equals("SAME_LOWER") ? 1 : 0)) / 2
                            : pads.get(at);
                    int count =
                            Math.floorDiv(size + total - span + (call.flag("ceil_mode") ? stride - 1 : 0), stride) + 1;
                    boolean startsInPadding = call.flag("ceil_mode") && (count - 1) * stride >= size + before;
                    return new Axis(
                            kernel.get(at),
                            stride,
                            dilation,
                            before,
                            total - before,
                            count - (startsInPadding ? 1 : 0));
                })
                .toList();
    }

    /** Each window's elements, along new last axes. */
    private static Node windows(Node x, List<Axis> axes, double fill) {
        Node padded = x;
        for (int at = 0; at < axes.size(); at++) {
            Axis axis = axes.get(at);
            padded = Moves.pad(
                    padded,
                    2 + at,
                    axis.before,
                    (axis.count - 1) * axis.stride + axis.span() - axis.before - x.size(2 + at),
                    Node.of(fill));
        }
        for (int at = 0; at < axes.size(); at++) {
            Axis axis = axes.get(at);
            padded = Moves.windows(padded, 2 + at, axis.count, axis.stride, axis.kernel, axis.dilation);
        }
        return padded;
    }

    /** The same along one last axis. */
    private static Node slide(Node x, List<Axis> axes, double fill) {
        Node windows = windows(x, axes, fill);
        return Moves.reshape(windows, Sizes.followedBy(windows.sizes.subList(0, x.rank()), -1));
    }

    static Node convolution(OperatorCall call, Node x, Node weight) {
        return convolution(x, weight, axes(call, weight.sizes.subList(2, weight.rank())), call.integer("group", 1));
    }

    /** One product for each group, with a row for each pixel. */
    private static Node convolution(Node x, Node weight, List<Axis> axes, int groups) {
        List<Integer> pixels = axes.stream().map(Axis::count).toList();
        Node windows = windows(x, axes, 0);
        Node grouped = Moves.reshape(windows, x.size(0), groups, x.size(1) / groups, Moves.product(pixels), -1);
        Node rows = Moves.reshape(Moves.swap(grouped, 2, 3), x.size(0), groups, Moves.product(pixels), -1);
        Node product = rows.matmul(Moves.transpose(Moves.reshape(weight, groups, weight.size(0) / groups, -1)));
        return Moves.reshape(
                Moves.transpose(product),
                Stream.concat(Stream.of(x.size(0), weight.size(0)), pixels.stream())
                        .toList());
    }

    /** Runs something that takes its channels second on a tensor that may have them last. */
    static Node withChannels(boolean areLast, Node x, UnaryOperator<Node> operator) {
        return areLast ? withAxesTurned(operator.apply(withAxesTurned(x, 1)), -1) : operator.apply(x);
    }

    private static Node withAxesTurned(Node x, int distance) {
        List<Integer> order = new ArrayList<>(Moves.upTo(x.rank()));
        Collections.rotate(order.subList(1, x.rank()), distance);
        return Moves.permute(x, order);
    }

    private static Node biased(OperatorCall call, Node y) {
        return call.optional(2).map(bias -> y.plus(Norms.perChannel(bias, y))).orElse(y);
    }

    private static List<Node> causal(OperatorCall call) {
        Node x = call.x();
        int kernel = call.input(1).length();
        Node all = call.optional(3)
                .map(past -> Moves.join(2, List.of(past, x)))
                .orElseGet(() -> Moves.pad(x, 2, kernel - 1, 0, Node.of(0)));
        Node y = biased(
                call, convolution(all, call.input(1), List.of(new Axis(kernel, 1, 1, 0, 0, x.length())), x.size(1)));
        return List.of(
                call.text("activation", "none").equals("none") ? y : Functions.silu(y),
                Moves.slice(all, 2, x.length(), all.length()));
    }

    /** A plain convolution over the input with zeros between, and with the kernel turned round. */
    private static Node transposed(OperatorCall call) {
        Node x = call.x();
        Node weight = call.input(1);
        int rank = x.rank() - 2;
        int groups = call.integer("group", 1);
        String padding = call.text("auto_pad", "NOTSET");
        List<Integer> pads = call.integers("pads", 2 * rank, 0);
        List<Axis> axes = new ArrayList<>();
        for (int at = 0; at < rank; at++) {
            int axis = 2 + at;
            int size = x.size(axis);
            int stride = call.integers("strides", rank, 1).get(at);
            int dilation = call.integers("dilations", rank, 1).get(at);
            int reach = (weight.size(axis) - 1) * dilation;
            int full = (size - 1) * stride
                    + reach
                    + 1
                    + call.integers("output_padding", rank, 0).get(at);
            Optional<Integer> asked = call.integers("output_shape")
                    .map(sizes -> Sizes.fromEnd(sizes, rank + 2 - axis))
                    .or(() -> padding.startsWith("SAME") ? Optional.of(size * stride) : Optional.empty());
            call.require(
                    !padding.startsWith("SAME") || call.integers("output_shape").isPresent() || full >= size * stride,
                    NEGATIVE_PADDING);
            int cut = asked.map(count -> Math.max(0, full - count + (padding.equals("SAME_UPPER") ? 0 : 1)) / 2)
                    .orElse(pads.get(at));
            axes.add(new Axis(
                    weight.size(axis), 1, dilation, reach - cut, 0, asked.orElse(full - cut - pads.get(rank + at))));
            x = Moves.reshape(
                    Moves.pad(Moves.unsqueeze(x, axis + 1), axis + 1, 0, stride - 1, Node.of(0)),
                    Moves.with(x.sizes, axis, size * stride));
            weight = Moves.reverse(weight, axis);
        }
        Node swapped = Moves.swap(Moves.reshape(weight, groups, weight.size(0) / groups, weight.size(1), -1), 1, 2);
        return biased(
                call,
                convolution(
                        x,
                        Moves.reshape(swapped, Moves.with(Moves.with(weight.sizes, 0, -1), 1, weight.size(0) / groups)),
                        axes,
                        groups));
    }

    private static List<Node> maxPool(OperatorCall call) {
        List<Axis> axes = axes(call, kernel(call));
        Node x = call.x();
        Node windows = slide(x, axes, Double.NEGATIVE_INFINITY);
        Node largest = Moves.squeeze(windows.max(), -1);
        if (call.instruction.outputs().size() == 1 || call.flag("storage_order")) {
            return List.of(largest);
        }
        Node places = slide(Moves.reshape(Node.range(x.count()), x.sizes), axes, -1);
        return List.of(
                largest,
                call.as(
                        ElementType.I64,
                        Moves.squeeze(Functions.at(places, Moves.slice(windows.ranks(false), -1, 0, 1)), -1)));
    }

    private static Node averagePool(OperatorCall call) {
        List<Axis> axes = axes(call, kernel(call));
        boolean countsPads = call.flag("count_include_pad");
        Node counts = Node.of(1);
        for (int at = 0; at < axes.size(); at++) {
            Axis axis = axes.get(at);
            int end = call.x().size(2 + at) + (countsPads ? axis.after : 0);
            Node along = Node.wholes(IntStream.range(0, axis.count).map(window -> (int) IntStream.range(0, axis.kernel)
                    .map(tap -> window * axis.stride + tap * axis.dilation - axis.before)
                    .filter(place -> (countsPads || place >= 0) && place < end)
                    .count()));
            counts = Moves.unsqueeze(counts, -1).times(along);
        }
        return Moves.squeeze(slide(call.x(), axes, 0).sum(), -1).div(counts);
    }
}
