package example;

import static dev.gemmguard.junit.GemmMatchers.meetsLimitsIn;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static dev.gemmguard.precision.PrecisionMode.TF32X3;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.suite.Study;
import dev.gemmguard.suite.StudyResult;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** An iterative solver that TF32 stalls: it cannot correct a residual that it cannot see. */
class SolverTest {
    private static final int N = 96;

    /** Richardson iteration for A x = b, with A near the identity. */
    static Map<String, Double> solve(Gemm gemm, long seed) {
        Random random = new Random(seed);
        double[] a = new double[N * N];
        for (int at = 0; at < a.length; at++) {
            a[at] = (at % (N + 1) == 0 ? 1 : 0) + 0.4 * random.nextGaussian() / Math.sqrt(N);
        }
        double[] b = random.doubles(N).toArray();
        double[] x = new double[N];
        for (int step = 0; step < 40; step++) {
            Matrix ax = gemm.multiply(Matrix.of(N, N, a), Matrix.of(N, 1, x));
            for (int i = 0; i < N; i++) {
                x[i] += b[i] - ax.get(i, 0);
            }
        }
        double residual = 0;
        for (int i = 0; i < N; i++) {
            double left = b[i];
            for (int j = 0; j < N; j++) {
                left -= a[i * N + j] * x[j];
            }
            residual = Math.max(residual, Math.abs(left));
        }
        return Map.of("residual", residual);
    }

    @Test
    void needsMoreThanTf32() {
        StudyResult result = Study.of("solver", SolverTest::solve)
                .atMost("residual", 1e-5)
                .run(Backends.named("emulated-a100"), FP32, TF32X3, TF32);
        System.out.println(result);
        assertThat(result, meetsLimitsIn(FP32));
        assertEquals(Optional.of(TF32X3), result.cheapestMode());
    }
}
