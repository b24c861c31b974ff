package dev.gemmguard.formula.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Collections;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Flat indices of the elements that a step reads or writes. */
final class Indices {
    private Indices() {}

    /** For each element of a view. */
    static int[] of(Op.View view, List<Integer> from, List<Integer> to) {
        IntUnaryOperator stride = axis -> Moves.product(from.subList(axis + 1, from.size()));
        int[] indices = new int[Moves.product(to)];
        if (indices.length == 0) {
            return indices;
        }
        indices[0] = IntStream.range(0, from.size())
                .map(axis -> view.starts().get(axis) * stride.applyAsInt(axis))
                .sum();
        // From the last axis out, each repeats all that is there so far, further on.
        for (int axis = to.size() - 1, done = 1; axis >= 0; done *= to.get(axis--)) {
            int step = view.axes().get(axis) < 0
                    ? 0
                    : view.steps().get(axis) * stride.applyAsInt(view.axes().get(axis));
            for (int at = done, end = done * to.get(axis); at < end; at++) {
                indices[at] = indices[at - done] + step;
            }
        }
        return indices;
    }

    /** For each element of a broadcast tensor. */
    static int[] repeating(List<Integer> from, List<Integer> to) {
        return of(
                new Op.View(
                        Moves.repeated(from, to),
                        Collections.nCopies(to.size(), 1),
                        Collections.nCopies(from.size(), 0)),
                from,
                to);
    }

    /** Where each element of one part goes. */
    static int[] joined(Node whole, int axis, int part) {
        int start = whole.args.subList(0, part).stream()
                .mapToInt(arg -> arg.size(axis))
                .sum();
        return of(
                new Op.View(
                        Moves.upTo(whole.rank()),
                        Collections.nCopies(whole.rank(), 1),
                        Moves.with(Collections.nCopies(whole.rank(), 0), axis, start)),
                whole.sizes,
                whole.args.get(part).sizes);
    }

    static int[] given(Node step, Dense values, int bound) {
        int[] indices = new int[values.size()];
        for (int at = 0; at < indices.length; at++) {
            if (!(values.at(at) >= 0 && values.at(at) < bound)) {
                throw new GemmGuardException("an index is out of range in " + step);
            }
            indices[at] = (int) values.at(at);
        }
        return indices;
    }

    /** The first largest element of each row, or its first NaN. */
    static int[] ofLargest(double[] values, int length) {
        int[] indices = new int[values.length / length];
        for (int row = 0; row < indices.length; row++) {
            int best = row * length;
            for (int at = best; at < (row + 1) * length && !Double.isNaN(values[best]); at++) {
                best = values[at] <= values[best] ? best : at;
            }
            indices[row] = best;
        }
        return indices;
    }
}
