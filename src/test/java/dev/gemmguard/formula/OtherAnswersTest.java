package dev.gemmguard.formula;

import static dev.gemmguard.Status.FAILED;
import static dev.gemmguard.Status.PASSED;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Results that differ from the formula's own, and are right. */
class OtherAnswersTest {
    private final Formula formula = new Formula();

    private static void expect(Status status, LayerInputs inputs, Consumer<List<float[]>> kernel) {
        Entry entry = Checks.run(inputs, "fp32", LayerKernel.ofArrays(kernel)).get(0);
        assertEquals(status, entry.status(), entry::toString);
    }

    private static Consumer<List<float[]>> giving(float... values) {
        return arrays -> System.arraycopy(values, 0, arrays.get(arrays.size() - 1), 0, values.length);
    }

    @Test
    void welford_s_method_is_a_variance() {
        LayerInputs inputs = Layer.of(
                        "variance", formula, formula.input("x", 32, 1024).variance())
                .seeded("offset", 0);
        expect(PASSED, inputs, arrays -> {
            for (int row = 0; row < 32; row++) {
                float mean = 0;
                float squares = 0;
                for (int at = 0; at < 1024; at++) {
                    float value = arrays.get(0)[row * 1024 + at];
                    float step = value - mean;
                    mean += step / (float) (at + 1);
                    squares += step * (value - mean);
                }
                arrays.get(1)[row] = squares / 1024;
            }
        });
    }

    @Test
    void equal_values_may_be_listed_in_any_order() {
        LayerInputs inputs = Layer.of("top", formula, formula.input("x", 1, 5).topPlaces(2))
                .inputs("tied", Tensor.of(new float[] {7, 1, 7, 7, 2}, 1, 5));
        expect(PASSED, inputs, giving(3, 0));
        expect(FAILED, inputs, giving(3, 3));
        expect(FAILED, inputs, giving(3, 4));
    }

    @Test
    void where_frees_the_other_elements_alone() {
        Term x = formula.input("x", 1, 3);
        Tensor values = Tensor.of(new float[] {1, 2, 3}, 1, 3);
        LayerInputs inputs = Layer.of("padded", formula, x.times(2).where(x.lessThan(Term.of(3))))
                .inputs("given", values);
        expect(PASSED, inputs, giving(2, 4));
        expect(FAILED, inputs, giving(2, 5, 6));
        LayerInputs none =
                Layer.of("none", formula, x.where(x.lessThan(Term.of(0)))).inputs("given", values);
        assertThat(Checks.error(() -> expect(PASSED, none, giving())), containsString("selects no element"));
    }

    @Test
    void places_of_one_row_serve_every_row() {
        Term x = formula.input("x", 2, 3);
        LayerInputs inputs = Layer.of("at", formula, x.at(Term.of(Tensor.of(new long[] {2, 0}, 1, 2))))
                .inputs("given", Tensor.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3));
        expect(PASSED, inputs, giving(3, 1, 6, 4));
        Term tooMany = Term.of(Tensor.of(new long[3], 3, 1));
        assertThat(Checks.error(() -> x.at(tooMany)), containsString("broadcast"));
    }
}
