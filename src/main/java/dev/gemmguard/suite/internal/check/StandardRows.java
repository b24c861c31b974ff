package dev.gemmguard.suite.internal.check;

import dev.gemmguard.code.Calculation;
import dev.gemmguard.operation.internal.Case;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * A formula test's data, for lambdas that captured arrays which its case handed out. It travels in place of the plain lambda.
 *
 * @param workload a case of a formula that has those arrays as its inputs, and whose result means nothing
 * @param arrays the ones handed out, in the order of those inputs
 */
@SuppressWarnings("serial") // It is never serialised.
public record StandardRows(Object plain, Case workload, List<Object> arrays, IntPredicate takesLength)
        implements Calculation {
    @Override
    public Object call() {
        throw new UnsupportedOperationException("only its lambda is called");
    }
}
