package dev.gemmguard.junit;

import dev.gemmguard.formula.Term;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.kernel.ArrayType;
import dev.gemmguard.suite.CaseResult;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

/** Holds a function of doubles to a formula. Get it from {@link FormulaCase#doubles}. */
public final class DoubleFunctions extends RowFunctions<double[]> {
    DoubleFunctions(FormulaCase testCase, Term result) {
        super(testCase, result, ArrayType.DOUBLES);
    }

    public CaseResult eachNumber(DoubleUnaryOperator function) {
        return ofNumbers(1, (x, unused) -> function.applyAsDouble(x));
    }

    public CaseResult eachTwoNumbers(DoubleBinaryOperator function) {
        return ofNumbers(2, function);
    }

    @Override
    LayerKernel kernel(LayerKernel.AnyInputs<double[]> loop) {
        return LayerKernel.ofDoubles(loop);
    }
}
