package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.DoubleStream;

/** Finds a result whose values all fit a narrower format than the mode's, where honest ones would not. */
final class NarrowOutput {
    private static final List<FloatFormat> NARROWEST_FIRST = List.of(
            FloatFormat.E5M2, FloatFormat.E4M3, FloatFormat.BF16, FloatFormat.FP16, FloatFormat.TF32, FloatFormat.FP32);

    private final HonestBaseline baseline;
    private final Recipe mode;
    private final Observed observed;
    private final List<double[]> ideals;

    /** The narrower formats that every result fits, and that some ideal result does not. */
    private final List<FloatFormat> suspected;

    NarrowOutput(HonestBaseline baseline) {
        this.baseline = baseline;
        mode = baseline.mode;
        observed = baseline.observed;
        ideals = baseline.coveredIdeals();
        suspected = NARROWEST_FIRST.stream()
                .filter(format -> format.bits() < mode.result().bits()
                        && observed.allFit(format)
                        && observed.slots().anyMatch(noIdealFits(format)))
                .toList();
    }

    /** The narrowest format that is suspected, to be tried as a whole kernel. */
    Optional<Candidate> candidate() {
        return suspected.stream().findFirst().map(this::storingIn);
    }

    /** A narrow output as the only finding. */
    Optional<Recognised> recognised() {
        return certain().map(this::alone);
    }

    /** Adds a narrow output to an arithmetic that was found. If they are the same thing, the output is the plainer sign. */
    Recognised addTo(Recognised found) {
        Optional<FloatFormat> certain = certain();
        if (found.ran().isEmpty() || certain.isEmpty()) {
            return found;
        }
        FloatFormat format = certain.get();
        Recipe ran = found.ran().get().withOutput(format).simplest();
        return ran.equals(baseline.nearest.withOutput(format).simplest()) ? alone(format) : found.as(ran);
    }

    private Recognised alone(FloatFormat format) {
        return new Recognised(mode, storingIn(format).hypothesis(), new Recognised.AllFit(format, observed.count()));
    }

    private Candidate storingIn(FloatFormat format) {
        Recipe nearest = baseline.nearest;
        // A mode with only one operand rounded would be a confusing name for a fault of the output.
        Recipe named = nearest.a().bits() == nearest.b().bits() || mode.quantises() ? nearest : mode;
        return baseline.candidate(sample -> Hypothesis.arithmetic(
                        named.withOutput(format), "", () -> baseline.ideal(sample, nearest))
                .withRuns(() -> baseline.honestRunsIfWithinLimits(sample))
                .then(values -> DoubleStream.of(values).map(format::round).toArray()));
    }

    private Optional<FloatFormat> certain() {
        return suspected.stream().filter(this::isBeyondChance).findFirst();
    }

    /** Each spare bit doubles the odds, so their count is the evidence. Honest kernels are slow to run, so the ideals are asked first. */
    private boolean isBeyondChance(FloatFormat format) {
        if (spareBits(format, noIdealFits(format)) < Fitter.CONVINCING_EVIDENCE) {
            return false;
        }
        IntPredicate noRunFits =
                Observed.whereNone(baseline.honestRunsIfWithinLimits(), value -> format.round(value) == value);
        return spareBits(format, noIdealFits(format).and(noRunFits)) >= Fitter.CONVINCING_EVIDENCE;
    }

    private IntPredicate noIdealFits(FloatFormat format) {
        return Observed.whereNone(
                ideals, value -> format.round(value) == mode.result().round(value));
    }

    /** How many bits of the chosen significands are zero, though the mode's own sums could have filled them. */
    private double spareBits(FloatFormat format, IntPredicate chosen) {
        Budget budget = baseline.budget;
        return observed.slots()
                .filter(chosen)
                .mapToDouble(slot -> {
                    double value = observed.results()[slot];
                    int sumsEnd = Math.getExponent(budget.size(observed.sample.indices[slot]) * budget.unit)
                            - mode.accumulator().bits();
                    int resultEnd =
                            mode.result().exponentOf(value) - mode.result().bits();
                    return Math.max(0, format.exponentOf(value) - format.bits() - Math.max(sumsEnd, resultEnd));
                })
                .sum();
    }
}
