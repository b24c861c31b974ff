package dev.gemmguard.timing.internal;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.timing.Verdict;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Races at growing sizes, which show the fixed cost of a call and the size from which a subject pays. */
public record SizeSweep(List<Shape> shapes, List<List<Timed>> results) {
    /** Shapes whose sizes double from 4, each stopping at that of {@code largest}. */
    public static SizeSweep run(Shape largest, Function<Shape, List<Timed>> race) {
        List<Shape> shapes = IntStream.rangeClosed(2, 30)
                .map(power -> 1 << power)
                .mapToObj(size ->
                        Shape.of(Math.min(size, largest.m()), Math.min(size, largest.n()), Math.min(size, largest.k())))
                .distinct()
                .toList();
        return new SizeSweep(shapes, shapes.stream().map(race).toList());
    }

    /** The time that a product of no size would take: the smallest one's, less its work at the largest one's rate. */
    public double fixedCost(int subject) {
        if (shapes.size() < 2) {
            return Double.NaN;
        }
        int last = shapes.size() - 1;
        double smallest = results.get(0).get(subject).median();
        double perMultiplyAdd = (results.get(last).get(subject).median() - smallest) / (work(last) - work(0));
        return Math.max(0, smallest - Math.max(0, perMultiplyAdd) * work(0));
    }

    /** The smallest shape from which the subject is faster at every size tried. */
    public Optional<Shape> paysFrom(int subject) {
        int from = shapes.size();
        while (from > 0 && results.get(from - 1).get(subject).verdict() == Verdict.FASTER) {
            from--;
        }
        return shapes.stream().skip(from).findFirst();
    }

    private double work(int index) {
        return Handles.open(shapes.get(index)).multiplyAdds();
    }
}
