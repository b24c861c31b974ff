package dev.gemmguard.accuracy.internal.budget;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import java.util.List;
import org.junit.jupiter.api.Test;

class TallyTest {
    @Test
    void counts_each_element_s_error_against_the_exact_product() {
        Dense a = Dense.wrap(2, 2, new double[] {3, 4, 0, 0});
        Dense b = Dense.wrap(2, 2, new double[] {1, 1, 1, -1});
        Dense result = Dense.wrap(2, 2, new double[] {7 + 0.7, -1 + 0.25, 0, Double.NaN});
        Oracle oracle = Oracles.of(List.of(a, b), Window.all(Lowering.plain(2, 2, 2)));
        Tally tally = Tally.of(
                new Budget(oracle, Presets.FP32, Checks.tolerance("default", PrecisionMode.FP32), result), result);
        assertEquals(List.of(2L, 1L), List.of(tally.live, tally.notFinite));
        assertEquals(0.7, tally.absolute.value, 1e-15);
        // The second sum cancels, so its size is that of its terms, 5. Its error is toward zero.
        assertEquals(0.1 * 0.1 + 0.05 * 0.05, tally.relativeSquares, 1e-15);
        assertEquals(0.1 - 0.05, tally.signedRelative, 1e-15);
    }
}
