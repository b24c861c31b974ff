package dev.gemmguard.accuracy.internal.fingerprint;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SlopeTest {
    private static final double[] ALONG = new Random(1).doubles(200, -1, 1).toArray();
    private static final double[] PREDICTED = new Random(2).doubles(200, -1, 1).toArray();

    private static Slope fit(double share, double noise) {
        Random random = new Random(3);
        double[] errors = IntStream.range(0, 200)
                .mapToDouble(at -> share * PREDICTED[at] + 50 * ALONG[at] + noise * random.nextGaussian())
                .toArray();
        return Slope.fit(errors, PREDICTED, Slope.basis(List.of(ALONG)), List.of());
    }

    @Test
    void finds_the_share_of_a_prediction_whatever_lies_along_an_ignored_direction() {
        assertEquals(0.75, fit(0.75, 0).value(), 1e-12);
        assertEquals(0, fit(0.75, 0).residual(), 1e-10);
    }

    @Test
    void its_error_is_the_noise_over_the_length_of_the_prediction() {
        assertEquals(1, fit(1, 0.1).error() * Slope.length(PREDICTED) / 0.1, 0.2);
    }

    @Test
    void is_one_or_not_one_only_beyond_chance() {
        assertEquals(
                List.of(true, false, false),
                Stream.of(fit(1, 0.1), fit(0, 0.1), fit(1, 10))
                        .map(Slope::isOne)
                        .toList());
        assertEquals(
                List.of(false, true, false),
                Stream.of(fit(1, 0.1), fit(0, 0.1), fit(0, 10))
                        .map(Slope::rulesOutOne)
                        .toList());
    }
}
