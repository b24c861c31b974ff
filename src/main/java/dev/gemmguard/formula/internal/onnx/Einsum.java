package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Einstein's notation, as sums and matrix products from the left. An axis is a letter, or a digit within the dots. */
record Einsum(String axes, Node node) {
    private static final String DOTS = "9876543210";

    static Node of(String equation, List<Node> inputs) {
        String[] sides = equation.replace(" ", "").split("->", -1);
        String[] spelt = sides[0].split(",", -1);
        List<Einsum> terms = IntStream.range(0, inputs.size())
                .mapToObj(at -> new Einsum(
                        spelt[at].replace(
                                "...",
                                DOTS.substring(DOTS.length()
                                        - inputs.get(at).rank()
                                        + spelt[at].replace("...", "").length())),
                        inputs.get(at)))
                .toList();
        String all = terms.stream().map(Einsum::axes).collect(Collectors.joining());
        String dotted = only(DOTS, axis -> has(all, axis));
        String once = all.chars()
                .filter(axis -> !has(dotted, axis) && all.indexOf(axis) == all.lastIndexOf(axis))
                .sorted()
                .mapToObj(Character::toString)
                .collect(Collectors.joining());
        String result = sides.length > 1 ? sides[1].replace("...", dotted) : dotted + once;
        Einsum product = terms.get(0).diagonal();
        for (int at = 1; at < terms.size(); at++) {
            product = product.times(
                    terms.get(at).diagonal(),
                    result + terms.stream().skip(at + 1).map(Einsum::axes).collect(Collectors.joining()));
        }
        return product.summedTo(result).node;
    }

    private static boolean has(String axes, int axis) {
        return axes.indexOf(axis) >= 0;
    }

    private static String only(String axes, IntPredicate wanted) {
        return axes.chars()
                .distinct()
                .filter(wanted)
                .mapToObj(Character::toString)
                .collect(Collectors.joining());
    }

    private List<Integer> sizes(String some) {
        return some.chars().mapToObj(axis -> node.size(axes.indexOf(axis))).toList();
    }

    /** An axis that is named twice runs along both. */
    private Einsum diagonal() {
        String distinct = only(axes, axis -> true);
        Node flat = Node.of(0);
        for (int at = 0; at < axes.length(); at++) {
            flat = flat.times(node.size(at))
                    .plus(Moves.places(node.size(at), distinct.indexOf(axes.charAt(at)), distinct.length()));
        }
        return distinct.equals(axes) ? this : new Einsum(distinct, Moves.pick(node, flat));
    }

    private Einsum summedTo(String kept) {
        String gone = only(axes, axis -> !has(kept, axis));
        Node ordered = Moves.permute(
                node, (kept + gone).chars().mapToObj(axes::indexOf).toList());
        return new Einsum(
                kept,
                gone.isEmpty()
                        ? ordered
                        : Moves.squeeze(
                                Moves.reshape(ordered, Sizes.followedBy(sizes(kept), -1))
                                        .sum(),
                                -1));
    }

    private Node matrices(String batch, String rows, String columns) {
        return Moves.reshape(
                summedTo(batch + rows + columns).node, Sizes.followedBy(sizes(batch), Moves.product(sizes(rows)), -1));
    }

    private Einsum times(Einsum other, String needed) {
        String batch = only(axes, axis -> has(other.axes, axis) && has(needed, axis));
        String inner = only(axes, axis -> has(other.axes, axis) && !has(needed, axis));
        String rows = only(axes, axis -> !has(other.axes, axis) && has(needed, axis));
        String columns = only(other.axes, axis -> !has(axes, axis) && has(needed, axis));
        Node product = matrices(batch, rows, inner).matmul(other.matrices(batch, inner, columns));
        return new Einsum(
                batch + rows + columns,
                Moves.reshape(
                        product,
                        Stream.of(Sizes.withoutLast(product.sizes, 2), sizes(rows), other.sizes(columns))
                                .flatMap(List::stream)
                                .toList()));
    }
}
