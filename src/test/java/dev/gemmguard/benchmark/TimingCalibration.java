package dev.gemmguard.benchmark;

import static dev.gemmguard.precision.PrecisionMode.FP32;

import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.timing.Speed;
import dev.gemmguard.timing.Timing;
import dev.gemmguard.timing.Verdict;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Measures how often the timing verdicts are wrong on real kernels, on an idle machine and on a loaded one. */
public final class TimingCalibration {
    private static final Shape SHAPE = Shape.of(96, 96, 96);
    private static volatile boolean loading;

    private TimingCalibration() {}

    public static void main(String[] arguments) throws RunnerException {
        int comparisons = Integer.parseInt(arguments[0]);
        Gemm kernel = Kernels.fp32();
        reportAgainstJmh(kernel);
        report("idle, against itself", comparisons, kernel, kernel);
        report("idle, 20% slower", comparisons / 2, repeated(kernel, 6), repeated(kernel, 5));
        loading = true;
        for (int core = 0; core < Runtime.getRuntime().availableProcessors(); core++) {
            new Thread(() -> {
                        while (loading) {
                            Arrays.sort(new Random().ints(1 << 16).toArray());
                        }
                    })
                    .start();
        }
        report("loaded, against itself", comparisons, kernel, kernel);
        loading = false;
    }

    /** The two take turns, because a shared machine changes speed from minute to minute. */
    private static void reportAgainstJmh(Gemm kernel) throws RunnerException {
        Options options = new OptionsBuilder()
                .include("TimedKernel")
                .verbosity(VerboseMode.SILENT)
                .build();
        double[] ratios = new double[15];
        for (int turn = 0; turn < ratios.length; turn++) {
            double peer = new Runner(options)
                    .runSingle()
                    .getPrimaryResult()
                    .getStatistics()
                    .getPercentile(50);
            ratios[turn] = Timing.compare(kernel, kernel, SHAPE).median() / peer;
        }
        Arrays.sort(ratios);
        System.out.println(
                "median over JMH's, in " + ratios.length + " turns: " + Text.factor(ratios[ratios.length / 2]) + " ("
                        + Text.factor(ratios[0]) + " to " + Text.factor(ratios[ratios.length - 1]) + ")");
    }

    /** The calibration's kernel, for JMH. */
    @State(Scope.Benchmark)
    @BenchmarkMode(Mode.AverageTime)
    @Warmup(iterations = 2, time = 1)
    @Measurement(iterations = 9, time = 100, timeUnit = TimeUnit.MILLISECONDS)
    @Fork(1)
    public static class TimedKernel {
        private final Workload workload = Workload.of(Values.NORMAL, SHAPE);
        private final Gemm.Prepared prepared = Kernels.fp32().prepare(workload.a(FP32), workload.b(FP32));

        @Benchmark
        public void call() {
            prepared.run();
        }
    }

    private static Gemm repeated(Gemm gemm, int times) {
        return new Gemm() {
            @Override
            public Matrix multiply(Matrix a, Matrix b) {
                return gemm.multiply(a, b);
            }

            @Override
            public Prepared prepare(Matrix a, Matrix b) {
                Prepared once = gemm.prepare(a, b);
                return () -> IntStream.range(0, times).forEach(unused -> once.run());
            }
        };
    }

    private static void report(String title, int comparisons, Gemm subject, Gemm baseline) {
        Map<Verdict, Integer> verdicts = new EnumMap<>(Verdict.class);
        double[] seconds = new double[comparisons];
        double[] medians = new double[comparisons];
        for (int index = 0; index < comparisons; index++) {
            long start = System.nanoTime();
            Speed speed = Timing.compare(subject, baseline, SHAPE);
            seconds[index] = (System.nanoTime() - start) * 1e-9;
            medians[index] = speed.median();
            verdicts.merge(speed.verdict(), 1, Integer::sum);
        }
        Arrays.sort(seconds);
        Arrays.sort(medians);
        System.out.println(title + ": " + verdicts + "; median " + Text.seconds(seconds[comparisons / 2])
                + " per verdict, " + Text.seconds(medians[comparisons / 2]) + " per call");
    }
}
