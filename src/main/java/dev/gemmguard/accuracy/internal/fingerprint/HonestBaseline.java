package dev.gemmguard.accuracy.internal.fingerprint;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.model.Sides;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What the declared mode predicts on the fingerprint's sample, which every candidate must improve on.
 *
 * <p>A mode covers several ways of rounding the operands, and leaving them unrounded. The ideal results of one way have its
 * rounding and no other error. The baseline is the ideal that lies nearest to the result.
 */
final class HonestBaseline {
    /** The sums of an honest kernel stay within this many of their scales. */
    private static final double SUMS_REACH = 8;

    /** And they are usually within this many. */
    private static final double USUAL_SUMS = 2;

    /** Drift lies along the reference, and counts for this little in choosing among the mode's own roundings. */
    private static final double WEIGHT_OF_DRIFT = 1.0 / 16;

    /** Predictions as near as this differ only in the order of their float64 sums. */
    private static final double TIED = 0x1p-40;

    /** Beside a failure, a hypothesis is named only if it makes this share of the squared error. */
    private static final double MAIN_SHARE = 0.7;

    final Budget budget;
    final Recipe mode;
    final Observed observed;
    final Sample sample;

    /** The result has then failed already, and needs only a name. So the slow honest kernels are not run. */
    final boolean isOverLimits;

    /** The ways of rounding the operands that the mode covers. */
    final List<Recipe> covered;

    /** The one among them that the result is nearest to. */
    final Recipe nearest;

    /** The baseline itself: the ideal results of {@link #nearest}. */
    final double[] values;

    /** The result's relative differences from the baseline. */
    final double[] errors;

    /** What each honest rounding changes: that of A, that of B, and any between two products. */
    final List<double[]> roundingErrors;

    /** Orthonormal directions along which honest errors may lie: the reference and the rounding errors. Slopes ignore them. */
    final List<double[]> honestDirections;

    /** The typical error of adding and of storing the result. */
    private final double scaleOfSums;

    private final Supplier<List<double[]>> honestRunsIfWithinLimits;

    HonestBaseline(Budget budget, Observed observed, boolean isOverLimits) {
        this.budget = budget;
        this.observed = observed;
        this.isOverLimits = isOverLimits;
        mode = budget.mode;
        sample = observed.sample;
        covered = Coarser.covered(mode, allowsTruncation());
        nearest = nearestCovered();
        values = ideal(nearest);
        errors = observed.difference(observed.results(), values);
        roundingErrors = Stream.concat(
                        Stream.of(errorOf(roundingOnly(Sides.A)), errorOf(roundingOnly(Sides.B))),
                        errorBetweenProducts().stream())
                .toList();
        honestDirections =
                Slope.basis(Stream.concat(Stream.of(observed.relative(observed.references())), roundingErrors.stream())
                        .toList());
        scaleOfSums = observed.typicalNoise(Noise::scaleOfSums);
        honestRunsIfWithinLimits = Suppliers.memoize(() -> honestRunsIfWithinLimits(sample));
    }

    private Recipe nearestCovered() {
        List<double[]> alongReference = observed.alongReference();
        Recipe best = Collections.min(covered, Comparator.comparingDouble(each -> {
            double[] difference = observed.difference(observed.results(), ideal(each));
            double misfit = Slope.length(Slope.without(difference, alongReference))
                    + WEIGHT_OF_DRIFT * Slope.length(difference);
            return Double.isNaN(misfit) ? Double.POSITIVE_INFINITY : misfit;
        }));
        // Operands that already fit the mode's formats leave all ways tied.
        // The mode itself is then kept, since it may also round the values between two products.
        return isSame(ideal(best), ideal(mode)) ? mode : best;
    }

    /** The mode with one operand rounded and the other exact. A quantised one has the scale rule of {@link #nearest}. */
    Recipe roundingOnly(Sides operand) {
        boolean ofA = operand == Sides.A;
        Input input = nearest.input(ofA).isQuantised() ? nearest.input(ofA) : mode.input(ofA);
        return ofA ? mode.withInputs(input, Input.EXACT) : mode.withInputs(Input.EXACT, input);
    }

    Recipe unrounded() {
        return mode.withInputs(Input.EXACT, Input.EXACT);
    }

    /** The relative errors that a way of rounding the operands causes. */
    double[] errorOf(Recipe rounding) {
        double[] exact = ideal(unrounded());
        double[] rounded = ideal(rounding);
        return observed.difference(isTied(rounded, exact) ? exact : rounded, exact);
    }

    /** The error of the honest rounding between two products that the result follows best, if it follows any. */
    private Optional<double[]> errorBetweenProducts() {
        return sample.roundingsBetween(nearest).stream()
                .min(Comparator.comparingDouble(observed::distanceTo))
                .filter(best -> observed.distanceTo(best) < leftover())
                .map(best -> observed.difference(best, values));
    }

    boolean isSame(double[] one, double[] other) {
        return Arrays.equals(one, other) || isTied(one, other);
    }

    /**
     * Between two products, float64's own noise is shared by many elements. It must count as no difference, or slopes would
     * ignore its direction, and with it a part of a real fault.
     */
    private boolean isTied(double[] one, double[] other) {
        return sample.roundsIntermediates() && observed.distance(one, other) < TIED;
    }

    double[] ideal(Recipe rounding) {
        return ideal(sample, rounding);
    }

    /** Where no operand is rounded this is the reference, because a sample's plain float64 sum is no better than an fp64 kernel's. */
    double[] ideal(Sample of, Recipe rounding) {
        return rounding.a().equals(Input.EXACT) && rounding.b().equals(Input.EXACT)
                ? IntStream.of(of.indices)
                        .mapToDouble(index -> budget.values[index])
                        .toArray()
                : of.ideal(rounding);
    }

    List<double[]> coveredIdeals() {
        return covered.stream().map(this::ideal).toList();
    }

    /** The mode of an honest kernel that rounds as {@link #nearest} does; empty over the limits. */
    Optional<Recipe> honestMode() {
        return isOverLimits
                ? Optional.empty()
                : Optional.of(mode.withInputs(mode.handedOver(nearest.a()), mode.handedOver(nearest.b()))
                        .withRound(nearest.round()));
    }

    /**
     * What whole kernels of {@link #honestMode} return, one for each order of addition. Over the limits there are none, so any
     * test that no honest run does the same then holds untried. That can affect a failure's name, but no verdict.
     */
    List<double[]> honestRunsIfWithinLimits() {
        return honestRunsIfWithinLimits.get();
    }

    List<double[]> honestRunsIfWithinLimits(Sample of) {
        return honestMode().map(of::honest).orElse(List.of());
    }

    boolean allowsTruncation() {
        return budget.tolerance.allowsTruncation(mode);
    }

    /** The RMS relative distance of the baseline from the reference. */
    double costOfRounding() {
        return observed.distance(values, observed.references());
    }

    /** The RMS relative distance of the result from the baseline. */
    double leftover() {
        return observed.distanceTo(values);
    }

    /** The most that honest sums may add to the {@link #leftover}. */
    double reachOfSums() {
        return SUMS_REACH * scaleOfSums;
    }

    /** What they usually stay within. */
    double usualOfSums() {
        return USUAL_SUMS * scaleOfSums;
    }

    /** The length of some relative errors, without what lies along the honest directions. */
    double lengthBeyondHonest(double[] relativeErrors) {
        return Slope.length(Slope.without(relativeErrors, honestDirections));
    }

    /** A result that has failed is not put down to something that makes only a little of its error. */
    boolean mayName(Hypothesis hypothesis) {
        return !isOverLimits
                || new Fitter(observed, values, List.of()).fit(hypothesis).explained() >= MAIN_SHARE;
    }

    Candidate candidate(Function<Sample, Hypothesis> on) {
        return new Candidate(on.apply(sample), on);
    }

    /** One for each hypothesis of a list that is the same for every sample. */
    List<Candidate> candidates(Function<Sample, List<Hypothesis>> on) {
        List<Hypothesis> hypotheses = on.apply(sample);
        return IntStream.range(0, hypotheses.size())
                .mapToObj(index -> new Candidate(
                        hypotheses.get(index), other -> on.apply(other).get(index)))
                .toList();
    }
}
