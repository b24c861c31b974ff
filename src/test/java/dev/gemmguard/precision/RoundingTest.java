package dev.gemmguard.precision;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.BF16X9;
import static dev.gemmguard.precision.PrecisionMode.FP16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP8_E4M3;
import static dev.gemmguard.precision.PrecisionMode.FP8_E5M2;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Halves;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.testing.Checks;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RoundingTest {
    private static final Map<Rounding, RoundingMode> EXACT = Map.of(
            Rounding.NEAREST_EVEN,
            RoundingMode.HALF_EVEN,
            Rounding.NEAREST_AWAY,
            RoundingMode.HALF_UP,
            Rounding.TRUNCATE,
            RoundingMode.DOWN);

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "FP64")
    void a_whole_line_is_kept_as_its_values_are_one_by_one(FloatFormat format) {
        Random random = new Random(2);
        double[] values = DoubleStream.concat(
                        DoubleStream.of(
                                0.0,
                                -0.0,
                                Double.NaN,
                                Double.NEGATIVE_INFINITY,
                                format.max(),
                                format.minNormal(),
                                1e300),
                        random.ints(6000)
                                .mapToDouble(bits -> bits % 3 == 0
                                        ? random.nextGaussian()
                                        : Float.intBitsToFloat(bits & (-1 << random.nextInt(24)))))
                .toArray();
        for (Rounding rounding : Rounding.values()) {
            for (int terms = 1; terms <= 3; terms++) {
                Input input = new Input(format, terms);
                assertArrayEquals(
                        DoubleStream.of(values)
                                .map(value -> input.keep(value, rounding))
                                .toArray(),
                        input.keep(values, rounding));
            }
        }
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "FP64")
    void agrees_with_exact_arithmetic_at_and_around_ties(FloatFormat format) {
        Random random = new Random(1);
        for (int trial = 0; trial < 3000; trial++) {
            int exponent = random.nextInt(format.minExponent() - format.bits() - 3, Math.getExponent(format.max()) + 2);
            double unit = Math.scalb(1.0, Math.max(exponent, format.minExponent()) - format.bits() + 1);
            double drawn = Math.scalb(1 + random.nextDouble(), exponent) * (random.nextBoolean() ? 1 : -1);
            double tie = Math.copySign((Math.floor(Math.abs(drawn) / unit) + 0.5) * unit, drawn);
            for (double value : new double[] {drawn, tie, Math.nextUp(tie), Math.nextDown(tie)}) {
                EXACT.forEach((rounding, mode) -> {
                    double magnitude = new BigDecimal(Math.abs(value))
                                    .divide(new BigDecimal(unit), 0, mode)
                                    .doubleValue()
                            * unit;
                    double overflow = rounding == Rounding.TRUNCATE
                            ? format.max()
                            : List.of(FloatFormat.E4M3, FloatFormat.E4M3FNUZ, FloatFormat.E5M2FNUZ)
                                            .contains(format)
                                    ? Double.NaN
                                    : Double.POSITIVE_INFINITY;
                    assertEquals(
                            Math.copySign(magnitude > format.max() ? overflow : magnitude, value),
                            format.round(value, rounding),
                            rounding + " of " + Double.toHexString(value));
                });
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void keeps_signed_zero_and_nan(FloatFormat format) {
        assertEquals(-0.0, format.round(-0.0));
        assertEquals(Double.NaN, format.round(Double.NaN));
        assertEquals(
                List.of(FloatFormat.E4M3, FloatFormat.E4M3FNUZ, FloatFormat.E5M2FNUZ)
                                .contains(format)
                        ? Double.NaN
                        : Double.NEGATIVE_INFINITY,
                format.round(Double.NEGATIVE_INFINITY));
    }

    @Test
    void overflows_exactly_where_the_formats_do() {
        assertEquals(65504, FP16.roundInput(65519.99));
        assertEquals(Double.POSITIVE_INFINITY, FP16.roundInput(65520));
        assertEquals(448, FP8_E4M3.roundInput(464));
        assertEquals(Double.NaN, FP8_E4M3.roundInput(465));
        assertEquals(Double.POSITIVE_INFINITY, FP8_E5M2.roundInput(61440));
    }

    @Test
    void every_16_bit_pattern_survives_decoding_and_encoding() {
        assertEquals(-2.5f, Halves.fromFp16((short) 0xC100));
        assertEquals(0x1p-24f, Halves.fromFp16((short) 1));
        for (int pattern = 0; pattern < 1 << 16; pattern++) {
            short bits = (short) pattern;
            assertTrue(Float.isNaN(Halves.fromFp16(bits)) || Halves.toFp16(Halves.fromFp16(bits)) == bits);
            assertTrue(Float.isNaN(Halves.fromBf16(bits)) || Halves.toBf16(Halves.fromBf16(bits)) == bits);
        }
    }

    @Test
    void three_bfloat16_terms_hold_a_float32_exactly() {
        new Random(2)
                .doubles(1000, -9, 9)
                .map(value -> (float) value)
                .forEach(value -> assertEquals(value, BF16X9.roundInput(value)));
    }

    @Test
    void knows_the_modes_by_all_their_names() {
        assertEquals(
                List.of(FP32, TF32, BF16, FP8_E4M3),
                Stream.of("highest", "HIGH", " medium", "fp8_e4m3")
                        .map(PrecisionMode::parse)
                        .toList());
        assertThat(Checks.error(() -> PrecisionMode.parse("bf61")), containsString("did you mean 'bf16'?"));
    }
}
