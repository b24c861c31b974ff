package dev.gemmguard.formula;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.testing.Checks;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a formula declares lets that loss through, and no larger one. */
class DeclaredStepsTest {
    private static Status status(UnaryOperator<Term> declare, String mode, DoubleUnaryOperator spoil) {
        Formula formula = new Formula();
        Layer layer = Layer.of(
                "exp", formula, declare.apply(formula.input("x", 16, 64).exp()).times(3));
        LayerKernel kernel = LayerKernel.ofArrays(arrays -> IntStream.range(0, 16 * 64)
                .forEach(at -> arrays.get(1)[at] = (float) (3 * spoil.applyAsDouble(Math.exp(arrays.get(0)[at])))));
        return Checks.run(layer.seeded("normal", 0), mode, kernel).get(0).status();
    }

    @Test
    void a_stored_value() {
        assertEquals(Status.FAILED, status(term -> term, "fp32", FloatFormat.FP16::round));
        assertEquals(Status.PASSED, status(term -> term.storedIn("fp16"), "fp32", FloatFormat.FP16::round));
        assertEquals(Status.FAILED, status(term -> term.storedIn("fp16"), "fp32", FloatFormat.BF16::round));
    }

    @Test
    void an_approximation() {
        assertEquals(Status.PASSED, status(term -> term.within(1e-4), "fp32", value -> value * (1 + 9e-5)));
        assertEquals(Status.FAILED, status(term -> term.within(1e-4), "fp32", value -> value * (1 + 1e-3)));
        assertEquals(Status.PASSED, status(term -> term, "fp32+functions=11", FloatFormat.TF32::round));
        assertEquals(Status.FAILED, status(term -> term, "fp32+functions=14", FloatFormat.BF16::round));
    }
}
