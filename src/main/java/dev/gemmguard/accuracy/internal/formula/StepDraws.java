package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.formula.internal.Link;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Random;
import java.util.function.IntToLongFunction;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/**
 * Collects one step's moves. Each error has its typical size and a random sign, which needs fewer draws than a normal
 * variable would. The sign comes from the value, because equal values are rounded alike, and their errors pile up.
 */
final class StepDraws {
    /** The draws of a first look, and of any look at a formula whose values are many. */
    static final int USUAL_DRAWS = 8;

    /** Values within a sixteenth of a last place count as equal. */
    private static final int EXTRA_BITS = 4;

    private static final long GOLDEN_GAMMA = 0x9E37_79B9_7F4A_7C15L;

    private static final double[] SIGNS = {1, -1};

    private final Dense result;
    private final int draws;
    private long seed;
    private double[][] moves = new double[0][];
    private double @Nullable [] values;

    StepDraws(Dense result, int draws, long seed) {
        this.result = result;
        this.draws = draws;
        this.seed = seed;
    }

    StepValues done() {
        return new StepValues(result, moves);
    }

    double[] values() {
        if (values == null) {
            values = result.asDoubles();
        }
        return values;
    }

    double[][] moves() {
        if (moves.length == 0) {
            moves = new double[draws][result.size()];
        }
        return moves;
    }

    void carry(Link link, StepValues argument) {
        link.push(argument.moves(), moves());
    }

    /** A rounding to nearest, or what it really loses where no earlier step has moved the values. */
    void round(Input input, boolean truncation) {
        FloatFormat format = input.format();
        double[] y = values();
        double[] sizes = new double[y.length];
        if (moves.length == 0) {
            Residual residual = new Residual(input, truncation);
            Arrays.setAll(sizes, at -> Math.abs(y[at]) <= format.max() ? residual.of(y[at]) : beyond(y[at], format));
            if (DoubleStream.of(sizes).allMatch(size -> size == 0)) {
                return;
            }
        } else {
            relative(
                    sizes, ErrorModel.ROUNDING * ErrorModel.roundoff(input, truncation) * (truncation ? 2 : 1), format);
            capNearOne(sizes);
        }
        scatter(sizes, input.bits());
    }

    /** A value beyond the format's range has the error that it would have within it. {@link PlainRuns} has the overflow. */
    private static double beyond(double value, FloatFormat format) {
        return Double.isFinite(value) ? ErrorModel.ROUNDING * format.unitRoundoff() * Math.abs(value) : 0;
    }

    /** Adds a share of each value to the sizes, and what underflow costs. Float32 may flush its subnormals. */
    void relative(double[] sizes, double share, FloatFormat format) {
        double[] y = values();
        double floor = format.spans(FloatFormat.FP32) ? format.minNormal() : format.minSubnormal() / 2;
        for (int at = 0; at < y.length; at++) {
            double size = Math.abs(y[at]);
            sizes[at] = size <= Double.MAX_VALUE ? sizes[at] + share * size + (size < floor ? size : floor) : 0;
        }
    }

    /** Every format holds 1, so no rounding errs by more than the distance to it. A saturated gate then stays exactly 1. */
    void capNearOne(double[] sizes) {
        double[] y = values();
        for (int at = 0; at < y.length; at++) {
            double distance = Math.abs(1 - Math.abs(y[at]));
            if (distance < sizes[at]) {
                for (double[] draw : moves) {
                    distance = Math.max(distance, Math.abs(1 - Math.abs(y[at])) + Math.abs(draw[at]));
                }
                sizes[at] = Math.min(sizes[at], distance);
            }
        }
    }

    /** Makes a move infinite wherever so many times that move would leave the format's range. Masks lie at its end on purpose. */
    void overflow(FloatFormat format, double reach) {
        double[] y = values();
        for (double[] draw : moves) {
            for (int at = 0; at < y.length; at++) {
                double reached = format.round(y[at] + reach * draw[at]);
                boolean isMask = format.round(y[at]) == -format.max() && format.width() > Byte.SIZE;
                if (Double.isFinite(y[at] + draw[at]) && !Double.isFinite(reached) && !isMask) {
                    draw[at] = reached;
                }
            }
        }
    }

    /** Errors of the given sizes, which differ between values that differ in so many bits. */
    void scatter(double[] sizes, int bits) {
        double[] y = values();
        int dropped = Math.max(0, FloatFormat.FP64.bits() - bits - EXTRA_BITS);
        // A value and its negative round alike only while both are exact.
        long told = moves.length == 0 ? Long.MAX_VALUE : -1;
        scatter(sizes, at -> (Double.doubleToRawLongBits(y[at]) & told) >>> dropped);
    }

    /** Errors whose signs are the same where the keys are. */
    private void scatter(double[] sizes, IntToLongFunction keys) {
        double[] y = values();
        long salt = nextSeed();
        int[] signs = new int[y.length];
        for (int at = 0; at < y.length; at++) {
            // What is lost whole is lost in one direction.
            long key = sizes[at] >= Math.abs(y[at]) ? 0 : keys.applyAsLong(at);
            signs[at] = (int) (mix(key + salt) ^ (Double.doubleToRawLongBits(y[at]) >> 63));
        }
        add(sizes, signs);
    }

    /** Rounds rows of narrow values that were each shifted by one number. Those with one exponent all lose the same bits of it. */
    void roundShifted(FloatFormat format, int length) {
        double[] y = values();
        double[] sizes = new double[y.length];
        relative(sizes, ErrorModel.ROUNDING * format.unitRoundoff(), format);
        scatter(
                sizes,
                at -> ((long) (at / length) << Short.SIZE)
                        + (Double.doubleToRawLongBits(y[at]) >>> (FloatFormat.FP64.bits() - 1)));
    }

    /** Errors that all lean one way: toward zero, or away from it. */
    void lean(double[] sizes) {
        double[] y = values();
        long salt = nextSeed();
        int[] signs = new int[y.length];
        for (int at = 0; at < y.length; at++) {
            signs[at] = (int) (y[at] < 0 ? ~salt : salt);
        }
        add(sizes, signs);
    }

    /** Errors that have nothing to do with the values. */
    void toss(double[] deviations) {
        double[] y = values();
        double[] sizes = new double[y.length];
        Arrays.setAll(sizes, at -> Double.isFinite(y[at] + deviations[at]) ? deviations[at] : 0);
        if (DoubleStream.of(sizes).anyMatch(size -> size != 0)) {
            add(sizes, new Random(nextSeed()).ints(sizes.length).toArray());
        }
    }

    /** Each draw takes one bit of the signs, so there are at most 32, and four draws share a pass over the sizes. */
    private void add(double[] sizes, int[] signs) {
        double[][] all = moves();
        int draw = 0;
        for (; draw + 4 <= draws; draw += 4) {
            double[] first = all[draw];
            double[] second = all[draw + 1];
            double[] third = all[draw + 2];
            double[] fourth = all[draw + 3];
            for (int at = 0; at < sizes.length; at++) {
                int bits = signs[at] >> draw;
                double size = sizes[at];
                first[at] += SIGNS[bits & 1] * size;
                second[at] += SIGNS[(bits >> 1) & 1] * size;
                third[at] += SIGNS[(bits >> 2) & 1] * size;
                fourth[at] += SIGNS[(bits >> 3) & 1] * size;
            }
        }
        for (; draw < draws; draw++) {
            double[] into = all[draw];
            for (int at = 0; at < sizes.length; at++) {
                into[at] += SIGNS[(signs[at] >> draw) & 1] * sizes[at];
            }
        }
    }

    long nextSeed() {
        seed = mix(seed + GOLDEN_GAMMA);
        return seed;
    }

    /** Two rounds of multiplying and folding, after which each low bit depends on every bit given. */
    private static long mix(long bits) {
        long once = (bits ^ (bits >>> 32)) * GOLDEN_GAMMA;
        long twice = (once ^ (once >>> 29)) * GOLDEN_GAMMA;
        return twice ^ (twice >>> 32);
    }
}
