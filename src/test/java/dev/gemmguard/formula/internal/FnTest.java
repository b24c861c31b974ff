package dev.gemmguard.formula.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ch.obermuhlner.math.big.BigDecimalMath;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each function's value against decimal arithmetic, from the smallest arguments to the largest that have a result. */
class FnTest {
    private static final BigDecimal ONE = BigDecimal.ONE;
    private static final BigDecimal TWO = BigDecimal.valueOf(2);
    private static final int POINTS = 24;

    private static BigDecimal exact(Fn function, BigDecimal x, MathContext digits) {
        return switch (function) {
            case EXP -> BigDecimalMath.exp(x, digits);
            case EXPM1 -> BigDecimalMath.exp(x, digits).subtract(ONE);
            case SINH -> BigDecimalMath.sinh(x, digits);
            case COSH -> BigDecimalMath.cosh(x, digits);
            case TANH -> BigDecimalMath.tanh(x, digits);
            case LOG -> BigDecimalMath.log(x, digits);
            case LOG1P -> BigDecimalMath.log(x.add(ONE), digits);
            case SIN -> BigDecimalMath.sin(x, digits);
            case COS -> BigDecimalMath.cos(x, digits);
            case TAN -> BigDecimalMath.tan(x, digits);
            case ASIN -> BigDecimalMath.asin(x, digits);
            case ACOS -> BigDecimalMath.acos(x, digits);
            case ATAN -> BigDecimalMath.atan(x, digits);
            case ASINH -> BigDecimalMath.asinh(x.abs(), digits).multiply(BigDecimal.valueOf(x.signum()));
            case ACOSH -> BigDecimalMath.acosh(x, digits);
            case ATANH -> BigDecimalMath.atanh(x, digits);
            case SIGMOID -> ONE.divide(BigDecimalMath.exp(x.negate(), digits).add(ONE), digits);
            case SOFTPLUS -> BigDecimalMath.log(BigDecimalMath.exp(x, digits).add(ONE), digits);
            case ERF -> erf(x, digits);
            case ERFC -> ONE.subtract(erf(x, digits));
            default -> throw new IllegalArgumentException(function.toString());
        };
    }

    /** By the series whose terms all have one sign. */
    private static BigDecimal erf(BigDecimal x, MathContext digits) {
        BigDecimal square = x.multiply(x);
        BigDecimal sum = x;
        BigDecimal term = x;
        for (int odd = 3; term.abs().compareTo(sum.abs().movePointLeft(digits.getPrecision())) > 0; odd += 2) {
            term = term.multiply(square).multiply(TWO).divide(BigDecimal.valueOf(odd), digits);
            sum = sum.add(term, digits);
        }
        return sum.multiply(TWO)
                .multiply(BigDecimalMath.exp(square.negate(), digits))
                .divide(BigDecimalMath.sqrt(BigDecimalMath.pi(digits), digits), digits);
    }

    /** Evenly spaced exponents, and then evenly spaced values, at both ends. */
    private static DoubleStream points(double least, double most) {
        SplittableRandom random = new SplittableRandom(1);
        DoubleStream sizes = IntStream.range(0, POINTS)
                .mapToObj(at -> DoubleStream.of(
                        Math.pow(10, -300 + 600 * (at + random.nextDouble()) / POINTS),
                        Math.pow(10, -9 + 19 * (at + random.nextDouble()) / POINTS),
                        1 + Math.pow(10, -15.0 * at / POINTS),
                        1 - Math.pow(10, -1 - 14.0 * at / POINTS)))
                .flatMapToDouble(each -> each);
        return DoubleStream.concat(sizes.flatMap(size -> DoubleStream.of(size, -size)), DoubleStream.of(least, most))
                .filter(x -> x >= least && x <= most);
    }

    @ParameterizedTest
    @ValueSource(doubles = {1e-9, 0.3, 1.5, 2.25, 7, 170.5, -0.25, -2.6, -30.1})
    void log_gamma_is_right_to_a_few_last_places_of_one(double x) {
        MathContext digits = new MathContext(40);
        double right = BigDecimalMath.log(
                        BigDecimalMath.gamma(new BigDecimal(x), digits).abs(), digits)
                .doubleValue();
        assertEquals(right, Fn.LGAMMA.apply(x, 0), 4 * Math.ulp(Math.max(1, Math.abs(right))));
    }

    @ParameterizedTest
    @CsvSource({"LGAMMA, 0.3, 0, 0", "LGAMMA, -2.6, 0, 0", "ATAN2, 0.5, -2, 0", "ATAN2, 0.5, -2, 1"})
    void a_slope_is_that_of_its_function(Fn function, double a, double b, int argument) {
        double step = 1e-6;
        double da = argument == 0 ? step : 0;
        double db = step - da;
        double measured = (function.apply(a + da, b + db) - function.apply(a - da, b - db)) / (2 * step);
        assertEquals(measured, function.slopes.get(argument).at(a, b, function.apply(a, b)), 1e-7);
    }

    @ParameterizedTest
    @CsvSource({
        "EXP, -700, 709", "EXPM1, -700, 709", "SINH, -709, 709", "COSH, -709, 709", "TANH, -50, 50",
        "LOG, 1e-300, 1e308", "LOG1P, -0.999999999, 1e308", "SIN, -1e9, 1e9", "COS, -1e9, 1e9", "TAN, -1e9, 1e9",
        "ASIN, -1, 1", "ACOS, -1, 0.999999999", "ATAN, -1e9, 1e9", "ASINH, -1e308, 1e308", "ACOSH, 1.000000001, 1e308",
        "ATANH, -0.999999999, 0.999999999", "SIGMOID, -700, 700", "SOFTPLUS, -700, 700", "ERF, -6, 6", "ERFC, -6, 26"
    })
    void is_right_to_a_few_last_places(Fn function, double least, double most) {
        points(least, most).forEach(x -> {
            double value = function.apply(x, 0);
            // A small result may be what is left of a difference of numbers near 1.
            int lost = Math.max(0, -Math.getExponent(value)) / 3;
            double right = exact(function, new BigDecimal(x), new MathContext(50 + lost))
                    .doubleValue();
            assertEquals(right, value, 3 * Math.ulp(right), function + "(" + x + ")");
        });
    }
}
