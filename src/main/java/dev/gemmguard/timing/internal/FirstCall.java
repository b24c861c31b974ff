package dev.gemmguard.timing.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.Stacked;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** The cost of meeting a new shape. One first call is one sample, which any burst can spoil, so several shapes are tried. */
public final class FirstCall {
    private static final int SHAPES = 7;

    /** How many neighbours of a shape have been used up; a tuner's cache may outlive any one kernel. */
    private static final Map<Dims, Integer> USED = new ConcurrentHashMap<>();

    private FirstCall() {}

    /** The first call over a steady one. For a plain product, the range over neighbouring shapes. */
    public static Interval penalty(Kernel kernel, Computation operation, Timed steady) {
        if (!(operation instanceof Stacked product)
                || product.batched()
                || kernel.boundTo().isPresent()) {
            // Other kernels are bound to their one shape. Noise only adds, so a lone sample can pass but not fail.
            double once = steady.firstCall() / steady.median();
            return new Interval(0, once, once);
        }
        Dims shape = product.shape();
        int last = USED.merge(shape, SHAPES, Integer::sum);
        List<Interval> penalties = IntStream.rangeClosed(last - SHAPES + 1, last)
                .mapToObj(rank -> Lowering.plain(
                        neighbour(shape.m(), rank), neighbour(shape.n(), rank), neighbour(shape.k(), rank)))
                .map(near -> once(kernel, near, steady.median()))
                .toList();
        return new Interval(
                penalties.stream().mapToDouble(Interval::low).min().orElseThrow(),
                Interval.quantile(
                        penalties.stream().mapToDouble(Interval::middle).toArray(), 0.5),
                Interval.quantile(penalties.stream().mapToDouble(Interval::high).toArray(), 0.5));
    }

    /** Above and below a size in turn, in steps that keep a large size's alignment. */
    private static int neighbour(int size, int rank) {
        int step = Math.min(Math.min(16, Integer.lowestOneBit(size)), Integer.highestOneBit(Math.max(1, size / 16)));
        int below = (size - 1) / step;
        return size + step * (rank > 2 * below ? rank - below : rank % 2 == 1 ? rank / 2 + 1 : -rank / 2);
    }

    /** The extra time may be fixed or grow with the work, so the interval spans both readings. */
    private static Interval once(Kernel kernel, Lowering shape, double steadyAtOwnShape) {
        List<Dense> inputs = shape.draw("normal", 0, false);
        return Subjects.guarded(() -> {
            try (Gemm.Prepared prepared = kernel.prepare(inputs)) {
                double first = prepared.time(1);
                double steady = Math.max(
                        1e-9,
                        Interval.quantile(new double[] {prepared.time(1), prepared.time(1), prepared.time(1)}, 0.5));
                double growing = first / steady;
                double fixed = 1 + (first - steady) / steadyAtOwnShape;
                return new Interval(Math.min(growing, fixed), growing, Math.max(growing, fixed));
            }
        });
    }
}
