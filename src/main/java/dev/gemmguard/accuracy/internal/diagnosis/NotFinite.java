package dev.gemmguard.accuracy.internal.diagnosis;

import dev.gemmguard.accuracy.internal.budget.BadElements;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Explains unexpected NaNs and infinities by their places alone, since they have no size to fit. */
final class NotFinite {
    /** The share of the places that a cause must get right. It is not all, since values at the end of a range may fall either way. */
    private static final double SAME_PLACES = 0.9;

    private static final int MOST_CAUSES = 2;

    private final Budget budget;
    private final Sample sample;
    private final double[] results;
    private final int first;

    private NotFinite(Budget budget, Dense result, BitSet broken) {
        this.budget = budget;
        sample = budget.oracle.sample(budget.oracle.witnesses(broken));
        results = IntStream.of(sample.indices).mapToDouble(result::at).toArray();
        first = broken.nextSetBit(0);
    }

    /** Empty where the result has none. */
    static Optional<NotFinite> of(Budget budget, Dense result, BadElements bad) {
        BitSet broken = new BitSet();
        bad.indices.stream()
                .filter(index -> !Double.isFinite(result.at(index)) && !Unwritten.is(result.at(index)))
                .forEach(broken::set);
        return broken.isEmpty() ? Optional.empty() : Optional.of(new NotFinite(budget, result, broken));
    }

    List<String> inputs() {
        return sample.inputsAt(first);
    }

    Optional<FoundCause> cause() {
        // Where nothing is finite, the places cannot tell one cause from another.
        if (DoubleStream.of(results).noneMatch(Double::isFinite)) {
            return Optional.empty();
        }
        List<Hypothesis> fitting = new ArrayList<>();
        double best = SAME_PLACES;
        for (Hypothesis form : sample.breakdowns(budget.mode, results)) {
            double share = samePlaces(form.results().get());
            if (share > best) {
                best = share;
                fitting.clear();
            }
            if (share == best
                    && fitting.size() < MOST_CAUSES
                    && fitting.stream().noneMatch(other -> other.topic().equals(form.topic()))) {
                fitting.add(form);
            }
        }
        if (fitting.isEmpty()) {
            return Optional.empty();
        }
        Hypothesis named = fitting.get(0);
        List<String> lines = new ArrayList<>(List.of(
                "It looks like " + named.what() + ": that gives a NaN or an infinity at those places.",
                named.advice()));
        fitting.stream().skip(1).map(FoundCause::alsoFits).forEach(lines::add);
        return Optional.of(FoundCause.fault(named, lines));
    }

    /** The share of the places that a prediction gets right, among the broken ones or the finite ones, whichever is less. */
    private double samePlaces(double[] predicted) {
        int either = 0;
        int both = 0;
        int finite = 0;
        int bothFinite = 0;
        for (int slot = 0; slot < results.length; slot++) {
            if (Double.isFinite(budget.mode.output().round(budget.values[sample.indices[slot]]))) {
                boolean isFinite = Double.isFinite(results[slot]);
                boolean agrees = isFinite
                        ? Double.isFinite(predicted[slot])
                        : Double.compare(predicted[slot], results[slot]) == 0;
                either += isFinite && agrees ? 0 : 1;
                both += !isFinite && agrees ? 1 : 0;
                finite += isFinite ? 1 : 0;
                bothFinite += isFinite && agrees ? 1 : 0;
            }
        }
        return both == 0 || finite == 0 ? 0 : Math.min((double) both / either, (double) bothFinite / finite);
    }
}
