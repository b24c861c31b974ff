package dev.gemmguard.probe.internal;

import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.operation.internal.product.Stacked;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/** Finds the sizes at which a library switches to other arithmetic. */
public final class Sweep {
    private final Kernel kernel;
    private final IntFunction<Dims> shapeAt;
    private final Map<Integer, Measured> measured = new HashMap<>();

    private Sweep(Kernel kernel, IntFunction<Dims> shapeAt) {
        this.kernel = kernel;
        this.shapeAt = shapeAt;
    }

    public static List<String> switchPoints(Kernel kernel, Dims largest) {
        int m = largest.m();
        int n = largest.n();
        int k = largest.k();
        return Stream.of(
                        new Sweep(kernel, size -> new Dims(size, n, k)).along("m", m, "n = " + n + ", k = " + k),
                        new Sweep(kernel, size -> new Dims(m, size, k)).along("n", n, "m = " + m + ", k = " + k),
                        new Sweep(kernel, size -> new Dims(m, n, size)).along("k", k, "m = " + m + ", n = " + n))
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
                || at(larger).preset().filter(at(smaller)::mayBe).isPresent();
    }

    private Measured at(int size) {
        return measured.computeIfAbsent(
                size, unused -> Prober.measure(kernel, new Stacked(1, shapeAt.apply(size), false)));
    }
}
