package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Resizing, one axis after another. Coordinates are part of the formula, because kernels round them. */
final class Resize {
    static final Map<String, Operator> ALL =
            new Operator.Table().one("Resize", Resize::all).build();

    /** Four last places of a float32 coordinate near 32. */
    private static final double NEAR_A_TIE = 0x1p-16;

    private static final Node FAR_FROM_A_TIE = Node.of(0.25);

    private Resize() {}

    private static Node all(OperatorCall call) {
        List<Integer> axes = call.integers("axes").orElse(Moves.upTo(call.x().rank()));
        Optional<double[]> sizes = call.optional(3).map(call::values).filter(given -> given.length > 0);
        double[] scales = sizes.map(given -> IntStream.range(0, given.length)
                        .mapToDouble(at -> given[at] / call.x().size(axes.get(at)))
                        .toArray())
                .orElseGet(() -> call.values(call.input(2)));
        String policy = sizes.isPresent() ? call.text("keep_aspect_ratio_policy", "stretch") : "stretch";
        DoubleSummaryStatistics common = DoubleStream.of(scales).summaryStatistics();
        Node x = call.x();
        for (int at = 0; at < axes.size(); at++) {
            int size = x.size(axes.get(at));
            double scale = policy.equals("stretch")
                    ? scales[at]
                    : policy.equals("not_larger") ? common.getMin() : common.getMax();
            Sizes.requireWithinLimit(Math.floor(scale * size));
            int count = sizes.isPresent() ? (int) Math.round(scale * size) : (int) (float) (scale * size);
            x = scale == 1
                    ? x
                    : along(
                            call,
                            x,
                            x.axis(axes.get(at)),
                            coordinates(call, size, count, scale),
                            call.flag("antialias") ? Math.min(1, scale) : 1);
        }
        return x;
    }

    private static Node coordinates(OperatorCall call, int size, int count, double scale) {
        Node places = Node.range(count);
        Node centred = places.plus(0.5).div(scale).plus(-0.5);
        String mode = call.text("coordinate_transformation_mode", "half_pixel");
        return switch (mode) {
            case "half_pixel" -> centred;
            case "half_pixel_symmetric" ->
                centred.plus(Node.of(1)
                        .minus(Node.of(count).div(Node.of(scale).times(size)))
                        .times(size / 2.0));
            case "pytorch_half_pixel" -> count > 1 ? centred : places;
            case "align_corners" -> count > 1 ? places.times(size - 1).div(count - 1) : places;
            case "asymmetric" -> places.div(scale);
            case "tf_half_pixel_for_nn" -> places.plus(0.5).div(scale);
            default -> throw new GemmGuardException("the coordinate mode " + Text.quote(mode) + " is not covered");
        };
    }

    /** Antialiasing shrinks the distances, so that more neighbours count. */
    private static Node along(OperatorCall call, Node x, int axis, Node coordinates, double shrink) {
        Node last = Node.of(x.size(axis) - 1);
        UnaryOperator<Node> inside = places -> places.max(Node.of(0)).min(last);
        String mode = call.text("mode", "nearest");
        if (mode.equals("nearest")) {
            return Moves.take(x, axis, inside.apply(nearest(call, coordinates)));
        }
        int reach = (int) Math.ceil((mode.equals("cubic") ? 2 : 1) / shrink);
        Node places = Moves.unsqueeze(
                        Node.wholes(
                                DoubleStream.of(call.values(coordinates)).mapToInt(place -> (int) Math.floor(place))),
                        -1)
                .plus(Node.range(2 * reach))
                .plus(1 - reach);
        Node distances =
                Moves.unsqueeze(coordinates, -1).minus(places).real().abs().times(shrink);
        Node weights = mode.equals("cubic")
                ? cubic(distances, call.number("cubic_coeff_a", -0.75))
                : Node.of(1).minus(distances).max(Node.of(0));
        weights = call.flag("exclude_outside")
                ? inside.apply(places).equalTo(places).choose(weights, Node.of(0))
                : weights;
        weights = call.flag("exclude_outside") || shrink < 1 ? weights.div(weights.sum()) : weights;
        return Moves.swap(
                Moves.squeeze(
                        Moves.take(Moves.swap(x, axis, -1), -1, inside.apply(places))
                                .times(weights)
                                .sum(),
                        -1),
                axis,
                -1);
    }

    /** Only where float32 and float64 pick different neighbours is the choice left to the kernel. Exact ties have a rule. */
    private static Node nearest(OperatorCall call, Node coordinates) {
        UnaryOperator<Node> rounding = place -> switch (call.text("nearest_mode", "round_prefer_floor")) {
            case "floor" -> place.apply(Fn.FLOOR);
            case "ceil" -> place.negate().apply(Fn.FLOOR).negate();
            case "round_prefer_ceil" -> place.plus(0.5).apply(Fn.FLOOR);
            default -> Node.of(0.5).minus(place).apply(Fn.FLOOR).negate();
        };
        // Engines round the symmetric offset in too many ways to list.
        call.require(
                !call.text("coordinate_transformation_mode", "").equals("half_pixel_symmetric")
                        || call.integers(rounding.apply(coordinates.plus(-NEAR_A_TIE)))
                                .equals(call.integers(rounding.apply(coordinates.plus(NEAR_A_TIE)))),
                "a tie between neighbours under half_pixel_symmetric, which engines disagree on,");
        List<List<Integer>> picks = Stream.of(
                        coordinates,
                        inFloats(coordinates, coordinates::equals),
                        inFloats(coordinates, step -> step.equals(coordinates) || step.args.isEmpty()),
                        inFloats(coordinates, step -> true))
                .map(rounding)
                .map(call::integers)
                .toList();
        Node exact = Node.wholes(picks.get(0).stream().mapToInt(place -> place));
        if (picks.stream().allMatch(picks.get(0)::equals)) {
            return exact;
        }
        Node isOpen = Node.wholes(IntStream.range(0, exact.count())
                .map(at -> picks.stream()
                                .allMatch(
                                        each -> each.get(at).equals(picks.get(0).get(at)))
                        ? 0
                        : 1));
        return isOpen.choose(rounding.apply(isOpen.choose(coordinates, FAR_FROM_A_TIE)), exact);
    }

    private static Node inFloats(Node coordinates, Predicate<Node> isRounded) {
        return Graph.rewrite(
                        List.of(coordinates),
                        (original, node) -> isRounded.test(original) ? node.rounded(FloatFormat.FP32) : node)
                .get(0);
    }

    /** Keys' kernel. Each piece is zero where the other begins. */
    private static Node cubic(Node distance, double a) {
        Node inner = distance.min(Node.of(1));
        Node outer = distance.max(Node.of(1)).min(Node.of(2));
        return inner.times(a + 2)
                .plus(-a - 3)
                .times(inner.square())
                .plus(1)
                .plus(outer.times(a)
                        .plus(-5 * a)
                        .times(outer)
                        .plus(8 * a)
                        .times(outer)
                        .plus(-4 * a));
    }
}
