package mutants.plain;

import static dev.gemmguard.junit.GemmAssertions.assertComputes;
import static mutants.plain.Plain.map;
import static mutants.plain.Plain.widen;

import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;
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

/** Holds each held-out kernel to its plain version, on GemmGuard's rows. */
class KernelsTest {
    @FormulaTest
    void manhattanDistance(FormulaCase test) {
        float[] a = test.floatRow("a");
        float[] b = test.floatRow("b");
        assertComputes(() -> ManhattanDistance.apply(a, b), () -> Plain.manhattanDistance(a, b));
    }

    @FormulaTest
    void chebyshevDistance(FormulaCase test) {
        float[] a = test.floatRow("a");
        float[] b = test.floatRow("b");
        assertComputes(() -> ChebyshevDistance.apply(a, b), () -> Plain.chebyshevDistance(a, b));
    }

    @FormulaTest
    void momentUpdate(FormulaCase test) {
        float[] moment = test.floatRow("moment");
        float[] gradient = test.floatRow("gradient");
        assertComputes(() -> MomentUpdate.apply(moment, gradient), () -> Plain.momentUpdate(moment, gradient));
    }

    @FormulaTest
    void weightedMean(FormulaCase test) {
        double[] x = test.doubleRow("x");
        double[] weight = test.doubleRow(test.positive("weight", test.rows(), test.length()));
        assertComputes(() -> WeightedMean.apply(x, weight), () -> Plain.weightedMean(x, weight));
    }

    @FormulaTest
    void clipByNorm(FormulaCase test) {
        double[] x = test.doubleRow("x");
        assertComputes(() -> ClipByNorm.apply(x), () -> Plain.clipByNorm(x));
    }

    @FormulaTest
    void pairwiseRms(FormulaCase test) {
        float[] x = test.floatRow("x");
        assertComputes(() -> PairwiseRms.apply(x), () -> Plain.pairwiseRms(x));
    }

    @FormulaTest
    void blockedCovariance(FormulaCase test) {
        double[] x = test.doubleRow("x");
        double[] y = test.doubleRow("y");
        assertComputes(() -> BlockedCovariance.apply(x, y), () -> Plain.blockedCovariance(x, y));
    }

    @FormulaTest
    void pairwiseGeometricMean(FormulaCase test) {
        double[] x = test.doubleRow(test.positive("x", test.rows(), test.length()));
        assertComputes(() -> PairwiseGeometricMean.apply(x), () -> Plain.pairwiseGeometricMean(x));
    }

    @FormulaTest
    void sigmoid(FormulaCase test) {
        float[] x = test.floatRow("x");
        assertComputes(() -> map(x, Sigmoid::apply), () -> map(widen(x), Plain::sigmoid));
    }

    @FormulaTest
    void softThreshold(FormulaCase test) {
        float[] x = test.floatRow("x");
        assertComputes(() -> map(x, SoftThreshold::apply), () -> map(widen(x), Plain::softThreshold));
    }

    @FormulaTest
    void cubicWeight(FormulaCase test) {
        float[] x = test.floatRow("x");
        assertComputes(() -> map(x, CubicWeight::apply), () -> map(widen(x), Plain::cubicWeight));
    }

    @FormulaTest
    void log1mExp(FormulaCase test) {
        double[] x = test.doubleRow(test.matrix("x").between(-1e300, 0));
        assertComputes(() -> map(x, Log1mExp::apply), () -> map(x, Plain::log1mExp));
    }

    @FormulaTest
    void sinc(FormulaCase test) {
        double[] x = test.doubleRow("x");
        assertComputes(() -> map(x, Sinc::apply), () -> map(x, Plain::sinc));
    }

    @FormulaTest
    void srgbToLinear(FormulaCase test) {
        float[] x = test.floatRow(test.matrix("x").between(0, 1));
        assertComputes(() -> map(x, SrgbToLinear::apply), () -> map(widen(x), Plain::srgbToLinear));
    }

    @FormulaTest
    void hypot(FormulaCase test) {
        double[] x = test.doubleRow("x");
        double[] y = test.doubleRow("y");
        assertComputes(() -> map(x, y, Hypot::apply), () -> map(x, y, Plain::hypot));
    }

    @FormulaTest
    void binaryCrossEntropy(FormulaCase test) {
        float[] logit = test.floatRow("logit");
        float[] target = test.floatRow(test.matrix("target").between(0, 1));
        assertComputes(
                () -> map(logit, target, BinaryCrossEntropy::apply),
                () -> map(widen(logit), widen(target), Plain::binaryCrossEntropy));
    }

    @FormulaTest
    void swiGlu(FormulaCase test) {
        float[] gate = test.floatRow("gate");
        float[] up = test.floatRow("up");
        assertComputes(() -> SwiGlu.apply(gate, up), () -> Plain.swiGlu(gate, up));
    }

    @FormulaTest
    void minMaxScale(FormulaCase test) {
        float[] x = test.floatRow("x");
        assertComputes(() -> MinMaxScale.apply(x), () -> Plain.minMaxScale(x));
    }

    @FormulaTest
    void canberraDistance(FormulaCase test) {
        double[] a = test.doubleRow("a");
        double[] b = test.doubleRow("b");
        assertComputes(() -> CanberraDistance.apply(a, b), () -> Plain.canberraDistance(a, b));
    }

    @FormulaTest
    void skewness(FormulaCase test) {
        double[] x = test.doubleRow("x");
        assertComputes(() -> Skewness.apply(x), () -> Plain.skewness(x));
    }

    @FormulaTest
    void trapezoid(FormulaCase test) {
        double[] y = test.doubleRow("y");
        double[] x = test.doubleRow("x");
        assertComputes(() -> Trapezoid.apply(y, x), () -> Plain.trapezoid(y, x));
    }
}
