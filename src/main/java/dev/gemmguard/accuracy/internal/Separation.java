package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongSupplier;

/** Finds out whether a budget would reject the next coarser mode, by trying that mode on a sample of the case. */
final class Separation {
    /** The sample is small, so it must clear the limit by this factor. */
    private static final double MARGIN = 1.3;

    private Separation() {}

    static boolean rejectsCoarser(Budget budget, long live) {
        return Coarser.than(budget.mode).stream().allMatch(coarser -> rejects(budget, live, coarser));
    }

    private static boolean rejects(Budget budget, long live, Recipe coarser) {
        int wanted = Math.max(24, Math.min(256, (1 << 15) / budget.reference.k()));
        int[] sample = Arrays.stream(Spread.indices(budget.values.length, 1 << 14))
                .filter(budget::isLive)
                .toArray();
        int[] chosen = Arrays.stream(Spread.indices(sample.length, wanted))
                .map(rank -> sample[rank])
                .toArray();
        double[] errors = Arrays.stream(chosen)
                .mapToDouble(index -> Math.abs(new Dot(budget.reference, index).ideal(coarser) - budget.values[index]))
                .toArray();
        Replay replay = new Replay(budget);
        return breaks(budget, () -> live, chosen, errors, budget::scale)
                && breaks(
                        budget,
                        () -> Math.min(live, replay.distinct().elements()),
                        chosen,
                        errors,
                        index -> replay.widen(index).scale());
    }

    private static boolean breaks(
            Budget budget, LongSupplier independent, int[] chosen, double[] errors, IntToDoubleFunction scale) {
        double squares = 0;
        for (int slot = 0; slot < chosen.length; slot++) {
            double scaled = errors[slot] * budget.toUnits / scale.applyAsDouble(chosen[slot]);
            if (!Double.isFinite(errors[slot])
                    || scaled > MARGIN * budget.maxLimit
                    || budget.capsUsed(chosen[slot], errors[slot]) > MARGIN) {
                return true;
            }
            squares += scaled * scaled;
        }
        return Math.sqrt(squares / chosen.length) > MARGIN * budget.tolerance.rmsLimit(independent.getAsLong());
    }
}
