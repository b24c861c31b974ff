package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.Medians;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** The smallest relative error of the whole result that a budget fails: the reference, times one plus that, is at a limit. */
public final class Resolution {
    /** The relative error of zeros, and of twice the result. */
    private static final double OF_GARBAGE = 1;

    private static final int SAMPLE = 1 << 12;

    private static final int SAMPLED_ROWS = 32;

    /** A sample's figure that is not far from deciding the verdict is taken again, on all elements. */
    private static final double SAMPLED_BELOW = OF_GARBAGE / 16;

    /** No float64 result can differ from another by so little, so integers and copies must be exact. */
    private static final double FINEST = 0x1p-60;

    /** From this share of the result on, errors are no longer small. */
    private static final double CHAOTIC = 0.5;

    /** Sums over elements, of a figure that stands for each one's value. */
    private static final class Signal {
        double squares;
        double scaledSquares;
        double scaledSum;
        double largestScaled;
        double capsUsed;

        void add(Budget budget, int index, double inUnits, double scale) {
            double scaled = inUnits / scale;
            squares += inUnits * inUnits;
            scaledSquares += scaled * scaled;
            scaledSum += scaled;
            largestScaled = Math.max(largestScaled, scaled);
            capsUsed = Math.max(capsUsed, budget.capsUsed(index, inUnits * budget.unit));
        }

        /** The share of the budget that an error as large as the values takes. */
        double used(Budget budget, ScaledErrors met, int count) {
            double rms = ScaledErrors.share(Math.sqrt(scaledSquares / count), met.rmsLimit(budget));
            double bias = budget.tolerance.has(Limit.BIAS_HEADROOM) ? scaledSum / count / met.biasLimit(budget) : 0;
            double largest = ScaledErrors.share(largestScaled, budget.maxLimit);
            return Math.max(capsUsed, Math.max(largest, Math.max(rms, bias)) / Math.max(1, met.widening()));
        }
    }

    private Resolution() {}

    /** Whether a resolution is fine enough to fail zeros and twice the result. */
    public static boolean rejectsGarbage(double resolution) {
        return resolution < OF_GARBAGE;
    }

    /** Zero where no error at all is allowed, and infinite where nothing limits it. */
    public static double of(Budget budget, ScaledErrors met) {
        if (budget.isExact) {
            return 0;
        }
        int size = budget.values.length;
        int[] sample = Spread.indices(size, SAMPLE);
        IntToDoubleFunction scales = scales(budget, sample);
        double sampled = of(budget, met, scales, IntStream.of(sample));
        boolean isSettled = size <= SAMPLE || (sampled > 0 && sampled < SAMPLED_BELOW);
        double smallest = isSettled ? sampled : of(budget, met, scales, IntStream.range(0, size));
        return smallest < FINEST ? 0 : Math.max(smallest, ofTypicalRow(budget, met, scales));
    }

    /** The median over the rows, so that a few quiet ones, such as a language model's first token, do not speak for the rest. */
    private static double ofTypicalRow(Budget budget, ScaledErrors met, IntToDoubleFunction scales) {
        int length = budget.window.columns().length;
        int[] columns = Spread.indices(length, SAMPLE);
        double median = Medians.of(IntStream.of(Spread.indices(budget.values.length / length, SAMPLED_ROWS))
                .mapToDouble(row ->
                        of(budget, met, scales, IntStream.of(columns).map(column -> row * length + column)))
                .filter(ofRow -> ofRow > 0));
        return Double.isNaN(median) ? 0 : median;
    }

    /** Among a few chaotic draws, some elements agree by chance. Garbage would get those replayed, so their replays count. */
    private static IntToDoubleFunction scales(Budget budget, int[] sample) {
        int[] live = IntStream.of(sample).filter(budget::isLive).toArray();
        double ofScales = IntStream.of(live).mapToDouble(budget::scale).reduce(0, Math::hypot);
        double ofSizes = IntStream.of(live).mapToDouble(budget::size).reduce(0, Math::hypot);
        if (budget.oracle.hasFingerprint() || !(ofScales > CHAOTIC * ofSizes)) {
            return budget::scale;
        }
        IntFunction<Oracle.Replayed> replay = budget.model.replay();
        return index ->
                Math.max(budget.scale(index), replay.apply(index).noise().scale());
    }

    /** Where the right result is zero, zeros pass rightly. An error is then relative to the terms that have cancelled. */
    private static double of(Budget budget, ScaledErrors met, IntToDoubleFunction scales, IntStream indices) {
        Signal values = new Signal();
        Signal terms = new Signal();
        int count = 0;
        for (var each = indices.filter(budget::isLive).iterator(); each.hasNext(); count++) {
            int index = each.nextInt();
            double scale = scales.applyAsDouble(index);
            values.add(budget, index, Math.abs(budget.values[index]) * budget.toUnits, scale);
            terms.add(budget, index, budget.size(index), scale);
        }
        boolean isZero = ErrorModel.isCancelled(Math.sqrt(values.squares), Math.sqrt(terms.squares));
        return count == 0 ? 0 : 1 / (isZero ? terms : values).used(budget, met, count);
    }
}
