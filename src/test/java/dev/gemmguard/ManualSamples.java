package dev.gemmguard;

import static dev.gemmguard.junit.GemmMatchers.fasterThan;
import static dev.gemmguard.junit.GemmMatchers.firstCallWithin;
import static dev.gemmguard.junit.GemmMatchers.meetsLimitsIn;
import static dev.gemmguard.junit.GemmMatchers.passes;
import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Cublas;
import dev.gemmguard.config.Limits;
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
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.suite.Algorithm;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.Study;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import jcuda.jcublas.cublasHandle;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.TestFactory;

/** The manual's Java samples, here so that they are compiled. {@link ManualTest} keeps the two alike. */
abstract class ManualSamples {
    Gemm kernel;
    Gemm oldKernel;
    BlasGemm.FloatKernel sgemm;
    Algorithm solver;
    cublasHandle handle;

    abstract void convolve(Conv2d conv, float[] input, float[] weights, float[] output);

    @GemmTest(shapes = "64x512x4096", workloads = "layers")
    void realData(GemmCase gemmCase) {
        assertThat(gemmCase.run("attention", kernel), withinBudget());
    }

    static List<Workload> layers() {
        Path file = Path.of("src/test/resources/layer.npz");
        return List.of(Workload.of("layer-7", Matrix.read(file, "x"), Matrix.read(file, "w")));
    }

    void plainMethods() {
        Workload workload = Workload.of(Values.NORMAL, Shape.of(64, 64, 4096));
        CaseResult result = GemmGuard.configured().check("mine", kernel, FP32, workload);
        System.out.println(result.accuracy().orElseThrow().effectiveBits());
        System.out.println(Probe.measure(kernel, workload.operation()).summary());
    }

    @GemmTest(shapes = "conv:2x16x14x14:32x3x3,padding=1")
    void convolution(GemmCase gemmCase) {
        Conv2d conv = (Conv2d) gemmCase.workload().operation();
        Gemm mine = conv.ofFloats((input, weights, output) -> convolve(conv, input, weights, output));
        assertThat(gemmCase.run(mine), withinBudget());
    }

    Layer.Reference reference;
    LayerKernel layerKernel;

    abstract void linearGelu(float[] x, float[] weight, float[] bias, float[] y);

    abstract void attend(Layer layer, float[] q, float[] k, float[] v, float[] out);

    @LayerTest("linear:4x16x256:128,bias,gelu")
    void feedForward(LayerCase layerCase) {
        layerCase.run((x, weight, bias, y) -> linearGelu(x, weight, bias, y)).assertPassed();
    }

    @LayerTest(value = "attention,causal", declared = "bf16-out16")
    void attention(LayerCase layerCase) {
        assertThat(layerCase.run((q, k, v, out) -> attend(layerCase.layer(), q, k, v, out)), withinBudget());
    }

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

    void timing() {
        assertThat(kernel, fasterThan(oldKernel, 1.5).at(Shape.of(512, 512, 512)));
        assertThat(kernel, firstCallWithin(5).at(Shape.of(512, 512, 512)));
    }

    void study() {
        Study study = Study.of("solver", solver).atMost("residual", 1e-5);
        assertThat(study.run(Backends.named("emulated-a100"), FP32, TF32), meetsLimitsIn(FP32));
    }

    void audit() {
        Gemm control = Backends.gemm("cublas", TF32);
        Shape shape = Shape.of(64, 512, 4096);
        assertThat(GemmGuard.configured().audit("mine", Cublas.onHandle(handle), control, shape), passes());
    }
}
