package dev.gemmguard.code.internal.values;

import dev.gemmguard.tensor.internal.Sizes;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * All the numbers at one place in a result, such as an array of any rank, or one component of each record in a list.
 *
 * @param lengths for each level of nesting, the length of each array or list at that level
 */
@SuppressWarnings("ArrayRecordComponent") // Compared by isSameAs.
public record Numbers(String name, Type type, List<List<Integer>> lengths, double[] values) {
    /** Booleans and characters count as whole numbers. */
    public enum Type {
        DOUBLE,
        FLOAT,
        WHOLE
    }

    /** Those of a tensor, or one size where the lengths at a level differ. */
    public List<Integer> sizes() {
        List<Integer> sizes = lengths.stream().map(level -> level.get(0)).toList();
        boolean isEven = lengths.stream().allMatch(level -> Collections.frequency(level, level.get(0)) == level.size());
        long count = sizes.stream().mapToLong(size -> size).reduce(1, (a, b) -> a * b);
        return isEven && count == values.length && !sizes.isEmpty() ? sizes : List.of(values.length);
    }

    public boolean hasShapeOf(Numbers other) {
        return lengths.equals(other.lengths) && values.length == other.values.length;
    }

    public boolean isSameAs(Numbers other) {
        return lengths.equals(other.lengths) && Arrays.equals(values, other.values);
    }

    public String shape() {
        return lengths.isEmpty() ? "one number" : Sizes.spell(sizes()) + " numbers";
    }
}
