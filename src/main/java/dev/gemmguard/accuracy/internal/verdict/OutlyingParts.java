package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.Tally;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Finds the parts of a result, such as a batch's entries, whose RMS errors the other parts would hide. */
final class OutlyingParts {
    /** The RMS of fewer elements is too unsteady to be judged alone. Those are left to the limit on one element. */
    private static final int SMALLEST_PART = 256;

    private OutlyingParts() {}

    /** The parts that are over the RMS limit before any replay, the worst first. */
    static List<Integer> of(MeasuredErrors errors) {
        int[] parts = errors.budget().window.parts();
        if (parts.length == 1 || errors.budget().window.perPart() < SMALLEST_PART) {
            return List.of();
        }
        double[] used = IntStream.range(0, parts.length)
                .parallel()
                .mapToDouble(at -> shareOfRmsLimit(errors, at))
                .toArray();
        return IntStream.range(0, parts.length)
                .filter(at -> used[at] > 1)
                .boxed()
                .sorted(Comparator.comparingDouble(at -> -used[at]))
                .map(at -> parts[at])
                .toList();
    }

    /** Only the elements behind a verdict count, and not padding or right overflows. */
    private static double shareOfRmsLimit(MeasuredErrors errors, int at) {
        Budget budget = errors.budget();
        int size = budget.window.perPart();
        Tally tally = Tally.of(budget, errors.result(), at * size, (at + 1) * size);
        // A part with few such elements must have as much error as the smallest part would need.
        long count = Math.max(SMALLEST_PART, tally.live);
        return Math.sqrt(tally.scaledSquares / (double) count) / budget.tolerance.rmsLimit(count);
    }
}
