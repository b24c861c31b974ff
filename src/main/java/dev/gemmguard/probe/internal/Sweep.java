package dev.gemmguard.probe.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Finds the sizes at which a library switches to other arithmetic. */
public final class Sweep {
    private final Gemm gemm;
    private final IntFunction<Shape> shapeAt;
    private final Map<Integer, Measured> measured = new HashMap<>();

    private Sweep(Gemm gemm, IntFunction<Shape> shapeAt) {
        this.gemm = gemm;
        this.shapeAt = shapeAt;
    }

    public static List<String> switchPoints(Gemm gemm, Shape largest) {
        int m = largest.m();
        int n = largest.n();
        int k = largest.k();
        return Stream.of(
                        new Sweep(gemm, size -> Shape.of(size, n, k)).along("m", m, "n = " + n + ", k = " + k),
                        new Sweep(gemm, size -> Shape.of(m, size, k)).along("n", n, "m = " + m + ", k = " + k),
                        new Sweep(gemm, size -> Shape.of(m, n, size)).along("k", k, "m = " + m + ", n = " + n))
                .flatMap(List::stream)
                .toList();
    }

    private List<String> along(String dimension, int largest, String others) {
        List<String> found = new ArrayList<>();
        int from = 1;
        while (from < largest) {
            int to = (int) Math.min(largest, 2L * Integer.highestOneBit(from));
            if (!agree(from, to)) {
                to = firstChange(from, to);
                boolean holds = to == largest || agree(to, to + 1);
                found.add(
                        holds
                                ? at(to).name() + " from " + dimension + " = " + to + " on (" + at(from).name()
                                        + " below), at " + others
                                : at(to).name() + " at " + dimension + " = " + to + ", but "
                                        + at(to + 1).name() + " at " + (to + 1) + ": it depends on alignment, at "
                                        + others);
                if (!holds) {
                    break;
                }
            }
            from = to;
        }
        return found;
    }

    private int firstChange(int from, int to) {
        int low = from;
        int high = to;
        while (high - low > 1) {
            int middle = (low + high) >>> 1;
            if (agree(from, middle)) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return high;
    }

    /** A size too small to tell two modes apart is no switch between them. */
    private boolean agree(int smaller, int larger) {
        return at(smaller).name().equals(at(larger).name())
                || at(larger).mode().filter(at(smaller)::mayBe).isPresent();
    }

    private Measured at(int size) {
        return measured.computeIfAbsent(size, unused -> Prober.measure(gemm, shapeAt.apply(size)));
    }
}
