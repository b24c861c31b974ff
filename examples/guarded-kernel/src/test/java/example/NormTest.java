package example;

import dev.gemmguard.formula.Term;
import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;

class NormTest {
    @FormulaTest
    void rmsNorm(FormulaCase test) {
        Term x = test.matrix("x");
        Term weight = test.vector("weight");
        Term norm = x.div(x.square().mean().plus(1e-5).sqrt()).times(weight);
        test.run(norm, MyNorm::apply).assertPassed();
    }
}
