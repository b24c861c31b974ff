package dev.gemmguard.suite.internal.shrink;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Which places of a row may be enough to fail. */
final class KeptPlaces {
    private static final int FEW = 8;

    private KeptPlaces() {}

    /** The shortest first. A fault of a vector loop or of its tail needs a power of two, or one more. */
    static Stream<List<Integer>> choices(double[] row, int worst) {
        IntStream nearPowers = IntStream.iterate(2, power -> power < row.length, power -> 2 * power)
                .flatMap(power -> IntStream.of(power, power + 1));
        return Stream.of(
                        IntStream.of(1),
                        nearPowers,
                        IntStream.of(row.length <= FEW ? row.length - 1 : (row.length * 3 / 4) | 1))
                .flatMapToInt(counts -> counts)
                .filter(count -> count > 0 && count < row.length)
                .boxed()
                .flatMap(count -> ofLength(count, row, worst))
                .distinct();
    }

    private static Stream<List<Integer>> ofLength(int count, double[] row, int worst) {
        int length = row.length;
        Comparator<Integer> largestFirst = Comparator.<Integer, Boolean>comparing(place -> place != worst)
                .thenComparingDouble(place -> -Math.abs(row[place]));
        List<Integer> largest = IntStream.range(0, length)
                .boxed()
                .sorted(largestFirst)
                .limit(count)
                .sorted()
                .toList();
        int aroundWorst = Math.max(0, Math.min(length - count, worst - worst % count));
        return Stream.concat(
                Stream.of(largest),
                IntStream.of(aroundWorst, length - count, 0)
                        .mapToObj(first ->
                                IntStream.range(first, first + count).boxed().toList()));
    }
}
