package dev.gemmguard.formula.internal;

import dev.gemmguard.internal.Names;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import org.apache.commons.numbers.gamma.Digamma;
import org.apache.commons.numbers.gamma.Erf;
import org.apache.commons.numbers.gamma.Erfc;
import org.apache.commons.numbers.gamma.LogGamma;

/** The functions that apply to each element, with their derivatives and the way in which libraries round them. */
@SuppressWarnings("ImmutableEnumChecker") // The functions have no state.
public enum Fn {
    ADD(Kind.ROUNDED, (a, b) -> a + b, (a, b, y) -> 1, (a, b, y) -> 1),
    SUBTRACT(Kind.ROUNDED, (a, b) -> a - b, (a, b, y) -> 1, (a, b, y) -> -1),
    MULTIPLY(Kind.ROUNDED, (a, b) -> a * b, (a, b, y) -> b, (a, b, y) -> a),
    DIVIDE(Kind.ROUNDED_TWICE, (a, b) -> a / b, (a, b, y) -> 1 / b, (a, b, y) -> -y / b),
    SQRT(Kind.ROUNDED_TWICE, Math::sqrt, (a, b, y) -> 0.5 / y),

    NEGATE(Kind.EXACT, a -> -a, (a, b, y) -> -1),
    ABS(Kind.EXACT, Math::abs, (a, b, y) -> a < 0 ? -1 : 1),
    MAX(Kind.EXACT, Math::max, (a, b, y) -> a >= b ? 1 : 0, (a, b, y) -> a >= b ? 0 : 1),
    MIN(Kind.EXACT, Math::min, (a, b, y) -> a <= b ? 1 : 0, (a, b, y) -> a <= b ? 0 : 1),

    /** With the sign of the dividend. It is for exact arguments only, since its jumps are not modelled. */
    REMAINDER(Kind.EXACT, (a, b) -> a % b, (a, b, y) -> 1, (a, b, y) -> 0),
    EXP(Kind.EXPONENTIAL, Math::exp, (a, b, y) -> y),
    EXPM1(Kind.EXPONENTIAL, Math::expm1, (a, b, y) -> y + 1),
    POW(
            Kind.EXPONENTIAL,
            Math::pow,
            (a, b, y) -> b * Math.pow(a, b - 1),
            (a, b, y) -> y == 0 ? 0 : y * Math.log(Math.abs(a))),
    SINH(Kind.EXPONENTIAL, Math::sinh, (a, b, y) -> Math.cosh(a)),
    COSH(Kind.EXPONENTIAL, Math::cosh, (a, b, y) -> Math.sinh(a)),
    ERFC(Kind.EXPONENTIAL, Erfc::value, (a, b, y) -> -2 / Math.sqrt(Math.PI) * Math.exp(-a * a)),
    SOFTPLUS(Kind.EXPONENTIAL, a -> Math.max(a, 0) + Math.log1p(Math.exp(-Math.abs(a))), (a, b, y) -> -Math.expm1(-y)),
    LOG(Kind.RELATIVE, Math::log, (a, b, y) -> 1 / a),
    LOG1P(Kind.RELATIVE, Math::log1p, (a, b, y) -> 1 / (1 + a)),
    TAN(Kind.RELATIVE, Math::tan, (a, b, y) -> 1 + y * y),
    ASIN(Kind.RELATIVE, Math::asin, (a, b, y) -> 1 / Math.sqrt(1 - a * a)),
    ATAN(Kind.RELATIVE, Math::atan, (a, b, y) -> 1 / (1 + a * a)),
    ATAN2(Kind.RELATIVE, Math::atan2, (a, b, y) -> overSquaredRadius(b, a), (a, b, y) -> -overSquaredRadius(a, b)),
    ASINH(Kind.RELATIVE, Fn::asinh, (a, b, y) -> 1 / Math.hypot(1, a)),
    ACOSH(Kind.RELATIVE, Fn::acosh, (a, b, y) -> 1 / (Math.sqrt(a - 1) * Math.sqrt(a + 1))),
    ATANH(Kind.RELATIVE, a -> (Math.log1p(a) - Math.log1p(-a)) / 2, (a, b, y) -> 1 / ((1 - a) * (1 + a))),
    ACOS(Kind.ABSOLUTE, Math::acos, (a, b, y) -> -1 / Math.sqrt(1 - a * a)),
    LGAMMA(Kind.ABSOLUTE, Fn::logGamma, (a, b, y) -> Digamma.value(a)),
    SIN(Kind.ODD, Math::sin, (a, b, y) -> Math.cos(a)),
    COS(Kind.ABSOLUTE, Math::cos, (a, b, y) -> -Math.sin(a)),
    TANH(Kind.ODD, Math::tanh, (a, b, y) -> 1 - y * y),
    ERF(Kind.ODD, Erf::value, (a, b, y) -> 2 / Math.sqrt(Math.PI) * Math.exp(-a * a)),
    /** Libraries often have it from a tanh, so its tail has no relative accuracy. */
    SIGMOID(Kind.ABSOLUTE, a -> 1 / (1 + Math.exp(-a)), (a, b, y) -> y * (1 - y)),

    FLOOR(Math::floor),
    /** To the nearest whole number, and ties to even. */
    ROUND(Math::rint),
    SIGN(Math::signum),
    IS_NAN(a -> Double.isNaN(a) ? 1 : 0),
    LESS((a, b) -> a < b ? 1 : 0),
    EQUAL((a, b) -> a == b ? 1 : 0),
    /** A place along an axis of b elements, counted from the end if negative; NaN if it is outside. */
    PLACE((a, b) -> a >= b || a < -b ? Double.NaN : a < 0 ? a + b : a);

    /** How a function's result is rounded. */
    public enum Kind {
        EXACT,
        /** Exact, and flat between jumps. */
        JUMPS,
        ROUNDED,
        /** Often computed through a reciprocal. */
        ROUNDED_TWICE,
        /** Good to a few last places of the result. */
        RELATIVE,
        /** The same, but for an exponent that is scaled and rounded first. */
        EXPONENTIAL,
        /** Good to a few last places of 1. */
        ABSOLUTE,
        /** The same, but near zero to a few last places of the argument. */
        ODD
    }

    /** A derivative, from the arguments and the result. */
    interface Slope {
        double at(double a, double b, double y);
    }

    /** From here on, adding 1 to a square changes nothing. */
    private static final double LARGE = 0x1p28;

    public final Kind kind;
    private final DoubleBinaryOperator function;
    final List<Slope> slopes;

    Fn(Kind kind, DoubleBinaryOperator function, Slope ofFirst, Slope ofSecond) {
        this.kind = kind;
        this.function = function;
        slopes = List.of(ofFirst, ofSecond);
    }

    Fn(Kind kind, DoubleUnaryOperator function, Slope slope) {
        this(kind, (a, b) -> function.applyAsDouble(a), slope, slope);
    }

    Fn(DoubleBinaryOperator jumping) {
        this(Kind.JUMPS, jumping, (a, b, y) -> 0, (a, b, y) -> 0);
    }

    Fn(DoubleUnaryOperator jumping) {
        this(Kind.JUMPS, jumping, (a, b, y) -> 0);
    }

    private static double asinh(double x) {
        double size = Math.abs(x);
        return Math.copySign(
                size > LARGE
                        ? Math.log(size) + Math.log(2)
                        : Math.log1p(size + size * size / (1 + Math.sqrt(1 + size * size))),
                x);
    }

    private static double acosh(double x) {
        return x > LARGE ? Math.log(x) + Math.log(2) : Math.log1p(x - 1 + Math.sqrt(x - 1) * Math.sqrt(x + 1));
    }

    private static double overSquaredRadius(double own, double other) {
        double radius = Math.hypot(own, other);
        return radius == 0 ? 0 : own / radius / radius;
    }

    /** Of the magnitude, as in C. Commons Numbers takes only positive arguments, so the others are reflected. */
    private static double logGamma(double x) {
        if (x > 0) {
            return LogGamma.value(x);
        }
        return Math.log(Math.PI) - Math.log(Math.abs(Math.sin(Math.PI * (x - Math.rint(x))))) - LogGamma.value(1 - x);
    }

    /** A function of one argument ignores the second. */
    public double apply(double a, double b) {
        return function.applyAsDouble(a, b);
    }

    /** Whether it is made of straight pieces that meet. */
    public boolean hasKink() {
        return this == ABS || this == MAX || this == MIN;
    }

    boolean keepsWhole() {
        return kind == Kind.EXACT || kind == Kind.ROUNDED;
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
