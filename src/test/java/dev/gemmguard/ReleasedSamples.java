package dev.gemmguard;

import static dev.gemmguard.junit.GemmMatchers.fasterThan;
import static dev.gemmguard.junit.GemmMatchers.firstCallWithin;
import static dev.gemmguard.junit.GemmMatchers.passes;
import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Cublas;
import dev.gemmguard.junit.GemmCase;
import dev.gemmguard.junit.GemmTest;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.testing.Kernels;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Java samples of earlier releases' manuals that today's no longer has. {@link ManualTest} runs them. */
class ReleasedSamples {
    private final Gemm kernel = Kernels.fp32();

    @GemmTest(shapes = "64x512x4096", workloads = "layers")
    void realData(GemmCase gemmCase) {
        assertThat(gemmCase.run("attention", kernel), withinBudget());
    }

    static List<Workload> layers() {
        Path file = Path.of("src/test/resources/layer.npz");
        return List.of(Workload.of("layer-7", Matrix.read(file, "x"), Matrix.read(file, "w")));
    }

    @Test
    void withoutMatchers() {
        Workload workload = Workload.of(Values.NORMAL, Shape.of(64, 64, 4096));
        CaseResult result = GemmGuard.configured().check("mine", kernel, FP32, workload);
        System.out.println(result.accuracy().orElseThrow().effectiveBits());
        System.out.println(Probe.measure(kernel, workload.operation()).summary());
        result.assertPassed();
    }

    /** Compiled only, because its verdict depends on the machine's load. */
    void timing(Gemm oldKernel) {
        assertThat(kernel, fasterThan(oldKernel, 1.5).at(Shape.of(512, 512, 512)));
        assertThat(kernel, firstCallWithin(5).at(Shape.of(512, 512, 512)));
    }

    /** Compiled only, because it needs a card. */
    void audit(jcuda.jcublas.cublasHandle handle) {
        Gemm control = Backends.gemm("cublas", TF32);
        Shape shape = Shape.of(64, 512, 4096);
        assertThat(GemmGuard.configured().audit("mine", Cublas.onHandle(handle), control, shape), passes());
    }
}
