package dev.gemmguard.timing.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** The cost of meeting a new shape. One first call is one sample, which any burst can spoil, so several shapes are tried. */
public final class FirstCall {
    private static final int SHAPES = 7;

    /** How many neighbours of a shape have been used up; a tuner's cache may outlive any one kernel. */
    private static final Map<Shape, Integer> USED = new ConcurrentHashMap<>();

    private FirstCall() {}

    /** The first call over a steady one. For a plain product, the range over neighbouring shapes. */
    public static Interval penalty(Gemm gemm, Operation operation, Timed steady) {
        if (!(operation instanceof Shape shape)) {
            // Other kernels are bound to their one shape. Noise only adds, so a lone sample can pass but not fail.
            double once = steady.firstCall() / steady.median();
            return new Interval(0, once, once);
        }
        int last = USED.merge(shape, SHAPES, Integer::sum);
        List<Interval> penalties = IntStream.rangeClosed(last - SHAPES + 1, last)
                .mapToObj(rank ->
                        Shape.of(neighbour(shape.m(), rank), neighbour(shape.n(), rank), neighbour(shape.k(), rank)))
                .map(near -> once(gemm, near, steady.median()))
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
    private static Interval once(Gemm gemm, Shape shape, double steadyAtOwnShape) {
        Workload workload = Workload.of(Values.NORMAL, shape);
        return Subjects.guarded(() -> {
            try (Gemm.Prepared prepared =
                    gemm.prepare(workload.a(PrecisionMode.FP32), workload.b(PrecisionMode.FP32))) {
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
