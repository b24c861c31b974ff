package dev.gemmguard;

import static dev.gemmguard.junit.GemmMatchers.fasterThan;
import static dev.gemmguard.junit.GemmMatchers.firstCallWithin;
import static dev.gemmguard.junit.GemmMatchers.meetsLimitsIn;
import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.Limits;
import dev.gemmguard.emulation.Emulation;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;
import dev.gemmguard.junit.GemmCase;
import dev.gemmguard.junit.GemmSuite;
import dev.gemmguard.junit.GemmTest;
import dev.gemmguard.junit.LayerCase;
import dev.gemmguard.junit.LayerTest;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.BlasGemm.Layout;
import dev.gemmguard.matrix.BlasGemm.Part;
import dev.gemmguard.matrix.Conv2d;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.Advice;
import dev.gemmguard.suite.Algorithm;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.Study;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.testing.Attentions;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Layers;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_FDRM;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** The manual's Java samples. {@link ManualTest} keeps the two alike, and runs these in a run of their own. */
class ManualSamples {
    private final Gemm kernel = Kernels.fp32();
    private final BlasGemm.FloatKernel sgemm =
            (transA, transB, m, n, k, alpha, a, offsetA, lda, b, offsetB, ldb, beta, c, offsetC, ldc) -> {
                for (int j = 0; j < n; j++) {
                    for (int i = 0; i < m; i++) {
                        float sum = 0;
                        for (int p = 0; p < k && alpha != 0; p++) {
                            sum += a[offsetA + (transA ? p + i * lda : i + p * lda)]
                                    * b[offsetB + (transB ? j + p * ldb : p + j * ldb)];
                        }
                        c[offsetC + i + j * ldc] = alpha * sum + (beta == 0 ? 0 : beta * c[offsetC + i + j * ldc]);
                    }
                }
            };
    private final Algorithm solver = (gemm, seed) -> Map.of(
            "residual",
            Math.abs(gemm.multiply(Matrix.of(1, 1, new float[] {1f / 3}), Matrix.of(1, 1, new float[] {3}))
                            .get(0, 0)
                    - 1));

    private void convolve(Conv2d conv, float[] input, float[] weights, float[] output) {
        Lowering lowering = Handles.open(conv);
        BiFunction<List<Integer>, float[], Matrix> matrix = (sizes, values) ->
                Matrix.of(Size.of(sizes).rows(), Size.of(sizes).columns(), values);
        System.arraycopy(
                conv.loweredOnto(kernel)
                        .multiply(matrix.apply(lowering.sizesOfA(), input), matrix.apply(lowering.sizesOfB(), weights))
                        .toFloats(),
                0,
                output,
                0,
                output.length);
    }

    private static void run(LayerKernel kernel, Layer layer, float[] result, float[]... inputs) {
        List<Dense> given = IntStream.range(0, inputs.length)
                .mapToObj(input -> Handles.open(Tensor.of(inputs[input], layer.inputSizes(input)))
                        .values())
                .toList();
        System.arraycopy(Kernel.of(kernel, Handles.open(layer)).compute(given).toFloats(), 0, result, 0, result.length);
    }

    private static Tensor drawn(int rows, int columns) {
        return Tensor.of(new Random(rows).doubles((long) rows * columns, -1, 1).toArray(), rows, columns);
    }

    @GemmTest(shapes = "16x96x1024", workloads = "layers")
    void realData(GemmCase gemmCase) {
        assertThat(gemmCase.run("attention", kernel), withinBudget());
    }

    static List<Workload> layers() {
        Path file = Path.of("src/test/resources/layer.npz");
        return List.of(Workload.of("layer-7", Matrix.read(file, "x"), Matrix.read(file, "w")));
    }

    @Test
    void withAssertJ() {
        Workload workload = Workload.of(Values.NORMAL, Shape.of(64, 64, 4096));
        CaseResult result = GemmGuard.configured().check("mine", kernel, FP32, workload);
        Assertions.assertThat(result).satisfies(CaseResult::assertPassed);
        Assertions.assertThat(result.accuracy().orElseThrow().effectiveBits()).isGreaterThan(18);
    }

    @Test
    void computedElsewhere() {
        Matrix a = Checks.normal(8, 8, 64).a(FP32);
        Matrix b = Checks.normal(8, 8, 64).b(FP32);
        Matrix c = kernel.multiply(a, b);
        Workload workload = Workload.of("from the service", a, b);
        GemmGuard.configured().compare("mine", FP32, workload, c).assertPassed();
    }

    @Test
    void advice() {
        Tensor x = drawn(8, 256);
        Tensor weight = drawn(16, 256);
        Advice advice = Advice.of(Layer.parse("linear:8x256:16").inputs("fc1", x, weight), "h100", 10);
        DeclaredMode fastest = advice.recommended().orElseThrow();
        assertEquals("fp16", fastest.toString());
    }

    @Test
    void emulation() {
        Tensor a = drawn(4, 256);
        Tensor b = drawn(256, 3);
        Emulation h100 = Emulation.of("h100", DeclaredMode.parse("fp8-e4m3+promote=128+out=bf16"))
                .withSplitK(2);
        Tensor result = h100.multiply(a.quantise("e4m3/tensor"), b.quantise("e4m3/tensor"));
        assertArrayEquals(new int[] {4, 3}, result.sizes());
    }

    private static void blockGemm(byte[] x, Tensor ofX, byte[] weight, Tensor ofWeight, int k, float[] y) {
        int n = weight.length / k;
        int blocks = ofX.sizes()[1];
        float[] left = ofX.toFloats();
        float[] right = ofWeight.toFloats();
        for (int index = 0; index < y.length; index++) {
            double sum = 0;
            for (int p = 0; p < k; p++) {
                sum += FloatFormat.E4M3.decode(x[index / n * k + p])
                        * FloatFormat.E4M3.decode(weight[index % n * k + p])
                        * left[index / n * blocks + p / 128]
                        * right[index % n / 128 * blocks + p / 128];
            }
            y[index] = (float) sum;
        }
    }

    @LayerTest(value = "linear,x=e4m3/1x128,weight=e4m3/128x128", declared = "fp8-e4m3+promote=128")
    void blockFp8(LayerCase layerCase) {
        LayerKernel mine = LayerKernel.ofTensors((inputs, y) -> {
            Tensor x = inputs.get(0);
            Tensor weight = inputs.get(1);
            blockGemm(x.packed(), x.scales(), weight.packed(), weight.scales(), weight.sizes()[1], y);
        });
        layerCase.run(mine).assertPassed();
    }

    @GemmTest(shapes = "conv:2x16x14x14:32x3x3,padding=1")
    void convolution(GemmCase gemmCase) {
        Conv2d conv = (Conv2d) gemmCase.workload().operation();
        Gemm mine = conv.ofFloats((input, weights, output) -> convolve(conv, input, weights, output));
        assertThat(gemmCase.run(mine), withinBudget());
    }

    private static double cosine(double[] x, double[] y) {
        ToDoubleBiFunction<double[], double[]> dot = (u, v) ->
                IntStream.range(0, u.length).mapToDouble(at -> u[at] * v[at]).sum();
        return dot.applyAsDouble(x, y) / Math.sqrt(dot.applyAsDouble(x, x) * dot.applyAsDouble(y, y));
    }

    private final Layer.Reference reference = inputs -> new double[] {cosine(inputs[0], inputs[1])};
    private final LayerKernel layerKernel = LayerKernel.ofDoubles((x, y, result) -> result[0] = (float) cosine(x, y));

    private void linearGelu(float[] x, float[] weight, float[] bias, float[] y) {
        Layer layer = Layer.parse("linear:4x16x256:128,bias,gelu");
        run(Layers.linear(layer, Presets.FP32, Activation.GELU, Layers.Fault.NONE), layer, y, x, weight, bias);
    }

    private void attend(Layer layer, float[] q, float[] k, float[] v, float[] out) {
        run(Attentions.tiled(layer, Recipe.parse("bf16-out16"), 64, Attentions.Fault.NONE), layer, out, q, k, v);
    }

    @LayerTest("linear:4x16x256:128,bias,gelu")
    void feedForward(LayerCase layerCase) {
        layerCase.run((x, weight, bias, y) -> linearGelu(x, weight, bias, y)).assertPassed();
    }

    @LayerTest(value = "attention,causal", declared = "bf16-out16")
    void attention(LayerCase layerCase) {
        assertThat(layerCase.run((q, k, v, out) -> attend(layerCase.layer(), q, k, v, out)), withinBudget());
    }

    @Test
    void custom() {
        Layer cosine =
                Layer.custom("cosine", List.of(new int[] {768}, new int[] {768}), new int[] {1}, reference, 1e-6, 0);
        for (LayerInputs inputs : cosine.standardInputs()) {
            GemmGuard.configured()
                    .check("mine", layerKernel, DeclaredMode.of(FP32), inputs)
                    .assertPassed();
        }
    }

    @GemmTest(declared = "fp32+b=bf16")
    void bf16Weights(GemmCase gemmCase) {
        Limits limits = Limits.because("callers rely on two digits").maxRelative(1e-2);
        gemmCase.withLimits(limits).run(kernel).assertPassed();
    }

    @TestFactory
    Stream<DynamicNode> contract() {
        BlasGemm blas = BlasGemm.ofFloats(Layout.COLUMN_MAJOR, sgemm);
        return GemmSuite.contract(blas.without(Part.OFFSETS).with(Part.REPEATABLE));
    }

    /** Reports a time without spending it, so that no verdict depends on the machine. */
    private static Gemm taking(double seconds) {
        return new Gemm() {
            @Override
            public Matrix multiply(Matrix a, Matrix b) {
                return a;
            }

            @Override
            public Prepared prepare(Matrix a, Matrix b) {
                return new Prepared() {
                    @Override
                    public void run() {}

                    @Override
                    public double time(int calls) {
                        return calls * seconds;
                    }
                };
            }
        };
    }

    @Test
    void timing() {
        Gemm kernel = taking(0.01);
        Gemm oldKernel = taking(0.02);
        assertThat(kernel, fasterThan(oldKernel, 1.5).at(Shape.of(128, 128, 128)));
        assertThat(kernel, firstCallWithin(5).at(Shape.of(128, 128, 128)));
    }

    @Test
    void study() {
        Study study = Study.of("solver", solver).atMost("residual", 1e-5);
        assertThat(study.run(Backends.named("emulated-a100"), FP32, TF32), meetsLimitsIn(FP32));
    }

    private static void rmsNorm(float[] x, float[] weight, float[] y, float epsilon) {
        for (int row = 0; row < x.length; row += weight.length) {
            float squares = 0;
            for (int at = 0; at < weight.length; at++) {
                squares += x[row + at] * x[row + at];
            }
            for (int at = 0; at < weight.length; at++) {
                y[row + at] = x[row + at] / (float) Math.sqrt(squares / weight.length + epsilon) * weight[at];
            }
        }
    }

    @LayerTest("rms-norm,epsilon=1e-6")
    void builtInNorm(LayerCase test) {
        test.run((x, weight, y) -> rmsNorm(x, weight, y, 1e-6f)).assertPassed();
    }

    @FormulaTest
    void scalesInPlace(FormulaCase test) {
        test.inPlace("x")
                .run(test.matrix("x").times(3), (x, sameArray) -> {
                    for (int at = 0; at < x.length; at++) {
                        x[at] *= 3;
                    }
                })
                .assertPassed();
    }

    private static float[] softmaxOf(float[] row) {
        float largest = Float.NEGATIVE_INFINITY;
        for (float value : row) {
            largest = Math.max(largest, value);
        }
        float sum = 0;
        for (int at = 0; at < row.length; at++) {
            row[at] = (float) Math.exp(row[at] - largest);
            sum += row[at];
        }
        for (int at = 0; at < row.length; at++) {
            row[at] /= sum;
        }
        return row;
    }

    @FormulaTest
    void softmax(FormulaCase test) {
        test.floats(test.matrix("x").softmax()).eachRow(row -> softmaxOf(row)).assertPassed();
    }

    @FormulaTest(without = {"short", "heavy-tailed"})
    void sine(FormulaCase test) {
        test.floats(test.matrix("x").between(-3, 3).sin())
                .eachNumber(x -> (float) Math.sin(x))
                .assertPassed();
    }

    @FormulaTest
    void logOnePlus(FormulaCase test) {
        test.doubles(test.matrix("x").between(-1, 1e300).log1p())
                .eachNumber(Math::log1p)
                .assertPassed();
    }

    private static void solve(float[] a, float[] b, float[] x, int n) {
        CommonOps_FDRM.solve(FMatrixRMaj.wrap(n, n, a), FMatrixRMaj.wrap(n, 1, b), FMatrixRMaj.wrap(n, 1, x));
    }

    @LayerTest("solve")
    void solves(LayerCase test) {
        test.run((a, b, x) -> solve(a, b, x, test.length())).assertPassed();
    }
}
