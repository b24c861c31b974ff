package dev.gemmguard.code.internal.rewrite;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/**
 * The arithmetic that rewritten code calls. An inexact result goes to one of its two neighbours at random, more likely to the
 * nearer, and an exact one stays exact. Each class loader has its own copy of this class, so the static state is that of one run.
 * The last argument of each operation is the number of its source line.
 */
@SuppressWarnings("StaticAssignmentOfThrowable") // The code may catch the error that stops it.
public final class RandomRounding implements RoundingControl {
    private static final long EXPONENT = 0x7FF0_0000_0000_0000L;
    private static final long BEYOND_FLOAT = (1L << 29) - 1;
    private static final long MULTIPLIER = 0x5851_F42D_4C95_7F2DL;

    /** A library's function errs by up to half so many roundoffs either way. */
    private static final double FUNCTION = 4;

    private static final MathContext DECIMALS = new MathContext(40);

    private static long state;
    private static long salt;
    private static long fuel = Long.MAX_VALUE;
    private static long mostSteps = Long.MAX_VALUE;
    private static long stepMask;
    private static long operandMask;
    private static double smallestNormal;
    private static double largest;
    private static BigDecimal lastDecimal = BigDecimal.ZERO;
    private static boolean isLoose;
    private static double gain;
    private static boolean isSelective = true;
    private static BitSet chosen = new BitSet();
    private static boolean[] met = new boolean[0];
    private static @Nullable Stopped stopped;

    @Override
    public void begin(Draw draw, int lineCount) {
        salt = (draw.seed() + 1) * 0x9E37_79B9_7F4A_7C15L;
        state = salt;
        fuel = draw.mostSteps();
        mostSteps = draw.mostSteps();
        stepMask = (1L << (Draw.ALL_BITS - draw.bits())) - 1;
        operandMask = (1L << (Draw.ALL_BITS - draw.operandBits())) - 1;
        smallestNormal = draw.range().smallestNormal();
        largest = draw.range().largest();
        lastDecimal = BigDecimal.ZERO;
        isLoose = draw.isLoose();
        gain = draw.gain();
        isSelective = draw.lines().isPresent();
        chosen = draw.lines().orElse(chosen);
        met = new boolean[isSelective ? lineCount : 0];
        stopped = null;
    }

    @Override
    public long steps() {
        return mostSteps - fuel;
    }

    @Override
    public BitSet linesMet() {
        BitSet lines = new BitSet();
        for (int line = 0; line < met.length; line++) {
            lines.set(line, met[line]);
        }
        return lines;
    }

    @Override
    public Optional<Stopped> stopped() {
        return Optional.ofNullable(stopped);
    }

    @SuppressWarnings("DoNotCallSuggester") // Only rewritten code calls it.
    public static void refuse(String why) {
        throw stop(why, false);
    }

    private static Stopped stop(String why, boolean isEndless) {
        Stopped reason = new Stopped(why, isEndless);
        stopped = reason;
        return reason;
    }

    private static boolean isLeftAlone(int line) {
        if (--fuel < 0) {
            throw stop("it had not ended after " + mostSteps + " operations", true);
        }
        return isSelective && !isChosen(line);
    }

    /** Classes are loaded during a run, and bring more lines. */
    private static boolean isChosen(int line) {
        boolean[] known = met;
        if (line >= known.length) {
            known = Arrays.copyOf(known, 2 * line + 1);
            met = known;
        }
        known[line] = true;
        return chosen.get(line);
    }

    private static long next() {
        long next = state * MULTIPLIER + 1;
        state = next;
        return next;
    }

    /** Uniform between minus a half and a half. */
    private static double uniform() {
        return (int) (next() >> 32) * 0x1p-32;
    }

    /** The same for equal values within a run. Their errors then pile up, as those of a sum of equal terms do. */
    private static double uniformFor(double value) {
        long once = (Double.doubleToRawLongBits(value) ^ salt) * MULTIPLIER;
        return (int) (((once ^ (once >>> 32)) * MULTIPLIER) >> 32) * 0x1p-32;
    }

    private static double lastPlace(double value) {
        return Double.longBitsToDouble(Double.doubleToRawLongBits(value) & EXPONENT) * 0x1p-52;
    }

    /** The processor's own rounding of this sum goes to the other neighbour as often as the error says. */
    private static double rounded(double nearest, double error) {
        if (!(Math.abs(error) > 0)) {
            return nearest;
        }
        return nearest + (error + uniform() * lastPlace(nearest) * (1 + gain));
    }

    /** Adding random bits and cutting them off rounds to fewer bits in the same way. */
    private static double narrowed(double value, long mask) {
        double size = Math.abs(value);
        if (size < smallestNormal) {
            double step = smallestNormal * (double) (mask + 1) * 0x1p-52;
            return Math.copySign(Math.floor(size / step + uniform() + 0.5) * step, value);
        } else if (size > largest) {
            return value * Double.POSITIVE_INFINITY;
        }
        long bits = Double.doubleToRawLongBits(value);
        if (gain > 0 && (bits & mask) != 0) {
            return value + uniform() * lastPlace(value) * (double) mask * gain;
        }
        return Double.longBitsToDouble((bits + (next() >>> 12 & mask)) & ~mask);
    }

    /** Narrow code would have stored an operand once, so within a run, equal values round alike. */
    private static double stored(double value, long mask) {
        long bits = Double.doubleToRawLongBits(value);
        return (bits & mask) == 0
                ? value
                : Double.longBitsToDouble((bits + (((((bits << 1) ^ salt) * MULTIPLIER) >>> 12) & mask)) & ~mask);
    }

    /** A compensated sum takes the roundings out again, but it cannot see this error. Counters stay exact. */
    private static double loosened(double sum, double a, double b, long mask) {
        double larger = Math.max(Math.abs(a), Math.abs(b));
        boolean cancels = Math.abs(sum) < larger / 2 && sum != 0 && !(a == Math.rint(a) && b == Math.rint(b));
        return cancels ? sum + uniformFor(sum) * larger * (double) (mask + 1) * 0x1p-52 : sum;
    }

    private static double narrowSum(double a, double b, long mask) {
        double sum = stored(a, mask) + stored(b, mask);
        return narrowed(isLoose ? loosened(sum, a, b, mask) : sum, mask);
    }

    private static double narrowProduct(double a, double b, long mask) {
        return narrowed(stored(a, mask | operandMask) * stored(b, mask | operandMask), mask);
    }

    public static double add(double a, double b, int line) {
        double sum = a + b;
        if (isLeftAlone(line)) {
            return sum;
        } else if (stepMask != 0) {
            return narrowSum(a, b, stepMask);
        }
        double ofB = sum - a;
        double result = rounded(sum, (a - (sum - ofB)) + (b - ofB));
        return isLoose ? loosened(result, a, b, 0) : result;
    }

    public static double subtract(double a, double b, int line) {
        return add(a, -b, line);
    }

    public static double multiply(double a, double b, int line) {
        double product = a * b;
        if (isLeftAlone(line)) {
            return product;
        }
        if (stepMask != 0) {
            return narrowProduct(a, b, stepMask);
        } else if (Math.abs(product) < Double.MIN_NORMAL && a != 0 && b != 0) {
            return underflowed(product);
        }
        return rounded(product, Math.fma(a, b, -product));
    }

    public static double divide(double a, double b, int line) {
        double quotient = a / b;
        if (isLeftAlone(line)) {
            return quotient;
        } else if (stepMask != 0) {
            return narrowed(stored(a, stepMask) / stored(b, stepMask), stepMask);
        }
        boolean underflows = Math.abs(quotient) < Double.MIN_NORMAL && a != 0 && Double.isFinite(b);
        return underflows ? underflowed(quotient) : rounded(quotient, Math.fma(-quotient, b, a) / b);
    }

    /** Its error is too small for a double, so it cannot say which way to round. */
    private static double underflowed(double value) {
        return uniform() < 0 ? value : value + Math.copySign(Double.MIN_VALUE, value);
    }

    public static float add(float a, float b, int line) {
        return isLeftAlone(line) ? a + b : (float) narrowSum(a, b, stepMask | BEYOND_FLOAT);
    }

    public static float subtract(float a, float b, int line) {
        return add(a, -b, line);
    }

    public static float multiply(float a, float b, int line) {
        return isLeftAlone(line) ? a * b : (float) narrowProduct(a, b, stepMask | BEYOND_FLOAT);
    }

    public static float divide(float a, float b, int line) {
        return isLeftAlone(line) ? a / b : (float) narrowed((double) a / b, stepMask | BEYOND_FLOAT);
    }

    public static float toFloat(double value, int line) {
        return isLeftAlone(line) ? (float) value : (float) narrowed(value, stepMask | BEYOND_FLOAT);
    }

    /** A function that comes close to 1 reaches it exactly only at zero. Elsewhere, that 1 has been rounded. */
    public static double ofSaturating(double argument, double value, int line) {
        if (isLeftAlone(line)) {
            return value;
        }
        boolean hasSaturated = Math.abs(value) == 1 && argument != 0 && Double.isFinite(argument);
        return hasSaturated ? value - value * Math.abs(shareOfFunction(stepMask)) : moved(value, stepMask);
    }

    /** The result of a function whose code is not rewritten. A whole number, such as the root of 9, is taken to be exact. */
    public static double ofFunction(double value, int line) {
        return isLeftAlone(line) ? value : moved(value, stepMask);
    }

    public static float ofFunction(float value, int line) {
        return isLeftAlone(line) ? value : (float) moved(value, stepMask | BEYOND_FLOAT);
    }

    private static double moved(double value, long mask) {
        if (value == Math.rint(value) && Math.abs(value) < 0x1p24) {
            return value;
        }
        return Double.isFinite(value) ? value + value * shareOfFunction(mask) : value;
    }

    private static double shareOfFunction(long mask) {
        return uniform() * FUNCTION * (1 + gain) * (double) (mask + 1) * 0x1p-53;
    }

    /** Exact arithmetic stands for the same steps in a kernel's precision. Only a loose run rounds them. */
    public static BigDecimal ofDecimals(BigDecimal value, int line) {
        if (isLeftAlone(line) || !isLoose) {
            return value;
        }
        double term = value.subtract(lastDecimal, DECIMALS).doubleValue();
        double share = uniformFor(term) * (double) (stepMask + 1) * 0x1p-52;
        BigDecimal moved = value.add(value.multiply(BigDecimal.valueOf(share)), DECIMALS);
        lastDecimal = moved;
        return moved;
    }

    /** The JDK compensates a stream's sum, and so does this. */
    public static double sum(DoubleStream values, int line) {
        return isLeftAlone(line) ? values.sum() : compensated(values.toArray(), line);
    }

    public static OptionalDouble average(DoubleStream values, int line) {
        if (isLeftAlone(line)) {
            return values.average();
        }
        double[] all = values.toArray();
        return all.length == 0
                ? OptionalDouble.empty()
                : OptionalDouble.of(divide(compensated(all, line), all.length, line));
    }

    private static double compensated(double[] values, int line) {
        // A stream is one step to the run that counts them, so its terms must not look like an endless loop.
        fuel += 4L * values.length;
        double sum = 0;
        double lost = 0;
        for (double value : values) {
            double term = subtract(value, lost, line);
            double next = add(sum, term, line);
            lost = Double.isFinite(next) ? subtract(subtract(next, sum, line), term, line) : 0;
            sum = next;
        }
        return sum;
    }
}
