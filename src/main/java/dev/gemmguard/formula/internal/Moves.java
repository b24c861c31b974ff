package dev.gemmguard.formula.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Steps that only move values about. */
public final class Moves {
    private Moves() {}

    public static List<Integer> upTo(int count) {
        return IntStream.range(0, count).boxed().toList();
    }

    public static List<Integer> with(List<Integer> list, int index, int value) {
        List<Integer> changed = new ArrayList<>(list);
        changed.set(index, value);
        return changed;
    }

    public static int product(List<Integer> sizes) {
        return sizes.stream().reduce(1, Math::multiplyExact);
    }

    /** A view of a view is one view, so that a part of it costs no more than that part. */
    static Node view(Node x, Op.View view, List<Integer> sizes) {
        if (!(x.op instanceof Op.View inner)) {
            return new Node(view, List.of(x), sizes, x.isWhole);
        }
        List<Integer> starts = new ArrayList<>(inner.starts());
        for (int axis = 0; axis < x.rank(); axis++) {
            int along = inner.axes().get(axis);
            if (along >= 0) {
                starts.set(
                        along,
                        starts.get(along)
                                + view.starts().get(axis) * inner.steps().get(axis));
            }
        }
        return new Node(
                new Op.View(
                        view.axes().stream()
                                .map(axis -> axis < 0 ? -1 : inner.axes().get(axis))
                                .toList(),
                        upTo(sizes.size()).stream()
                                .map(axis -> view.axes().get(axis) < 0
                                        ? 1
                                        : view.steps().get(axis)
                                                * inner.steps().get(view.axes().get(axis)))
                                .toList(),
                        starts),
                x.args,
                sizes,
                x.isWhole);
    }

    private static Node view(Node x, List<Integer> axes, List<Integer> sizes) {
        return view(x, new Op.View(axes, Collections.nCopies(axes.size(), 1), Collections.nCopies(x.rank(), 0)), sizes);
    }

    /** One size may be -1, for what the others leave. */
    public static Node reshape(Node x, List<Integer> sizes) {
        int open = sizes.indexOf(-1);
        List<Integer> known = open < 0 ? sizes : with(sizes, open, x.count() / Math.max(1, -product(sizes)));
        Node reshaped = new Node(new Op.Reshape(), List.of(x), known, x.isWhole);
        if (reshaped.count() != x.count()) {
            throw new GemmGuardException(
                    "a tensor of " + Sizes.spell(x.sizes) + " cannot become one of " + Sizes.spell(sizes));
        }
        return known.equals(x.sizes) ? x : reshaped;
    }

    public static Node reshape(Node x, Integer... sizes) {
        return reshape(x, List.of(sizes));
    }

    public static Node unsqueeze(Node x, int axis) {
        List<Integer> sizes = new ArrayList<>(x.sizes);
        sizes.add(axis < 0 ? axis + x.rank() + 1 : axis, 1);
        return reshape(x, sizes);
    }

    public static Node squeeze(Node x, int axis) {
        return squeeze(x, List.of(axis));
    }

    public static Node squeeze(Node x, List<Integer> axes) {
        List<Integer> gone = axes.stream().map(x::axis).toList();
        return reshape(
                x,
                upTo(x.rank()).stream()
                        .filter(axis -> !gone.contains(axis))
                        .map(x::size)
                        .toList());
    }

    /** Axis i of the result is the argument's axis at place i of the order. */
    public static Node permute(Node x, List<Integer> order) {
        List<Integer> axes = order.stream().map(x::axis).toList();
        if (!axes.stream().sorted().toList().equals(upTo(x.rank()))) {
            throw new GemmGuardException(order + " is no order of " + x.rank() + " axes");
        }
        return axes.equals(upTo(x.rank()))
                ? x
                : view(x, axes, axes.stream().map(x::size).toList());
    }

    public static Node swap(Node x, int one, int other) {
        return permute(x, with(with(upTo(x.rank()), x.axis(one), other), x.axis(other), one));
    }

    public static Node transpose(Node x) {
        return swap(x, -2, -1);
    }

    public static Node expand(Node x, List<Integer> sizes) {
        List<Integer> both = Node.broadcast(List.of(x, new Node(new Op.Reshape(), List.of(), sizes, true)));
        return both.equals(x.sizes) ? x : view(x, repeated(x.sizes, both), both);
    }

    /** For each axis of a broadcast tensor, the source's axis, or -1. */
    static List<Integer> repeated(List<Integer> from, List<Integer> to) {
        return upTo(to.size()).stream()
                .map(axis -> axis - to.size() + from.size())
                .map(axis -> axis < 0 || from.get(axis) == 1 ? -1 : axis)
                .toList();
    }

    /** So many elements along an axis, each a step after the last. */
    public static Node slice(Node x, int axis, int start, int count, int step) {
        int along = x.axis(axis);
        long last = start + (count - 1L) * step;
        if (count < 0 || (count > 0 && (Math.min(start, last) < 0 || Math.max(start, last) >= x.size(along)))) {
            throw new GemmGuardException("axis " + axis + " of " + Sizes.spell(x.sizes) + " has no " + count
                    + " elements from " + start + " on");
        }
        return count == x.size(along) && step == 1
                ? x
                : view(
                        x,
                        new Op.View(
                                upTo(x.rank()),
                                with(Collections.nCopies(x.rank(), 1), along, step),
                                with(Collections.nCopies(x.rank(), 0), along, start)),
                        with(x.sizes, along, count));
    }

    public static Node slice(Node x, int axis, int from, int to) {
        return slice(x, axis, from, to - from, 1);
    }

    /** Any regular view of the elements, taken in their flat order. */
    public static Node strided(Node x, List<Integer> sizes, List<Integer> strides, int offset) {
        return view(reshape(x, -1), new Op.View(Collections.nCopies(sizes.size(), 0), strides, List.of(offset)), sizes);
    }

    public static Node reverse(Node x, int axis) {
        return slice(x, axis, x.size(axis) - 1, x.size(axis), -1);
    }

    /** The axis now counts so many windows, and a new last axis runs through each. */
    public static Node windows(Node x, int axis, int count, int stride, int length, int dilation) {
        if (count < 1
                || length < 1
                || stride < 1
                || dilation < 1
                || (count - 1L) * stride + (length - 1L) * dilation >= x.size(axis)) {
            throw new GemmGuardException(
                    "windows of " + length + " do not fit along axis " + axis + " of " + Sizes.spell(x.sizes));
        }
        return view(
                x,
                new Op.View(
                        Sizes.followedBy(upTo(x.rank()), x.axis(axis)),
                        Sizes.followedBy(with(Collections.nCopies(x.rank(), 1), x.axis(axis), stride), dilation),
                        Collections.nCopies(x.rank(), 0)),
                Sizes.followedBy(with(x.sizes, x.axis(axis), count), length));
    }

    public static Node join(int axis, List<Node> all) {
        List<Node> parts = all.stream().filter(part -> part.count() > 0).toList();
        if (parts.size() <= 1) {
            return parts.isEmpty() ? all.get(0) : parts.get(0);
        }
        int along = parts.get(0).axis(axis);
        if (parts.stream()
                        .map(part -> with(part.sizes, part.axis(axis), 0))
                        .distinct()
                        .count()
                > 1) {
            throw new GemmGuardException("the sizes "
                    + parts.stream().map(part -> Sizes.spell(part.sizes)).toList() + " cannot be joined along axis "
                    + axis);
        }
        double[] joined = parts.get(0).sizes.stream().mapToDouble(size -> size).toArray();
        joined[along] = parts.stream().mapToDouble(part -> part.size(along)).sum();
        Sizes.requireWithinLimit(joined);
        return new Node(
                new Op.Join(along),
                parts,
                with(parts.get(0).sizes, along, (int) joined[along]),
                parts.stream().allMatch(part -> part.isWhole));
    }

    /** A negative count cuts. */
    public static Node pad(Node x, int axis, int before, int after, Node fill) {
        IntFunction<Node> padding =
                count -> expand(reshape(fill, List.of()), with(x.sizes, x.axis(axis), Math.max(0, count)));
        return join(
                axis,
                List.of(
                        padding.apply(before),
                        slice(x, axis, Math.max(0, -before), x.size(axis) + Math.min(0, after)),
                        padding.apply(after)));
    }

    public static Node pick(Node x, Node flatIndices) {
        return new Node(new Op.Pick(), List.of(x, flatIndices), flatIndices.sizes, x.isWhole);
    }

    public static Node scatter(Node values, Node flatIndices, List<Integer> sizes) {
        return new Node(
                new Op.Scatter(), List.of(expand(values, flatIndices.sizes), flatIndices), sizes, values.isWhole);
    }

    /** The numbers from 0 up along one axis of so many, and sizes of 1 along the rest. */
    public static Node places(int length, int axis, int rank) {
        return reshape(Node.range(length), with(Collections.nCopies(rank, 1), axis, length));
    }

    /** The flat indices into a tensor that have the given places along one axis, and their own along the others. */
    public static Node flatAlong(Node x, int axis, Node indices) {
        Node flat = Node.of(0);
        for (int each = 0; each < x.rank(); each++) {
            flat = flat.times(x.size(each))
                    .plus((each == x.axis(axis) ? indices : places(indices.size(each), each, x.rank()))
                            .apply(Fn.PLACE, Node.of(x.size(each))));
        }
        return flat;
    }

    /** Whole slices at the given places along an axis, whose sizes take its place. */
    public static Node take(Node x, int axis, Node indices) {
        List<Integer> before = x.sizes.subList(0, x.axis(axis));
        List<Integer> after = x.sizes.subList(x.axis(axis) + 1, x.rank());
        Node flat = places(product(before), 0, 3)
                .times(x.size(axis))
                .plus(reshape(indices, indices.count(), 1).apply(Fn.PLACE, Node.of(x.size(axis))))
                .times(product(after))
                .plus(Node.range(product(after)));
        return pick(
                x,
                reshape(
                        flat,
                        Stream.of(before, indices.sizes, after)
                                .flatMap(List::stream)
                                .toList()));
    }

    /** Runs something that works along the last axis over the given ones together. It keeps their sizes, or leaves 1. */
    public static Node over(Node x, List<Integer> axes, UnaryOperator<Node> alongLast) {
        List<Integer> chosen = axes.stream().map(x::axis).distinct().sorted().toList();
        List<Integer> order = Stream.concat(
                        upTo(x.rank()).stream().filter(axis -> !chosen.contains(axis)), chosen.stream())
                .toList();
        Node moved = permute(x, order);
        List<Integer> kept = Sizes.withoutLast(moved.sizes, chosen.size());
        int length = product(moved.sizes.subList(kept.size(), x.rank()));
        Node result = alongLast.apply(reshape(moved, Sizes.followedBy(kept, length)));
        return result.length() == length
                ? permute(
                        reshape(result, moved.sizes),
                        upTo(x.rank()).stream().map(order::indexOf).toList())
                : reshape(
                        result,
                        upTo(x.rank()).stream()
                                .map(axis -> chosen.contains(axis) ? 1 : x.size(axis))
                                .toList());
    }
}
