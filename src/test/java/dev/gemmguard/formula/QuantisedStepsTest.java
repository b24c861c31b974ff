package dev.gemmguard.formula;

import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Quantising is noise of its own size in any formula, and a formula can restart from its results. */
class QuantisedStepsTest {
    private static final int ROWS = 24;
    private static final int WIDTH = 64;
    private static final int LAYERS = 4;

    private static Layer layers(UnaryOperator<Term> stored) {
        Formula formula = new Formula();
        Term x = formula.input("x", ROWS, WIDTH);
        Term weight = formula.input("weight", WIDTH, WIDTH);
        Term[] results = new Term[LAYERS];
        for (int layer = 0; layer < LAYERS; layer++) {
            x = stored.apply(x).matmul(weight).div(8).tanh().named("layer" + layer);
            results[layer] = x;
        }
        return Layer.of("layers", formula, results);
    }

    private static Dense quantised(Dense values, String format) {
        return format.isEmpty() ? values : Lines.quantise(values, Scheme.parse(format), "values");
    }

    /** One layer, if it is not -1, is 1% too large. */
    private static LayerKernel kernel(String ofActivations, String ofWeight, int faulty) {
        return LayerKernel.ofArrays(arrays -> {
            Dense x = Dense.wrap(ROWS, WIDTH, arrays.get(0));
            Dense weight = quantised(Dense.wrap(WIDTH, WIDTH, arrays.get(1)).transposed(), ofWeight)
                    .transposed();
            for (int layer = 0; layer < LAYERS; layer++) {
                double factor = layer == faulty ? 1.01 : 1;
                x = Dense.wrap(ROWS, WIDTH, Float64Product.ejml(quantised(x, ofActivations), weight))
                        .map(false, sum -> factor * Math.tanh(sum / 8));
                System.arraycopy(x.toFloats(), 0, arrays.get(2 + layer), 0, x.size());
            }
        });
    }

    private static List<Entry> judge(Layer layer, String mode, LayerKernel kernel) {
        return Checks.run(layer.seeded("normal", 0), mode, kernel);
    }

    @ParameterizedTest
    @CsvSource({"q8_0, PASSED", "'', PASSED", "mxfp8, FAILED"})
    void a_stored_value_may_be_quantised(String ran, Status status) {
        assertEquals(
                status,
                judge(layers(x -> x.storedIn("q8_0")), "fp32", kernel(ran, "", -1))
                        .get(0)
                        .status());
    }

    @ParameterizedTest
    @CsvSource({
        "fp32+a=int8/row, int8/row, '', PASSED",
        "fp32+a=int8/tensor, int8/tensor, '', PASSED",
        "fp32+a=int8/row, int8/row, mxfp8, FAILED",
        "fp32+in=mxfp8, mxfp8, mxfp8, PASSED",
        "fp8-e4m3+in=e4m3/row, e4m3/row, e4m3/row, PASSED",
        "fp32+a=q8_0, mxfp8, '', FAILED"
    })
    void a_mode_may_quantise_the_products(String mode, String ofActivations, String ofWeight, Status status) {
        Entry entry =
                judge(layers(x -> x), mode, kernel(ofActivations, ofWeight, -1)).get(0);
        assertEquals(status, entry.status(), entry::toString);
    }

    @Test
    void a_formula_that_restarts_fails_at_one_result() {
        Function<Layer, List<String>> failing = layer -> judge(layer, "fp32", kernel("", "", 1)).stream()
                .filter(Entry::failed)
                .map(entry -> entry.name().replaceFirst(".*/", ""))
                .toList();
        assertEquals(List.of("layer1", "layer2", "layer3"), failing.apply(layers(x -> x)));
        assertEquals(List.of("layer1"), failing.apply(layers(x -> x).restarting()));
    }

    @FormulaTest(lengths = 16)
    void a_formula_test_restarts_too(FormulaCase test) {
        Term shifted = test.matrix("x").plus(1).named("shifted");
        CaseResult result = test.restarting()
                .run(List.of(shifted, shifted.div(3).named("third")), arrays -> {
                    for (int at = 0; at < arrays.get(0).length; at++) {
                        arrays.get(1)[at] = arrays.get(0)[at] + 1;
                        arrays.get(2)[at] = arrays.get(1)[at] / 3;
                    }
                });
        assertThat(result, withinBudget());
    }
}
