package dev.gemmguard.timing.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** The cost of meeting a new shape. One first call is one sample, which any burst can spoil, so several shapes are tried. */
public final class FirstCall {
    private static final int SHAPES = 7;
    private static final AtomicInteger USED = new AtomicInteger();

    private FirstCall() {}

    /** The first call over a steady one. For a plain product, the range over shapes with a few more rows. */
    public static Interval penalty(Gemm gemm, Operation operation, Timed steady) {
        if (!(operation instanceof Shape shape)) {
            // Other kernels are bound to their one shape. Noise only adds, so a lone sample can pass but not fail.
            double once = steady.firstCall() / steady.median();
            return new Interval(0, once, once);
        }
        double[] penalties = IntStream.range(0, SHAPES)
                .mapToDouble(unused ->
                        once(gemm, Shape.of(shape.m() + 1 + USED.getAndIncrement() % 256, shape.n(), shape.k())))
                .sorted()
                .toArray();
        return new Interval(penalties[0], penalties[SHAPES / 2], penalties[SHAPES / 2]);
    }

    private static double once(Gemm gemm, Shape shape) {
        Workload workload = Workload.of(Values.NORMAL, shape);
        return Subjects.guarded(() -> {
            try (Gemm.Prepared prepared =
                    gemm.prepare(workload.a(PrecisionMode.FP32), workload.b(PrecisionMode.FP32))) {
                double first = prepared.time(1);
                return first
                        / Math.max(
                                1e-9,
                                Interval.quantile(
                                        new double[] {prepared.time(1), prepared.time(1), prepared.time(1)}, 0.5));
            }
        });
    }
}
