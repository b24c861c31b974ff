package dev.gemmguard.tensor.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Lists of a tensor's dimensions, and NumPy's rules for broadcasting them. */
public final class Sizes {
    private Sizes() {}

    /** Refuses an empty tensor, and one past the limit on elements. */
    public static int count(List<Integer> sizes) {
        if (sizes.stream().anyMatch(size -> size < 1)) {
            throw new GemmGuardException(
                    "a tensor of " + spell(sizes) + " holds no elements; each size must be at least 1");
        }
        requireWithinLimit(sizes.stream().mapToDouble(size -> size).toArray());
        return sizes.stream().reduce(1, Math::multiplyExact);
    }

    /** Takes doubles, because a size that a model computes may be past an int's range. */
    public static void requireWithinLimit(double... sizes) {
        if (DoubleStream.of(sizes).reduce(1, (count, size) -> count * Math.max(0, size)) > Dense.MAX_ELEMENTS) {
            throw new GemmGuardException("a tensor of "
                    + DoubleStream.of(sizes)
                            .mapToObj(size -> Text.fixed(size, 0))
                            .collect(Collectors.joining("x"))
                    + " elements is past the limit of 2^30");
        }
    }

    public static String spell(List<Integer> sizes) {
        return sizes.isEmpty() ? "1" : sizes.stream().map(String::valueOf).collect(Collectors.joining("x"));
    }

    /** Counted from the end, from 1; a missing dimension is 1. */
    public static int fromEnd(List<Integer> sizes, int back) {
        return back > sizes.size() ? 1 : sizes.get(sizes.size() - back);
    }

    public static List<Integer> withoutLast(List<Integer> sizes, int count) {
        return sizes.subList(0, Math.max(0, sizes.size() - count));
    }

    public static List<Integer> followedBy(List<Integer> sizes, Integer... more) {
        return Stream.concat(sizes.stream(), Stream.of(more)).toList();
    }

    public static List<Integer> squeezed(List<Integer> sizes) {
        return sizes.stream().filter(size -> size != 1).toList();
    }

    public static boolean broadcasts(List<Integer> from, List<Integer> to) {
        return IntStream.rangeClosed(1, from.size())
                .allMatch(back -> fromEnd(from, back) == 1 || fromEnd(from, back) == fromEnd(to, back));
    }

    public static List<Integer> broadcast(List<Integer> one, List<Integer> other) {
        int rank = Math.max(one.size(), other.size());
        List<Integer> both = IntStream.range(0, rank)
                .mapToObj(axis -> fromEnd(fromEnd(one, rank - axis) == 1 ? other : one, rank - axis))
                .toList();
        if (!broadcasts(one, both) || !broadcasts(other, both)) {
            throw new GemmGuardException(
                    "the leading sizes " + spell(one) + " and " + spell(other) + " do not broadcast");
        }
        return both;
    }

    /** Where an element of the broadcast tensor comes from. */
    public static int source(int index, List<Integer> from, List<Integer> to) {
        int source = 0;
        for (int back = 1, rest = index, stride = 1;
                back <= from.size();
                rest /= fromEnd(to, back), stride *= fromEnd(from, back++)) {
            source += fromEnd(from, back) == 1 ? 0 : rest % fromEnd(to, back) * stride;
        }
        return source;
    }
}
