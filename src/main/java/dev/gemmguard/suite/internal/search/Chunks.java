package dev.gemmguard.suite.internal.search;

import dev.gemmguard.internal.Parallel;
import java.util.List;
import java.util.stream.IntStream;

/** Splits a list into the parts that fit one call each. */
final class Chunks {
    private Chunks() {}

    static <T> List<List<T>> of(List<T> all, int size) {
        return IntStream.range(0, Parallel.ceilDiv(all.size(), size))
                .mapToObj(chunk -> all.subList(chunk * size, Math.min(all.size(), (chunk + 1) * size)))
                .toList();
    }
}
