package dev.gemmguard.timing.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;

/** One subject's state during a race. */
final class Runner implements AutoCloseable {
    /** Long against any clock's resolution, and short against a scheduler's time slice. */
    private static final double SHORTEST_BATCH = 1e-3;

    private static final int WINDOW = 5;

    private final Kernel kernel;
    private final List<Dense> inputs;
    private final List<Double> warmUp = new ArrayList<>();
    private final List<Double> samples = new ArrayList<>();
    private Gemm.Prepared prepared;
    private int batch = 1;
    private double firstCall = Double.NaN;
    private double overhead = Double.NaN;

    Runner(Kernel kernel, List<Dense> inputs) {
        this.kernel = kernel;
        this.inputs = inputs;
        prepared = kernel.prepare(inputs);
    }

    void warmUp() {
        double seconds = prepared.time(batch);
        if (Double.isNaN(firstCall)) {
            firstCall = seconds;
        }
        warmUp.add(seconds / batch);
        if (seconds < SHORTEST_BATCH && batch < 1 << 24) {
            batch *= seconds < SHORTEST_BATCH / 8 ? 8 : 2;
            warmUp.clear();
        }
    }

    /** Whether the last window of samples was no quicker than the one before. */
    boolean isSteady() {
        return warmUp.size() >= 2 * WINDOW && windowMedian(0) > 0.95 * windowMedian(1);
    }

    private double windowMedian(int back) {
        return Interval.quantile(
                array(warmUp.subList(warmUp.size() - (back + 1) * WINDOW, warmUp.size() - back * WINDOW)), 0.5);
    }

    /** Where the operands happen to lie in memory can be worth several percent, so they are moved now and then. */
    void relocate() {
        Gemm.Prepared old = prepared;
        prepared = kernel.prepare(inputs);
        old.close();
        prepared.time(1);
    }

    void sample() {
        samples.add(Math.max(prepared.time(batch) / batch, Double.MIN_NORMAL));
    }

    /** Times whole calls against the kernel alone. The least of a few is used, because noise only adds. */
    void measureOverhead(DoubleSupplier clock) {
        double whole = Double.POSITIVE_INFINITY;
        double start = clock.getAsDouble();
        for (int call = 0; call < 20 && (call == 0 || clock.getAsDouble() - start < 0.05); call++) {
            double before = clock.getAsDouble();
            kernel.compute(inputs);
            whole = Math.min(whole, clock.getAsDouble() - before);
        }
        overhead = Math.max(0, whole - Collections.min(samples));
    }

    Timed against(Runner baseline, double flops, double alpha, double band) {
        double[] times = array(samples);
        Interval seconds = Interval.ofMedian(times, alpha);
        Interval ratio = this == baseline
                ? new Interval(1, 1, 1)
                : Interval.ofMedian(
                        IntStream.range(0, times.length)
                                .mapToDouble(round -> baseline.samples.get(round) / times[round])
                                .toArray(),
                        alpha);
        return new Timed(
                seconds,
                ratio,
                (Interval.quantile(times, 0.75) - Interval.quantile(times, 0.25)) / seconds.middle(),
                flops / seconds.middle() * 1e-9,
                firstCall,
                overhead,
                times.length,
                band);
    }

    private static double[] array(List<Double> values) {
        return values.stream().mapToDouble(value -> value).toArray();
    }

    @Override
    public void close() {
        prepared.close();
    }
}
