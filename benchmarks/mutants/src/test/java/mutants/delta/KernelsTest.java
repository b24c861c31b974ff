package mutants.delta;

import static mutants.plain.Plain.map;
import static mutants.plain.Plain.widen;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Random;
import mutants.heldout.BinaryCrossEntropy;
import mutants.heldout.BlockedCovariance;
import mutants.heldout.CanberraDistance;
import mutants.heldout.ChebyshevDistance;
import mutants.heldout.ClipByNorm;
import mutants.heldout.CubicWeight;
import mutants.heldout.Hypot;
import mutants.heldout.Log1mExp;
import mutants.heldout.ManhattanDistance;
import mutants.heldout.MinMaxScale;
import mutants.heldout.MomentUpdate;
import mutants.heldout.PairwiseGeometricMean;
import mutants.heldout.PairwiseRms;
import mutants.heldout.Sigmoid;
import mutants.heldout.Sinc;
import mutants.heldout.Skewness;
import mutants.heldout.SoftThreshold;
import mutants.heldout.SrgbToLinear;
import mutants.heldout.SwiGlu;
import mutants.heldout.Trapezoid;
import mutants.heldout.WeightedMean;
import mutants.plain.Plain;
import org.junit.jupiter.api.Test;

/** Compares each held-out kernel with its plain version without GemmGuard: normal data and a fixed delta. */
class KernelsTest {
    private static final int[] LENGTHS = {1, 7, 64, 1000};

    private final Random random = new Random(42);

    @Test
    void manhattanDistance() {
        for (int length : LENGTHS) {
            float[] a = floats(length);
            float[] b = floats(length);
            assertEquals(Plain.manhattanDistance(a, b), ManhattanDistance.apply(a, b), 1e-4);
        }
    }

    @Test
    void chebyshevDistance() {
        for (int length : LENGTHS) {
            float[] a = floats(length);
            float[] b = floats(length);
            assertEquals(Plain.chebyshevDistance(a, b), ChebyshevDistance.apply(a, b), 1e-4);
        }
    }

    @Test
    void momentUpdate() {
        for (int length : LENGTHS) {
            float[] moment = floats(length);
            float[] gradient = floats(length);
            assertArrayEquals(Plain.momentUpdate(moment, gradient), widen(MomentUpdate.apply(moment, gradient)), 1e-4);
        }
    }

    @Test
    void weightedMean() {
        for (int length : LENGTHS) {
            double[] x = doubles(length);
            double[] weight = map(doubles(length), Math::abs);
            assertEquals(Plain.weightedMean(x, weight), WeightedMean.apply(x, weight), 1e-9);
        }
    }

    @Test
    void clipByNorm() {
        for (int length : LENGTHS) {
            double[] x = doubles(length);
            assertArrayEquals(Plain.clipByNorm(x), ClipByNorm.apply(x), 1e-9);
        }
    }

    @Test
    void pairwiseRms() {
        for (int length : LENGTHS) {
            float[] x = floats(length);
            assertEquals(Plain.pairwiseRms(x), PairwiseRms.apply(x), 1e-4);
        }
    }

    @Test
    void blockedCovariance() {
        for (int length : LENGTHS) {
            double[] x = doubles(length);
            double[] y = doubles(length);
            assertEquals(Plain.blockedCovariance(x, y), BlockedCovariance.apply(x, y), 1e-9);
        }
    }

    @Test
    void pairwiseGeometricMean() {
        for (int length : LENGTHS) {
            double[] x = map(doubles(length), Math::abs);
            assertEquals(Plain.pairwiseGeometricMean(x), PairwiseGeometricMean.apply(x), 1e-9);
        }
    }

    @Test
    void sigmoid() {
        for (int length : LENGTHS) {
            float[] x = floats(length);
            assertArrayEquals(map(widen(x), Plain::sigmoid), widen(map(x, Sigmoid::apply)), 1e-4);
        }
    }

    @Test
    void softThreshold() {
        for (int length : LENGTHS) {
            float[] x = floats(length);
            assertArrayEquals(map(widen(x), Plain::softThreshold), widen(map(x, SoftThreshold::apply)), 1e-4);
        }
    }

    @Test
    void cubicWeight() {
        for (int length : LENGTHS) {
            float[] x = floats(length);
            assertArrayEquals(map(widen(x), Plain::cubicWeight), widen(map(x, CubicWeight::apply)), 1e-4);
        }
    }

    @Test
    void log1mExp() {
        for (int length : LENGTHS) {
            double[] x = map(doubles(length), value -> -Math.abs(value));
            assertArrayEquals(map(x, Plain::log1mExp), map(x, Log1mExp::apply), 1e-9);
        }
    }

    @Test
    void sinc() {
        for (int length : LENGTHS) {
            double[] x = doubles(length);
            assertArrayEquals(map(x, Plain::sinc), map(x, Sinc::apply), 1e-9);
        }
    }

    @Test
    void srgbToLinear() {
        for (int length : LENGTHS) {
            float[] x = map(floats(length), value -> (float) Plain.sigmoid(value));
            assertArrayEquals(map(widen(x), Plain::srgbToLinear), widen(map(x, SrgbToLinear::apply)), 1e-4);
        }
    }

    @Test
    void hypot() {
        for (int length : LENGTHS) {
            double[] x = doubles(length);
            double[] y = doubles(length);
            assertArrayEquals(map(x, y, Plain::hypot), map(x, y, Hypot::apply), 1e-9);
        }
    }

    @Test
    void binaryCrossEntropy() {
        for (int length : LENGTHS) {
            float[] logit = floats(length);
            float[] target = map(floats(length), value -> (float) Plain.sigmoid(value));
            assertArrayEquals(
                    map(widen(logit), widen(target), Plain::binaryCrossEntropy),
                    widen(map(logit, target, BinaryCrossEntropy::apply)),
                    1e-4);
        }
    }

    @Test
    void swiGlu() {
        for (int length : LENGTHS) {
            float[] gate = floats(length);
            float[] up = floats(length);
            assertArrayEquals(Plain.swiGlu(gate, up), widen(SwiGlu.apply(gate, up)), 1e-4);
        }
    }

    @Test
    void minMaxScale() {
        for (int length : LENGTHS) {
            float[] x = floats(length);
            assertArrayEquals(Plain.minMaxScale(x), widen(MinMaxScale.apply(x)), 1e-4);
        }
    }

    @Test
    void canberraDistance() {
        for (int length : LENGTHS) {
            double[] a = doubles(length);
            double[] b = doubles(length);
            assertEquals(Plain.canberraDistance(a, b), CanberraDistance.apply(a, b), 1e-9);
        }
    }

    @Test
    void skewness() {
        for (int length : LENGTHS) {
            double[] x = doubles(length);
            assertEquals(Plain.skewness(x), Skewness.apply(x), 1e-9);
        }
    }

    @Test
    void trapezoid() {
        for (int length : LENGTHS) {
            double[] y = doubles(length);
            double[] x = doubles(length);
            assertEquals(Plain.trapezoid(y, x), Trapezoid.apply(y, x), 1e-9);
        }
    }

    private float[] floats(int length) {
        float[] values = new float[length];
        for (int i = 0; i < length; i++) {
            values[i] = (float) random.nextGaussian();
        }
        return values;
    }

    private double[] doubles(int length) {
        double[] values = new double[length];
        for (int i = 0; i < length; i++) {
            values[i] = random.nextGaussian();
        }
        return values;
    }
}
