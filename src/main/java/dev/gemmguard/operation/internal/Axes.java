package dev.gemmguard.operation.internal;

import java.util.List;
import java.util.stream.IntStream;

/** Names for a result's dimensions. */
public final class Axes {
    private Axes() {}

    /** The last names, as far as there is room for them, after those of the batch. */
    public static List<String> named(int rank, List<String> last) {
        int leading = rank - last.size();
        return IntStream.range(0, rank)
                .mapToObj(axis -> axis >= leading
                        ? last.get(axis - leading)
                        : axis == 0 ? "batch entry" : axis == 1 ? "inner entry" : "axis-" + axis + " entry")
                .toList();
    }
}
