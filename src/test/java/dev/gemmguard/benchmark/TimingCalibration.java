package dev.gemmguard.benchmark;

import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.timing.Speed;
import dev.gemmguard.timing.Timing;
import dev.gemmguard.timing.Verdict;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** Measures how often the timing verdicts are wrong on real kernels, on an idle machine and on a loaded one. */
public final class TimingCalibration {
    static final Shape SHAPE = Shape.of(96, 96, 96);
    private static volatile boolean loading;

    private TimingCalibration() {}

    public static void main(String[] arguments) {
        int comparisons = Integer.parseInt(arguments[0]);
        Gemm kernel = Kernels.fp32();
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
