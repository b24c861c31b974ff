package mutants.heldout;

import dev.gemmguard.formula.Term;
import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;

class KernelsTest {
    @FormulaTest
    void manhattanDistance(FormulaCase test) {
        Term gap = test.matrix("a").minus(test.matrix("b")).abs();
        test.floats(gap.sum()).eachTwoRows(ManhattanDistance::apply).assertPassed();
    }

    @FormulaTest
    void chebyshevDistance(FormulaCase test) {
        Term gap = test.matrix("a").minus(test.matrix("b")).abs();
        test.floats(gap.max()).eachTwoRows(ChebyshevDistance::apply).assertPassed();
    }

    @FormulaTest
    void momentUpdate(FormulaCase test) {
        Term next = test.matrix("moment")
                .times(0.999)
                .plus(test.matrix("gradient").square().times(0.001));
        test.floats(next).eachTwoRows(MomentUpdate::apply).assertPassed();
    }

    @FormulaTest
    void weightedMean(FormulaCase test) {
        Term x = test.matrix("x");
        Term weight = test.positive("weight", test.rows(), test.length());
        test.doubles(x.times(weight).sum().div(weight.sum()))
                .eachTwoRows(WeightedMean::apply)
                .assertPassed();
    }

    @FormulaTest
    void clipByNorm(FormulaCase test) {
        Term x = test.matrix("x");
        test.doubles(x.times(5).div(x.square().sum().sqrt().max(5)))
                .eachRow(ClipByNorm::apply)
                .assertPassed();
    }

    @FormulaTest
    void pairwiseRms(FormulaCase test) {
        test.floats(test.matrix("x").square().mean().sqrt())
                .eachRow(PairwiseRms::apply)
                .assertPassed();
    }

    @FormulaTest
    void blockedCovariance(FormulaCase test) {
        Term x = test.matrix("x");
        Term y = test.matrix("y");
        Term covariance = x.minus(x.mean()).times(y.minus(y.mean())).mean();
        test.doubles(covariance).eachTwoRows(BlockedCovariance::apply).assertPassed();
    }

    @FormulaTest
    void pairwiseGeometricMean(FormulaCase test) {
        Term x = test.positive("x", test.rows(), test.length());
        test.doubles(x.log().mean().exp()).eachRow(PairwiseGeometricMean::apply).assertPassed();
    }

    @FormulaTest
    void sigmoid(FormulaCase test) {
        test.floats(test.matrix("x").sigmoid()).eachNumber(Sigmoid::apply).assertPassed();
    }

    @FormulaTest
    void softThreshold(FormulaCase test) {
        Term x = test.matrix("x");
        test.floats(x.minus(x.max(-0.5).min(0.5)))
                .eachNumber(SoftThreshold::apply)
                .assertPassed();
    }

    @FormulaTest
    void cubicWeight(FormulaCase test) {
        Term t = test.matrix("x").abs();
        Term inner = t.times(1.5).minus(2.5).times(t.square()).plus(1);
        Term outer = t.times(-0.5).plus(2.5).times(t).minus(4).times(t).plus(2);
        Term weight =
                t.lessThan(Term.of(1)).choose(inner, t.lessThan(Term.of(2)).choose(outer, Term.of(0)));
        test.floats(weight).eachNumber(CubicWeight::apply).assertPassed();
    }

    @FormulaTest
    void log1mExp(FormulaCase test) {
        Term x = test.matrix("x").between(-1e300, 0);
        Term log = Term.of(-Math.log(2))
                .lessThan(x)
                .choose(x.expm1().negate().log(), x.exp().negate().log1p());
        test.doubles(log).eachNumber(Log1mExp::apply).assertPassed();
    }

    @FormulaTest
    void sinc(FormulaCase test) {
        Term x = test.matrix("x");
        test.doubles(x.equalTo(Term.of(0)).choose(Term.of(1), x.sin().div(x)))
                .eachNumber(Sinc::apply)
                .assertPassed();
    }

    @FormulaTest
    void srgbToLinear(FormulaCase test) {
        Term x = test.matrix("x").between(0, 1);
        Term linear =
                Term.of(0.04045).lessThan(x).choose(x.plus(0.055).div(1.055).pow(2.4), x.div(12.92));
        test.floats(linear).eachNumber(SrgbToLinear::apply).assertPassed();
    }

    @FormulaTest
    void hypot(FormulaCase test) {
        Term length = test.matrix("x").square().plus(test.matrix("y").square()).sqrt();
        test.doubles(length).eachTwoNumbers(Hypot::apply).assertPassed();
    }

    @FormulaTest
    void binaryCrossEntropy(FormulaCase test) {
        Term logit = test.matrix("logit");
        Term target = test.matrix("target").between(0, 1);
        Term loss = logit.softplus().minus(logit.times(target));
        test.floats(loss).eachTwoNumbers(BinaryCrossEntropy::apply).assertPassed();
    }

    @FormulaTest
    void swiGlu(FormulaCase test) {
        test.floats(test.matrix("gate").silu().times(test.matrix("up")))
                .eachTwoRows(SwiGlu::apply)
                .assertPassed();
    }

    @FormulaTest
    void minMaxScale(FormulaCase test) {
        Term x = test.matrix("x");
        test.floats(x.minus(x.min()).div(x.max().minus(x.min()).max(1e-12)))
                .eachRow(MinMaxScale::apply)
                .assertPassed();
    }

    @FormulaTest
    void canberraDistance(FormulaCase test) {
        Term a = test.matrix("a");
        Term b = test.matrix("b");
        Term size = a.abs().plus(b.abs());
        Term distance = Term.of(0)
                .lessThan(size)
                .choose(a.minus(b).abs().div(size), Term.of(0))
                .sum();
        test.doubles(distance).eachTwoRows(CanberraDistance::apply).assertPassed();
    }

    @FormulaTest
    void skewness(FormulaCase test) {
        Term x = test.matrix("x");
        Term skewness = x.minus(x.mean()).pow(3).mean().div(x.variance().pow(1.5));
        test.doubles(skewness).eachRow(Skewness::apply).assertPassed();
    }

    @FormulaTest
    void trapezoid(FormulaCase test) {
        Term y = test.matrix("y");
        Term x = test.matrix("x");
        int n = test.length();
        Term area = x.slice(1, n)
                .minus(x.slice(0, n - 1))
                .times(y.slice(1, n).plus(y.slice(0, n - 1)))
                .sum()
                .div(2);
        test.doubles(area).eachTwoRows(Trapezoid::apply).assertPassed();
    }
}
