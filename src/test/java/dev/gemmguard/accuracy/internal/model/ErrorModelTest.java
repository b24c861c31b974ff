package dev.gemmguard.accuracy.internal.model;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.lessThan;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import java.math.BigDecimal;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each constant of the model, against errors that are measured with exact arithmetic. */
class ErrorModelTest {
    private static final int SUMS = 400;

    private static double[] floats(Random random, int count, double mean) {
        return DoubleStream.generate(() -> (float) (mean + random.nextGaussian()))
                .limit(count)
                .toArray();
    }

    private static double errorOf(double sum, double[] x, double[] y) {
        return IntStream.range(0, x.length)
                .mapToObj(p -> new BigDecimal(x[p]).multiply(new BigDecimal(y[p])))
                .reduce(new BigDecimal(sum), BigDecimal::subtract)
                .doubleValue();
    }

    /** The model gives the largest RMS of honest kernels, so a fused chain lies below 1. */
    @ParameterizedTest
    @CsvSource({
        "fp32, 16, 0, 0.6",
        "fp32, 256, 0, 0.6",
        "fp32, 256, 3, 0.6",
        "tf32, 64, 0, 0.8",
        "bf16-out16, 64, 0, 0.8",
        "fp16-acc16, 256, 0, 0.6"
    })
    void a_chain_s_errors_are_about_one_scale(String name, int k, double mean, double least) {
        Recipe mode = Recipe.parse(name);
        ErrorModel model = new ErrorModel(mode, k, false, false, 1);
        Random random = new Random(k);
        double squares = 0;
        for (int draw = 0; draw < SUMS; draw++) {
            double[] x = floats(random, k, mean);
            double[] y = floats(random, k, mean);
            double sum = 0;
            double terms = 0;
            for (int p = 0; p < k; p++) {
                sum = mode.accumulator()
                        .format()
                        .round(sum
                                + mode.a().keep(x[p], mode.rounding())
                                        * mode.b().keep(y[p], mode.rounding()));
                terms += Math.pow(x[p] * y[p], 2);
            }
            double scale =
                    model.noise(sum, terms, model.usualInputVariance(terms), 0).scale();
            squares += Math.pow(errorOf(mode.output().round(sum), x, y) / scale, 2);
        }
        assertThat(Math.sqrt(squares / SUMS), allOf(greaterThan(least), lessThan(1.1)));
    }

    @Test
    void a_replay_knows_the_exact_error_of_each_order() {
        Random random = new Random(5);
        double[] x = floats(random, 300, 1);
        double[] y = floats(random, 300, 1);
        List<HonestSums.Trace> traces = new HonestSums(Presets.FP32, 1, false).of(x, y);
        assertThat(traces.size(), greaterThan(3));
        traces.forEach(trace -> assertEquals(errorOf(trace.sum(), x, y), trace.error(), 1e-11));
    }

    @Test
    void a_value_that_fits_its_format_earns_no_allowance() {
        Residual residual = new Residual(Input.of(FloatFormat.BF16), false);
        assertEquals(0, residual.of(1.5));
        assertEquals(0x1p-8, residual.of(1 + 0x1p-8));
        assertEquals(0x1p-12, residual.of(1 + 0x1p-20));
    }

    @Test
    void alternating_signs_are_worst_in_lanes_that_collect_one_sign() {
        double[] terms = {1, -1, 1, -1, 1, -1};
        assertEquals(3, Order.CHAIN.energy(terms));
        assertEquals(2 * (1 + 4 + 9) + 9, Order.worstFor(terms).energy(terms));
    }
}
