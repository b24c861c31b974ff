package dev.gemmguard.junit;

import dev.gemmguard.formula.Term;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.kernel.ArrayType;
import dev.gemmguard.suite.CaseResult;

/** Holds a function of floats to a formula. Get it from {@link FormulaCase#floats}. */
public final class FloatFunctions extends RowFunctions<float[]> {
    FloatFunctions(FormulaCase testCase, Term result) {
        super(testCase, result, ArrayType.FLOATS);
    }

    /** A function of one float. */
    @FunctionalInterface
    public interface OfOneNumber {
        float apply(float x);
    }

    /** A function of two floats. */
    @FunctionalInterface
    public interface OfTwoNumbers {
        float apply(float a, float b);
    }

    public CaseResult eachNumber(OfOneNumber function) {
        return ofNumbers(1, (x, unused) -> function.apply((float) x));
    }

    public CaseResult eachTwoNumbers(OfTwoNumbers function) {
        return ofNumbers(2, (a, b) -> function.apply((float) a, (float) b));
    }

    @Override
    LayerKernel kernel(LayerKernel.AnyInputs<float[]> loop) {
        return LayerKernel.ofFloats(loop);
    }
}
