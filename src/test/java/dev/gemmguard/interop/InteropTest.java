package dev.gemmguard.interop;

import static dev.gemmguard.junit.GemmMatchers.computesIn;
import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.gemmguard.Status;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.contract.Contract;
import dev.gemmguard.junit.GemmCase;
import dev.gemmguard.junit.GemmTest;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Conv2d;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.testing.Checks;
import dev.ludovic.netlib.JavaBLAS;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.bytedeco.pytorch.global.torch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InteropTest {
    private static final Shape SHAPE = Shape.of(64, 96, 512);

    @GemmTest
    void real_libraries_pass_as_fp32(GemmCase gemmCase) throws OrtException {
        try (OrtSession session = OnnxModels.matMul()) {
            new TreeMap<>(Map.of(
                            "ojalgo",
                            Libraries.ojAlgo(),
                            "onnxruntime",
                            Libraries.onnxMatMul(session),
                            "pytorch",
                            Libraries.pytorch(),
                            "openblas-interop",
                            Backends.gemm("openblas", FP32)))
                    .forEach((name, gemm) -> {
                        assertThat(gemmCase.run(name, gemm), withinBudget());
                        assertEquals(
                                "fp32",
                                Probe.measure(gemm, gemmCase.workload().operation())
                                        .name(),
                                name);
                    });
        }
    }

    @GemmTest(
            shapes = {
                "conv:2x16x14x14:32x3x3,padding=1",
                "conv:1x8x15x13:12x3x2,stride=2,dilation=2,groups=4",
                "conv:1x6x9x9:6x3x3,groups=6",
                "conv:3x32x5x5:8x1x1"
            })
    void onnx_runtime_s_convolution_passes_as_fp32(GemmCase gemmCase) throws OrtException {
        Conv2d conv = (Conv2d) gemmCase.workload().operation();
        try (OrtSession session = OnnxModels.conv(conv)) {
            assertThat(gemmCase.run("onnxruntime", Libraries.onnxConv(session, conv)), withinBudget());
            assertThat(Libraries.onnxConv(session, conv), computesIn(FP32).at(conv));
        }
    }

    @ParameterizedTest
    @CsvSource({"BFloat16,bf16-out16", "Half,fp16-out16"})
    void pytorch_s_autocast_is_caught_and_named(torch.ScalarType type, String mode) {
        Gemm autocast = Libraries.pytorchWithAutocast(type);
        assertThat(
                Checks.check(autocast, FP32, Workload.of(Values.NORMAL, SHAPE)).findings(),
                hasItem(startsWith("declared fp32, ran " + mode)));
        assertThat(
                Checks.check(autocast, PrecisionMode.parse(mode), Workload.of(Values.NORMAL, SHAPE))
                        .findings(),
                empty());
    }

    private static List<Contract.Result> failures(BlasGemm gemm) {
        return Contract.of(gemm).run().stream()
                .filter(result -> result.status() == Status.FAILED)
                .toList();
    }

    @Test
    void openblas_keeps_the_contract() {
        // Whether it reads A when alpha is 0 depends on the processor's kernel.
        assertThat(
                failures(Backends.named("openblas").blas(FP32).without(BlasGemm.Part.ALPHA_ZERO_IGNORES_INPUTS)),
                empty());
    }

    @Test
    void netlib_2_2_1_keeps_the_contract() {
        BlasGemm netlib = Libraries.netlib(JavaBLAS.getInstance());
        assertThat(failures(netlib.without(BlasGemm.Part.EMPTY_SIZES)), empty());
        // Its bounds check rejects k = 0, which the reference BLAS allows.
        assertThat(Contract.of(netlib).run("empty-sizes").message(), containsString("Index -1 out of bounds"));
    }

    @Test
    void the_contract_finds_and_shrinks_the_bug_in_netlib_2_2_0() throws Exception {
        URL[] jars = {
            Path.of(System.getProperty("netlib.folder"), "blas-2.2.0.jar")
                    .toUri()
                    .toURL(),
            org.netlib.util.doubleW.class.getProtectionDomain().getCodeSource().getLocation()
        };
        try (URLClassLoader old = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader())) {
            Object blas = old.loadClass("dev.ludovic.netlib.JavaBLAS")
                    .getMethod("getInstance")
                    .invoke(null);
            java.lang.reflect.Method sgemm = Arrays.stream(
                            old.loadClass("dev.ludovic.netlib.BLAS").getMethods())
                    .filter(method -> method.getName().equals("sgemm") && method.getParameterCount() == 16)
                    .findFirst()
                    .orElseThrow();
            Object adapted = java.lang.reflect.Proxy.newProxyInstance(
                    getClass().getClassLoader(),
                    new Class<?>[] {dev.ludovic.netlib.BLAS.class},
                    (proxy, method, arguments) -> sgemm.invoke(blas, arguments));
            dev.ludovic.netlib.BLAS faulty = (dev.ludovic.netlib.BLAS) adapted;
            assertArrayEquals(new float[] {1, 2, 3, 10, 20, 30, 100, 200, 300}, outerProduct(JavaBLAS.getInstance()));
            assertArrayEquals(new float[] {1, 2, 3, 10, 200, 30, 100, 0, 300}, outerProduct(faulty));
            assertThat(Contract.of(Libraries.netlib(faulty)).run("sizes").message(), startsWith("at 3x3x1,NN"));
        }
    }

    private static float[] outerProduct(dev.ludovic.netlib.BLAS blas) {
        float[] c = new float[9];
        blas.sgemm("N", "N", 3, 3, 1, 1, new float[] {1, 2, 3}, 0, 3, new float[] {1, 10, 100}, 0, 1, 0, c, 0, 3);
        return c;
    }
}
