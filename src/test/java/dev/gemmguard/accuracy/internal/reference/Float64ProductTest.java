package dev.gemmguard.accuracy.internal.reference;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.tensor.internal.Dense;
import java.math.BigDecimal;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class Float64ProductTest {
    private static Dense normal(int rows, int columns, long seed) {
        Random random = new Random(seed);
        return Dense.generate(rows, columns, true, (row, column) -> random.nextGaussian());
    }

    private static BigDecimal exact(Dense a, Dense b, int index) {
        return IntStream.range(0, a.columns())
                .mapToObj(p -> new BigDecimal(a.get(index / b.columns(), p))
                        .multiply(new BigDecimal(b.get(p, index % b.columns()))))
                .reduce(BigDecimal.ZERO, BigDecimal::add);
    }

    @Test
    void the_compensated_product_is_the_exact_one_rounded_once() {
        Dense a = normal(3, 500, 1);
        Dense b = normal(500, 4, 2);
        assertArrayEquals(
                IntStream.range(0, 12)
                        .mapToDouble(index -> exact(a, b, index).doubleValue())
                        .toArray(),
                Float64Product.compensated(a, b));
    }

    @Test
    void sums_of_squares_in_float32_keep_five_digits() {
        Dense a = normal(3, 70, 3).map(true, value -> value * value / 16);
        Dense b = normal(70, 5, 4).map(true, value -> value * value / 16);
        double[] rough = RoughProduct.multiply(a, RowMap.NONE, b, RowMap.NONE);
        IntStream.range(0, 15)
                .forEach(index ->
                        assertEquals(1, rough[index] / exact(a, b, index).doubleValue(), 1e-5));
    }

    @Test
    void a_window_finds_its_elements_in_the_whole_result() {
        Window window =
                Window.all(LayerParser.parseShape("batch:3x4x5x6")).only(2).with(new int[] {1, 3}, new int[] {0, 4});
        assertArrayEquals(
                new double[] {45, 49, 55, 59},
                window.cut(Dense.generate(12, 5, true, (row, column) -> 5 * row + column))
                        .toDoubles());
        assertEquals("batch entry 2, row 3, column 0", window.place(2));
    }
}
