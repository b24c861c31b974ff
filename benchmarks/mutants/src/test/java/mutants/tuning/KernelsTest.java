package mutants.tuning;

import dev.gemmguard.formula.Term;
import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;

class KernelsTest {
    @FormulaTest
    void softmax(FormulaCase test) {
        test.floats(test.matrix("x").softmax()).eachRow(Softmax::apply).assertPassed();
    }

    @FormulaTest
    void logSumExp(FormulaCase test) {
        test.doubles(test.matrix("x").logSumExp()).eachRow(LogSumExp::apply).assertPassed();
    }

    @FormulaTest
    void onlineSoftmax(FormulaCase test) {
        test.floats(test.matrix("x").softmax()).eachRow(OnlineSoftmax::apply).assertPassed();
    }

    @FormulaTest
    void rmsNorm(FormulaCase test) {
        Term x = test.matrix("x");
        Term norm = x.div(x.square().mean().plus(1e-6).sqrt()).times(test.vector("weight"));
        test.floats(norm).eachTwoRows(RmsNorm::apply).assertPassed();
    }

    @FormulaTest
    void layerNorm(FormulaCase test) {
        Term x = test.matrix("x");
        Term standard = x.minus(x.mean()).div(x.variance().plus(1e-5).sqrt());
        Term norm = standard.times(test.vector("weight")).plus(test.vector("bias"));
        test.floats(norm).eachThreeRows(LayerNorm::apply).assertPassed();
    }

    @FormulaTest
    void l2Normalize(FormulaCase test) {
        Term x = test.matrix("x");
        test.floats(x.div(x.square().sum().sqrt().max(1e-12)))
                .eachRow(L2Normalize::apply)
                .assertPassed();
    }

    @FormulaTest
    void cosineSimilarity(FormulaCase test) {
        Term a = test.matrix("a");
        Term b = test.matrix("b");
        Term norms =
                a.square().sum().sqrt().max(1e-8).times(b.square().sum().sqrt().max(1e-8));
        test.floats(a.times(b).sum().div(norms))
                .eachTwoRows(CosineSimilarity::apply)
                .assertPassed();
    }

    @FormulaTest
    void unrolledDot(FormulaCase test) {
        test.floats(test.matrix("a").times(test.matrix("b")).sum())
                .eachTwoRows(UnrolledDot::apply)
                .assertPassed();
    }

    @FormulaTest
    void blockedSum(FormulaCase test) {
        test.doubles(test.matrix("x").sum()).eachRow(BlockedSum::apply).assertPassed();
    }

    @FormulaTest
    void blockedVariance(FormulaCase test) {
        test.doubles(test.matrix("x").variance())
                .eachRow(BlockedVariance::apply)
                .assertPassed();
    }

    @FormulaTest
    void squaredDistance(FormulaCase test) {
        Term distance = test.matrix("a").minus(test.matrix("b")).square().sum();
        test.floats(distance).eachTwoRows(SquaredDistance::apply).assertPassed();
    }

    @FormulaTest
    void huberLoss(FormulaCase test) {
        Term error = test.matrix("predicted").minus(test.matrix("target")).abs();
        Term loss = error.lessThan(Term.of(1.35))
                .choose(error.square().times(0.5), error.minus(0.5 * 1.35).times(1.35));
        test.floats(loss.mean()).eachTwoRows(HuberLoss::apply).assertPassed();
    }

    @FormulaTest
    void absmaxQuantizer(FormulaCase test) {
        Term x = test.matrix("x");
        Term codes = x.times(Term.of(127).div(x.abs().max().max(1e-10))).round();
        test.floats(codes).eachRow(AbsmaxQuantizer::apply).assertPassed();
    }

    @FormulaTest
    void runningSum(FormulaCase test) {
        test.floats(test.matrix("x").runningSum()).eachRow(RunningSum::apply).assertPassed();
    }

    @FormulaTest
    void softplus(FormulaCase test) {
        test.floats(test.matrix("x").softplus()).eachNumber(Softplus::apply).assertPassed();
    }

    @FormulaTest
    void elu(FormulaCase test) {
        Term x = test.matrix("x");
        test.floats(Term.of(0).lessThan(x).choose(x, x.expm1()))
                .eachNumber(Elu::apply)
                .assertPassed();
    }

    @FormulaTest
    void hardSwish(FormulaCase test) {
        Term x = test.matrix("x");
        test.floats(x.times(x.plus(3).max(0).min(6)).div(6))
                .eachNumber(HardSwish::apply)
                .assertPassed();
    }

    @FormulaTest
    void logSigmoid(FormulaCase test) {
        test.doubles(test.matrix("x").negate().softplus().negate())
                .eachNumber(LogSigmoid::apply)
                .assertPassed();
    }

    // The exponential of every value near 1000 is infinite.
    @FormulaTest(without = "offset")
    void polynomialExp(FormulaCase test) {
        test.floats(test.matrix("x").exp().within(4e-6))
                .eachNumber(PolynomialExp::apply)
                .assertPassed();
    }

    @FormulaTest
    void polynomialTanh(FormulaCase test) {
        test.floats(test.matrix("x").tanh()).eachNumber(PolynomialTanh::apply).assertPassed();
    }

    @FormulaTest
    void asinh(FormulaCase test) {
        test.doubles(test.matrix("x").asinh()).eachNumber(Asinh::apply).assertPassed();
    }

    @FormulaTest
    void logAddExp(FormulaCase test) {
        Term a = test.matrix("a");
        Term b = test.matrix("b");
        Term sum = a.max(b).plus(a.minus(b).abs().negate().softplus());
        test.doubles(sum).eachTwoNumbers(LogAddExp::apply).assertPassed();
    }
}
