package dev.gemmguard.benchmark;

import com.sun.management.ThreadMXBean;
import dev.gemmguard.code.Calculation;
import dev.gemmguard.code.internal.CodeRuns;
import dev.gemmguard.code.internal.RewrittenCode;
import dev.gemmguard.code.internal.Rows;
import dev.gemmguard.code.internal.rewrite.Draw;
import dev.gemmguard.code.internal.rewrite.Loaders;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.suite.GemmGuard;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.DoubleStream;

/** Times a draw against a plain run, and an assertion on arrays of growing length. Each figure is a median, after a warm-up. */
public final class PlainCodeSpeed {
    private static final int RUNS = 15;

    private PlainCodeSpeed() {}

    public static void main(String[] arguments) {
        double[] x = new Random(1).doubles(1 << 12).toArray();
        Map<String, Calculation> codes = new TreeMap<>(Map.<String, Calculation>of(
                "variance", () -> repeated(x),
                "matrix product", () -> square(x),
                "softmax", () -> softmax(x)));
        codes.forEach(PlainCodeSpeed::timeDraw);
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            for (int length = 1000; length <= 1_000_000; length *= 10) {
                double[] values = new Random(2).doubles(length).toArray();
                timeAssertion("variance of " + length, () -> variance(values), length);
                timeAssertion("softmax of " + length, () -> softmax(values), length);
            }
        }
    }

    private static void timeDraw(String name, Calculation code) {
        CodeRuns runs = new CodeRuns(code, Rows.AS_CAPTURED, false);
        try (RewrittenCode rewritten = RewrittenCode.of(runs, runs.asItIs(), new Loaders())) {
            Draw draw = new Draw(
                    1, Draw.ALL_BITS, Draw.ALL_BITS, Draw.Range.FLOAT, false, Optional.empty(), 0, Long.MAX_VALUE);
            double plain = milliseconds(runs::asItIs, 500);
            double drawn = milliseconds(() -> rewritten.draw(draw, array -> array, Set.of()), 500);
            System.out.printf("%s: a draw costs %.1f plain runs%n", name, drawn / plain);
        }
    }

    private static void timeAssertion(String name, Calculation code, int length) {
        Runnable assertion =
                () -> GemmGuard.configured().computes(name, code, code).assertPassed();
        double time = milliseconds(assertion, 20_000 / length);
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        assertion.run();
        System.out.printf(
                "%s: %.1f ms, %.1f MB allocated%n",
                name, time, (threads.getCurrentThreadAllocatedBytes() - before) * 1e-6);
    }

    private static double milliseconds(Runnable work, int warmUps) {
        return Medians.of(DoubleStream.generate(() -> {
                    long start = System.nanoTime();
                    work.run();
                    return (System.nanoTime() - start) * 1e-6;
                })
                .limit(warmUps + RUNS)
                .skip(warmUps));
    }

    private static double variance(double[] x) {
        double sum = 0;
        for (double value : x) {
            sum += value;
        }
        double mean = sum / x.length;
        double squares = 0;
        for (double value : x) {
            squares += (value - mean) * (value - mean);
        }
        return squares / x.length;
    }

    /** So that copying the input does not count. */
    private static double repeated(double[] x) {
        double sum = 0;
        for (int time = 0; time < 32; time++) {
            sum += variance(x);
        }
        return sum;
    }

    private static double[] square(double[] x) {
        int n = (int) Math.sqrt(x.length);
        double[] product = new double[x.length];
        for (int at = 0; at < product.length; at++) {
            for (int k = 0; k < n; k++) {
                product[at] += x[at / n * n + k] * x[k * n + at % n];
            }
        }
        return product;
    }

    private static double[] softmax(double[] x) {
        double[] weights = Arrays.stream(x).map(Math::exp).toArray();
        double sum = 0;
        for (double weight : weights) {
            sum += weight;
        }
        for (int at = 0; at < weights.length; at++) {
            weights[at] /= sum;
        }
        return weights;
    }
}
