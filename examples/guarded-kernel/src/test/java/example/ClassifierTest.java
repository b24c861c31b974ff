package example;

import static dev.gemmguard.junit.GemmMatchers.meetsLimitsIn;
import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.suite.Study;
import dev.gemmguard.suite.StudyResult;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** A classifier whose ROC-AUC does not care about precision. Odd rows are the positive class. */
class ClassifierTest {
    private static final int ROWS = 300;
    private static final int FEATURES = 24;

    /** Logistic regression by gradient descent, scored on fresh data. */
    static Map<String, Double> train(Gemm gemm, long seed) {
        Random random = new Random(seed);
        Matrix data = twoClouds(random);
        double[] weights = new double[FEATURES];
        for (int step = 0; step < 30; step++) {
            double[] misses =
                    gemm.multiply(data, Matrix.of(FEATURES, 1, weights)).toDoubles();
            for (int row = 0; row < ROWS; row++) {
                misses[row] = row % 2 - 1 / (1 + Math.exp(-misses[row]));
            }
            Matrix gradient = gemm.multiply(Matrix.of(1, ROWS, misses), data);
            for (int feature = 0; feature < FEATURES; feature++) {
                weights[feature] += gradient.get(0, feature) / ROWS;
            }
        }
        return Map.of(
                "auc",
                auc(gemm.multiply(twoClouds(random), Matrix.of(FEATURES, 1, weights))
                        .toDoubles()));
    }

    private static Matrix twoClouds(Random random) {
        double[] values = new double[ROWS * FEATURES];
        for (int at = 0; at < values.length; at++) {
            values[at] = random.nextGaussian() + (at / FEATURES % 2 == 1 ? 0.2 : -0.2);
        }
        return Matrix.of(ROWS, FEATURES, values);
    }

    private static double auc(double[] scores) {
        double wins = 0;
        for (int positive = 1; positive < ROWS; positive += 2) {
            for (int negative = 0; negative < ROWS; negative += 2) {
                wins += (1 + Math.signum(scores[positive] - scores[negative])) / 2;
            }
        }
        return wins / (ROWS * ROWS / 4.0);
    }

    @Test
    void isAsGoodInBf16() {
        StudyResult result = Study.of("classifier", ClassifierTest::train)
                .atLeast("auc", 0.8)
                .withinNoise("auc")
                .run(Backends.named("emulated-a100"), FP32, TF32, BF16);
        System.out.println(result);
        assertThat(result, meetsLimitsIn(BF16));
    }
}
