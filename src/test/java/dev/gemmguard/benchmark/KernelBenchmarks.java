package dev.gemmguard.benchmark;

import static dev.gemmguard.precision.PrecisionMode.FP32;

import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.emulation.IntegerForm;
import dev.gemmguard.emulation.internal.BlockUnit;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Chains;
import dev.gemmguard.emulation.internal.TensorUnit;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** Each of GemmGuard's kernels beside its peer. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(value = 1, jvmArgs = "-Xmx3g")
public class KernelBenchmarks {
    private static final String ONE_CORE = "-Djava.util.concurrent.ForkJoinPool.common.parallelism=0";
    private static final Tolerance USUAL = Checks.tolerance("default", FP32);

    /** A float32 product, with its operands. */
    abstract static class Product {
        Dense a;
        Dense b;
        Dense c;

        void draw(int m, int n, int k) {
            a = Handles.open(Checks.normal(m, n, k).a(FP32));
            b = Handles.open(Checks.normal(m, n, k).b(FP32));
            c = Handles.open(
                    Kernels.emulated(FP32).multiply(Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b)));
        }
    }

    @State(Scope.Benchmark)
    public static class Cube extends Product {
        @Setup
        public void setUp() {
            draw(2048, 2048, 2048);
        }
    }

    @State(Scope.Benchmark)
    public static class Flat extends Product {
        Expectation verifier;

        @Setup
        public void setUp() {
            draw(4096, 4096, 16);
            verifier = Checks.full(a, b);
        }
    }

    @State(Scope.Benchmark)
    public static class Emulation extends Product {
        @Param({"a100:tf32", "h100:bf16"})
        public String card;

        BlockUnit unit;

        @Setup
        public void setUp() {
            PrecisionMode mode = PrecisionMode.parse(card.substring(5));
            unit = (BlockUnit) Card.parse(card.substring(0, 4))
                    .unit(Handles.open(mode.declared()))
                    .orElseThrow();
            draw(512, 512, 512);
            a = a.map(false, mode::roundInput);
            b = b.map(false, mode::roundInput);
            c = c.map(false, value -> 0);
        }
    }

    @State(Scope.Benchmark)
    public static class Unit extends Product {
        @Param({
            "h100:bf16",
            "b200:fp8-e4m3",
            "b200-native:fp8-e4m3",
            "mi300x:bf16",
            "mi300x:tf32",
            "mi300x:fp8-e4m3fnuz",
            "mi200:fp16"
        })
        public String card;

        TensorUnit unit;

        @Setup
        public void setUp() {
            String[] names = card.split(":", -1);
            Recipe mode = Recipe.parse(names[1]);
            unit = Card.parse(names[0]).unit(mode).orElseThrow();
            draw(512, 512, 512);
            a = a.map(false, mode.a().format()::round);
            b = b.map(false, mode.b().format()::round);
            c = c.map(false, value -> 0);
        }
    }

    @Benchmark
    @Fork(value = 4, jvmArgs = ONE_CORE)
    public Dense units(Unit on) {
        return Chains.multiply(on.unit, on.a, on.b, on.c);
    }

    @Benchmark
    public Judgement fullCheck(Cube cube) {
        return Checks.full(cube.a, cube.b).judge(cube.c, Handles.open(FP32.declared()), USUAL);
    }

    @Benchmark
    @Warmup(iterations = 1, time = 1)
    @Measurement(iterations = 2, time = 1)
    public double[] fullCheckPeerEjml(Cube cube) {
        return Float64Product.ejml(cube.a, cube.b);
    }

    @Benchmark
    public Judgement metrics(Flat flat) {
        return flat.verifier.judge(flat.c, Handles.open(FP32.declared()), USUAL);
    }

    @Benchmark
    @Fork(value = 1, jvmArgs = ONE_CORE)
    public Dense emulateOneCore(Emulation on) {
        return Chains.multiply(on.unit, on.a, on.b, on.c);
    }

    @Benchmark
    public Dense emulateTwoCores(Emulation on) {
        return Chains.multiply(on.unit, on.a, on.b, on.c);
    }

    @Benchmark
    @Fork(value = 1, jvmArgs = ONE_CORE)
    public Dense emulatePeerScalar(Emulation on) {
        return Chains.scalar(on.unit, on.a, on.b, on.c);
    }

    @Benchmark
    public double emulatePeerIntegers(Emulation on) {
        IntegerForm form = new IntegerForm(on.unit);
        List<IntegerForm.Split> columns = IntStream.range(0, on.b.columns())
                .mapToObj(column -> form.split(on.b.column(column)))
                .toList();
        double sum = 0;
        for (int row = 0; row < on.a.rows(); row++) {
            IntegerForm.Split left = form.split(on.a.row(row));
            for (IntegerForm.Split right : columns) {
                sum += form.chain(left, right, 0);
            }
        }
        return sum;
    }
}
