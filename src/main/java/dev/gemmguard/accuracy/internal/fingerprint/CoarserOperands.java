package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.model.Sides;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Goes through the coarser formats for A, for B and for both, from the finest down, and keeps those that are worth a fit. */
final class CoarserOperands {
    /** A prediction that is this many times further from the result than the baseline is needs no fit to be ruled out. */
    private static final double GROSS = 16;

    /** The sample is small, so the budget is trusted to reject only what clears its limit by this factor. */
    private static final double MARGIN = 1.3;

    /** A change of up to this share of the output's own rounding cannot be seen in the result. */
    private static final double INVISIBLE = 0.25;

    private final HonestBaseline baseline;
    private final Observed observed;
    private final Recipe mode;
    private final List<Candidate> candidates = new ArrayList<>();
    private final Map<Sides, Integer> bitsThatMatter = new EnumMap<>(Sides.class);
    private int bitsOfSplitsThatMatter;
    private boolean someWouldPassBudget;

    CoarserOperands(HonestBaseline baseline) {
        this.baseline = baseline;
        observed = baseline.observed;
        mode = baseline.mode;
        // Once a format is grossly wrong for some operands, so is every coarser one. That does not hold after a split
        // format.
        Set<Sides> finished = EnumSet.noneOf(Sides.class);
        for (Input format : Coarser.INPUTS) {
            modesUsing(format).forEach((sides, modes) -> {
                if (!finished.contains(sides)) {
                    boolean isGrosslyWrong = consider(format, sides, modes);
                    if (isGrosslyWrong && !isSplit(format)) {
                        finished.add(sides);
                    }
                }
            });
        }
        boolean roundsOperands = Coarser.roundings(mode, true).size() > 1;
        if (roundsOperands && !baseline.allowsTruncation()) {
            candidates.add(candidate(Coarser.rounded(mode, Rounding.TRUNCATE)));
        }
    }

    /** The finest come first. The last is the mode's own formats with truncation, where that is not allowed. */
    List<Candidate> candidates() {
        return candidates;
    }

    /** Keeping fewer bits than this of the one operand would change the result. */
    int bitsThatMatter(Sides operand) {
        return bitsThatMatter.getOrDefault(operand, 0);
    }

    /** A split of both operands that keeps fewer bits than this would change the result. */
    int bitsOfSplitsThatMatter() {
        return bitsOfSplitsThatMatter;
    }

    /** Whether some coarser format would change the result, and yet stay within the budget. */
    boolean someWouldPassBudget() {
        return someWouldPassBudget;
    }

    /** The coarser modes with that format, by the operands that they make coarser. */
    private Map<Sides, List<Recipe>> modesUsing(Input format) {
        return Coarser.than(mode, format).stream()
                .collect(Collectors.groupingBy(this::coarserSides, LinkedHashMap::new, Collectors.toList()));
    }

    private Sides coarserSides(Recipe coarser) {
        if (coarser.a().bits() >= mode.a().bits()) {
            return Sides.B;
        }
        return coarser.b().bits() < mode.b().bits() ? Sides.BOTH : Sides.A;
    }

    /** Records what each of the modes would do to this result. Returns whether they are all grossly wrong. */
    private boolean consider(Input format, Sides sides, List<Recipe> modes) {
        int grosslyWrong = 0;
        for (Recipe coarser : modes) {
            if (isInvisible(coarser, sides)) {
                continue;
            }
            if (isSplit(format)) {
                bitsOfSplitsThatMatter = Math.max(bitsOfSplitsThatMatter, format.bits() + 1);
            } else {
                bitsThatMatter.merge(sides, format.bits() + 1, Math::max);
            }
            double[] predicted = baseline.ideal(coarser);
            boolean failsBudget = failsBudget(predicted);
            if (!failsBudget && !isSplit(format)) {
                someWouldPassBudget = true;
            }
            boolean isFarFromResult = observed.distanceTo(predicted) > GROSS * baseline.leftover();
            if (!isFarFromResult) {
                addWithEachRounding(coarser, format);
            } else if (failsBudget) {
                grosslyWrong++;
            }
        }
        return grosslyWrong == modes.size();
    }

    private boolean isInvisible(Recipe coarser, Sides sides) {
        Recipe restored =
                coarser.withInputs(sides.hasA() ? mode.a() : coarser.a(), sides.hasB() ? mode.b() : coarser.b());
        double change = observed.distance(baseline.ideal(coarser), baseline.ideal(restored));
        return change <= INVISIBLE * observed.typicalNoise(noise -> Math.sqrt(noise.output()));
    }

    private boolean failsBudget(double[] predicted) {
        return observed.distance(predicted, observed.references())
                > MARGIN * baseline.budget.tolerance.rmsLimit(observed.count()) * observed.typicalScale();
    }

    private void addWithEachRounding(Recipe coarser, Input format) {
        candidates.add(candidate(coarser));
        if (!isSplit(format)) {
            candidates.add(candidate(Coarser.rounded(coarser, Rounding.NEAREST_AWAY)));
            candidates.add(candidate(Coarser.rounded(coarser, Rounding.TRUNCATE)));
        }
    }

    /** Whether each value is kept as a sum of several narrow ones. */
    private static boolean isSplit(Input format) {
        return format.terms() > 1;
    }

    private Candidate candidate(Recipe coarser) {
        return baseline.candidate(sample -> Hypothesis.arithmetic(coarser, "", () -> baseline.ideal(sample, coarser))
                .withRuns(() -> runs(sample, coarser)));
    }

    /** Coarser operands may be added as the declared mode adds, or as their own mode does. A split's runs are only estimates. */
    private List<double[]> runs(Sample sample, Recipe coarser) {
        if (baseline.isOverLimits || coarser.round().isPresent() != mode.round().isPresent()) {
            return List.of();
        }
        return Stream.of(mode, coarser)
                .filter(sums -> !sums.isSplit())
                .flatMap(sums -> sample.runs(coarser, sums).stream())
                .toList();
    }
}
