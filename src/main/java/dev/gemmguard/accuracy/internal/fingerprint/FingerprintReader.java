package dev.gemmguard.accuracy.internal.fingerprint;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Names the arithmetic from a case's own data. The error of a coarser format may be no larger than an honest kernel's,
 * but it is predictable: fitted to the prediction, the observed errors have a slope of 1 if that rounding happened, and
 * of 0 if not. Nothing is named that some honest order of addition would also give.
 */
public final class FingerprintReader {
    /** A prediction this many times the observed error needs no fit to be ruled out. */
    private static final double GROSS = 16;

    /** A kernel that quantises may keep its own scales in float16, which moves a result by less than this. */
    private static final double OWN_SCALES = 0x1p-10;

    /** Odds of 128 to 1 keep a result from passing, though they do not fail it. */
    private static final double LEANING_BITS = 7;

    /** Odds of 4 to 1 are worth a warning. */
    private static final double OPEN_BITS = 2;

    /** Beside a failure, a rounding is named only if it makes this share of the squared error. */
    private static final double MAIN_SHARE = 0.7;

    /** So few elements can lie near the declared mode's by chance. */
    private static final int FEW_ELEMENTS = 8;

    /** The sums of an honest kernel stay within this many of their scales. */
    private static final double SUMS_REACH = 8;

    /** Drift lies along the reference, and counts for this little in choosing among the mode's own roundings. */
    private static final double WEIGHT_OF_DRIFT = 1.0 / 16;

    /** Fits within 2% of the best are as good as it. */
    private static final double AS_GOOD = 0.02;

    /** A prediction may be this much further from the result than the mode's own, by the noise of the sums. */
    private static final double NO_FURTHER = 1.1;

    /** Where few roundings make the errors, a prediction may leave only this share of them. */
    private static final double NEARLY_ALL = 0.25;

    /** A change this many times the sums' reach is beyond any order of addition, which then need not be run. */
    private static final double BEYOND_ANY_ORDER = 1000;

    /** Zeros or a wrong sign are named only on this many elements, and where the negated result is this much the nearer. */
    private static final int FEWEST_VANISHED = 4;

    private static final double NEGATED_NEARER = 8;

    /** A part of a guess that makes less than this share of its change is lost in the fit's own noise. */
    private static final double BYSTANDER = 0.25;

    private static final String CANNOT_RULE_OUT = "this case's data cannot rule out ";

    /** A hypothesis that can be put to any sample. */
    private record Suspect(Function<Sample, Hypothesis> on, Hypothesis onGrid) {}

    /** The sample is small, so a budget is trusted to reject only what clears its limit by this factor. */
    private static final double MARGIN = 1.3;

    /** Predictions as near as this differ only in the order of their float64 sums. */
    private static final double TIED = 0x1p-40;

    /** A guess that the data bears out, and what it leaves unexplained. */
    private record Match(Suspect suspect, Slope slope) {}

    private final Budget budget;
    private final Recipe mode;
    private final Dense result;
    private final boolean failed;
    private final Observed observed;
    private final Sample sample;
    private final List<Recipe> covered;
    private final Recipe nearest;
    private final double[] base;
    private final double[] errors;
    private final List<double[]> losses;
    private final List<double[]> basis;
    private final double roomForSums;
    private final Supplier<List<double[]>> honest;
    private final List<Match> matches = new ArrayList<>();
    private final List<Suspect> open = new ArrayList<>();
    private final int[] changedBelow = new int[2];
    private boolean loose;

    private FingerprintReader(Budget budget, Dense result, Observed observed, boolean failed) {
        this.result = result;
        this.failed = failed;
        this.budget = budget;
        this.observed = observed;
        mode = budget.mode;
        sample = observed.sample;
        covered = Coarser.covered(mode, budget.tolerance.allowsTruncation(mode));
        List<double[]> alongReference = observed.alongReference();
        Recipe fitting = Collections.min(covered, Comparator.comparingDouble(each -> {
            double[] difference = observed.difference(observed.results(), ideal(each));

            double left = Slope.length(Slope.without(difference, alongReference))
                    + WEIGHT_OF_DRIFT * Slope.length(difference);
            return Double.isNaN(left) ? Double.POSITIVE_INFINITY : left;
        }));
        // Operands that already fit the mode leave the guesses tied, though the mode may round something else too.
        nearest = isSame(ideal(fitting), ideal(mode)) ? mode : fitting;
        base = ideal(nearest);
        errors = observed.difference(observed.results(), base);
        losses = Stream.concat(Stream.of(lossOf(alone(true)), lossOf(alone(false))), lossBetween().stream())
                .toList();
        basis = Slope.basis(Stream.concat(Stream.of(observed.relative(observed.references())), losses.stream())
                .toList());
        roomForSums = SUMS_REACH
                * observed.typical(budget, index -> budget.model.noise(index).scaleOfSums());
        honest = Suppliers.memoize(() -> honestMode().map(sample::honest).orElse(List.of()));
    }

    /** A result that has already failed needs only a name, and not the proof that no honest kernel gives it. */
    private Optional<Recipe> honestMode() {
        return failed
                ? Optional.empty()
                : Optional.of(mode.withInputs(mode.handedOver(nearest.a()), mode.handedOver(nearest.b()))
                        .withRound(nearest.round()));
    }

    /** The honest rounding between two products that the errors follow best, if they follow any. */
    private Optional<double[]> lossBetween() {
        List<double[]> roundings = sample.roundingsBetween(nearest);
        double[] best = observed.nearest(Stream.concat(Stream.of(base), roundings.stream()));
        return roundings.contains(best) ? Optional.of(observed.difference(best, base)) : Optional.empty();
    }

    /** The reference itself where no operand is rounded, because a plain float64 sum is no match for an fp64 kernel. */
    private double[] ideal(Recipe recipe) {
        return ideal(sample, recipe);
    }

    private double[] ideal(Sample of, Recipe recipe) {
        return recipe.a().equals(Input.EXACT) && recipe.b().equals(Input.EXACT)
                ? IntStream.of(of.indices)
                        .mapToDouble(index -> budget.values[index])
                        .toArray()
                : of.ideal(recipe);
    }

    /** The mode with only one operand rounded, under the scale rule that the result is nearest to. */
    private Recipe alone(boolean ofA) {
        Input input = nearest.input(ofA).isQuantised() ? nearest.input(ofA) : mode.input(ofA);
        return ofA ? mode.withInputs(input, Input.EXACT) : mode.withInputs(Input.EXACT, input);
    }

    private double[] lossOf(Recipe recipe) {
        double[] exact = ideal(mode.withInputs(Input.EXACT, Input.EXACT));
        return observed.difference(isTied(ideal(recipe), exact) ? exact : ideal(recipe), exact);
    }

    /** Attention's float64 noise is shared along each query, so as a direction it would take a part of a real fault away. */
    private boolean isTied(double[] one, double[] other) {
        return sample.roundsIntermediates() && observed.distance(one, other) < TIED;
    }

    public static Fingerprint of(Budget budget, Dense result, boolean failed) {
        Observed observed = new Observed(budget, result, budget.oracle.grid());
        return observed.count() == 0
                ? Fingerprint.NONE
                : new FingerprintReader(budget, result, observed, failed).read();
    }

    private Fingerprint read() {
        tryInputs();
        tryFaults();
        List<double[]> ideals = covered.stream().map(this::ideal).toList();
        NarrowOutput narrow = new NarrowOutput(budget, observed, ideals, honest);
        Optional<FloatFormat> output = narrow.certain();
        Remainder sums = new Remainder(
                budget,
                observed,
                base,
                List.of(
                        lossOf(alone(true).withRound(nearest.round())),
                        lossOf(alone(false).withRound(nearest.round()))));
        boolean hasRoomForNarrowSums = !failed && sums.hasRoomForNarrowSums();
        if (hasRoomForNarrowSums) {
            each(of -> of.narrowSums(mode)).forEach(this::match);
        }
        Optional<Recognised> found = vanished(ideals).or(this::bestMatch);
        narrow.suspects().limit(1).forEach(format -> open.add(withOutput(format)));
        List<Fitter.Fit> tried = found.isPresent() ? List.of() : tryOpen();
        found = found.or(() -> reproduced(tried))
                .map(each -> each.ran()
                        .flatMap(ran -> output.map(
                                format -> each.as(ran.withOutput(format).simplest())))
                        .orElse(each))
                .filter(each -> output.isEmpty()
                        || !each.ran()
                                .equals(Optional.of(
                                        nearest.withOutput(output.get()).simplest())))
                .or(() -> output.map(format -> new Recognised(
                        mode, withOutput(format).onGrid(), new Recognised.AllFit(format, observed.count()))));
        if (found.isEmpty()) {
            found = new ScaleFit(budget, observed, base, losses)
                    .wrong(ideals, honest, this::isMainCause)
                    .or(() -> (failed ? Optional.<Double>empty() : sums.excess())
                            .map(factor -> new Recognised(
                                    mode,
                                    Optional.empty(),
                                    "a loss after the operands were rounded",
                                    "a loss after rounding",
                                    "",
                                    new Recognised.Leftover(factor))));
        }
        Optional<Fingerprint.Doubt> doubt =
                found.isPresent() || failed ? Optional.empty() : doubt(tried, sums, hasRoomForNarrowSums);
        return new Fingerprint(
                found.map(this::withoutBystander),
                doubt,
                loose || doubt.isPresent(),
                changedBelow[0],
                changedBelow[1],
                nearest,
                mode.quantises() && nearest.quantises()
                        ? Optional.of(new Fingerprint.Shares(
                                observed.distance(base, observed.references()),
                                observed.distance(observed.results(), base)))
                        : Optional.empty());
    }

    /** A guess that truncates also cuts off the mode's own codes. Where those make the error, its other format is no finding. */
    private Recognised withoutBystander(Recognised found) {
        if (!mode.quantises()
                || budget.tolerance.allowsTruncation(mode)
                || found.ran().isEmpty()) {
            return found;
        }
        Recipe ran = found.ran().get();
        Recipe truncated = Coarser.rounded(mode, Rounding.TRUNCATE).withOutput(ran.output());
        boolean addsNothing = ran.rounding() == Rounding.TRUNCATE
                && !(ran.a().equals(mode.a()) && ran.b().equals(mode.b()))
                && observed.distance(ideal(ran), ideal(truncated))
                        < BYSTANDER * observed.distance(ideal(truncated), ideal(mode));
        return addsNothing
                ? new Recognised(mode, Hypothesis.arithmetic(truncated, "", () -> ideal(truncated)), found.sign())
                : found;
    }

    private Suspect suspect(Function<Sample, Hypothesis> on) {
        return new Suspect(on, on.apply(sample));
    }

    private List<Suspect> each(Function<Sample, List<Hypothesis>> hypotheses) {
        List<Hypothesis> onGrid = hypotheses.apply(sample);
        return IntStream.range(0, onGrid.size())
                .mapToObj(index -> new Suspect(of -> hypotheses.apply(of).get(index), onGrid.get(index)))
                .toList();
    }

    private Suspect withOutput(FloatFormat format) {
        UnaryOperator<double[]> stored =
                values -> DoubleStream.of(values).map(format::round).toArray();
        return suspect(of -> Hypothesis.arithmetic(
                        (nearest.a().bits() == nearest.b().bits() || mode.quantises() ? nearest : mode)
                                .withOutput(format),
                        "",
                        () -> ideal(of, nearest))
                .withRuns(() -> honestMode().map(of::honest).orElse(List.of()))
                .then(stored));
    }

    private void tryFaults() {
        List<Suspect> faults = each(of -> of.subtleFaults(nearest));
        List<Hypothesis> unrounded = sample.subtleFaults(mode.withInputs(Input.EXACT, Input.EXACT));
        for (int index = 0; index < faults.size(); index++) {
            Suspect fault = faults.get(index);
            // On data of rank one, all that sets a fault apart may be how its terms are rounded, which honest kernels
            // differ in.
            if (match(fault)
                    && 2 * distinctive(unrounded.get(index).results().get(), observed.references())
                            < distinctive(fault.onGrid().results().get(), base)) {
                matches.removeIf(match -> match.suspect().equals(fault));
                open.add(fault);
            }
        }
        if (failed) {
            return;
        }
        // Where nothing but the sums' error is left, no scale was misread.
        boolean isSettled = !mode.quantises() || observed.distance(observed.results(), base) <= roomForSums / 4;
        each(of -> of.quantisationFaults(nearest.quantises() ? nearest : mode)).stream()
                .filter(fault -> fault.onGrid().isArithmetic() || !isSettled)
                .forEach(this::match);
        // A second rounding can drown the operands' own, so that the nearest guess at them is a matter of chance.
        if (observed.distance(observed.results(), base) > observed.distance(ideal(mode), observed.references()) / 2) {
            Stream.of(mode, mode.withInputs(Input.EXACT, Input.EXACT))
                    .filter(other -> !isSame(ideal(other), base))
                    .flatMap(other -> each(of -> of.subtleFaults(other)).stream())
                    .filter(fault -> fault.onGrid().isArithmetic())
                    .forEach(this::match);
        }
    }

    /** Among equally good fits, the order in which they were tried prefers the plainest. */
    private Optional<Recognised> bestMatch() {
        double least = matches.stream()
                .mapToDouble(match -> match.slope().residual())
                .min()
                .orElse(0);
        Optional<Match> best = matches.stream()
                .filter(match -> match.slope().residual() <= (1 + AS_GOOD) * least)
                .findFirst();
        if (best.isPresent() && honestKernelsDoToo(best.get())) {
            matches.forEach(match -> open.add(match.suspect()));
            return Optional.empty();
        }
        return best.filter(match -> isMainCause(match.suspect().onGrid()))
                .map(match -> new Recognised(
                        mode,
                        match.suspect().onGrid(),
                        new Recognised.Predicted(
                                match.slope().value(), match.slope().error(), observed.count())));
    }

    private List<Fitter.Fit> tryOpen() {
        if (open.isEmpty()) {
            return List.of();
        }
        // Where a rounding can hide, so can an operand that is read in the wrong order, if its values are all alike.
        open.addAll(each(of -> of.layouts(nearest)));
        Runoff runoff = new Runoff(
                budget,
                result,
                observed,
                covered.stream()
                        .<Function<Sample, double[]>>map(each -> of -> ideal(of, each))
                        .toList(),
                honestMode());
        return open.stream()
                .distinct()
                .flatMap(suspect -> runoff
                        .of(suspect.on())
                        .map(fit -> new Fitter.Fit(suspect.onGrid(), fit.explained(), fit.bits(), fit.elements()))
                        .stream())
                .toList();
    }

    private Optional<Recognised> reproduced(List<Fitter.Fit> tried) {
        List<Fitter.Fit> winners = tried.stream()
                .filter(fit -> fit.reproduces(Runoff.WINNING_BITS))
                .toList();
        double most = winners.stream().mapToDouble(Fitter.Fit::bits).max().orElse(0);
        return winners.stream()
                .filter(fit -> fit.bits() >= (1 - AS_GOOD) * most)
                .findFirst()
                .map(fit -> new Recognised(mode, fit.hypothesis(), new Recognised.Reproduced(fit.elements())));
    }

    private Optional<Fingerprint.Doubt> doubt(List<Fitter.Fit> tried, Remainder sums, boolean hasRoomForNarrowSums) {
        Optional<Fingerprint.Doubt> unexplained = sums.isUnexplained()
                ? Optional.of(new Fingerprint.Doubt(
                        sums.isBeyondRounding() ? Fingerprint.Doubt.Weight.LIKELY : Fingerprint.Doubt.Weight.HARMLESS,
                        false,
                        "the errors are within the budget, but follow no rounding that " + mode + " covers"))
                : Optional.empty();
        Optional<Fingerprint.Doubt> suspected = tried.stream()
                .filter(fit -> fit.hypothesis().isArithmetic() || weight(fit) != Fingerprint.Doubt.Weight.HARMLESS)
                .max(Comparator.comparing(this::weight))
                .map(fit -> new Fingerprint.Doubt(
                        weight(fit),
                        fit.hypothesis().isArithmetic(),
                        CANNOT_RULE_OUT + fit.hypothesis().what()));
        Optional<Fingerprint.Doubt> ofSums = hasRoomForNarrowSums
                ? Optional.of(new Fingerprint.Doubt(
                        Fingerprint.Doubt.Weight.HARMLESS, true, CANNOT_RULE_OUT + "partial sums in 16 bits"))
                : Optional.empty();
        Optional<Fingerprint.Doubt> ofFew = loose && observed.count() < FEW_ELEMENTS
                ? Optional.of(new Fingerprint.Doubt(
                        Fingerprint.Doubt.Weight.HARMLESS, true, CANNOT_RULE_OUT + "coarser operands"))
                : Optional.empty();
        return Stream.of(unexplained, suspected, ofSums, ofFew)
                .flatMap(Optional::stream)
                .max(Comparator.comparing(Fingerprint.Doubt::weight));
    }

    private Fingerprint.Doubt.Weight weight(Fitter.Fit fit) {
        if (fit.bits() >= LEANING_BITS && fit.isPromising()) {
            return Fingerprint.Doubt.Weight.LIKELY;
        }
        return fit.bits() > OPEN_BITS
                        && fit.hypothesis().isArithmetic()
                        && observed.distance(fit.hypothesis().results().get(), base)
                                > observed.typical(budget, budget::scale)
                ? Fingerprint.Doubt.Weight.OPEN
                : Fingerprint.Doubt.Weight.HARMLESS;
    }

    private boolean isSame(double[] one, double[] other) {
        return Arrays.equals(one, other) || isTied(one, other);
    }

    private boolean isMainCause(Hypothesis hypothesis) {
        return !failed || new Fitter(observed, base, List.of()).fit(hypothesis).explained() >= MAIN_SHARE;
    }

    private double distinctive(double[] predicted, double[] from) {
        return Slope.length(Slope.without(observed.difference(predicted, from), basis));
    }

    /** Every coarser format for each operand, and the mode's own truncated. Beyond a grossly wrong one, all are. */
    private void tryInputs() {
        Set<List<Boolean>> gross = new HashSet<>();
        for (Input input : Coarser.INPUTS) {
            Coarser.than(mode, input).stream()
                    .collect(Collectors.groupingBy(
                            coarser -> List.of(
                                    coarser.a().bits() < mode.a().bits(),
                                    coarser.b().bits() < mode.b().bits()),
                            LinkedHashMap::new,
                            Collectors.toList()))
                    .forEach((which, candidates) -> {
                        if (!gross.contains(which)
                                && candidates.stream()
                                                .filter(coarser -> tryInputs(coarser, which, input))
                                                .toList()
                                                .size()
                                        == candidates.size()
                                && input.terms() == 1) {
                            gross.add(which);
                        }
                    });
        }
        if (!budget.tolerance.allowsTruncation(mode)
                && Coarser.roundings(mode, true).size() > 1) {
            match(Coarser.rounded(mode, Rounding.TRUNCATE));
        }
    }

    /** Returns whether the candidate is grossly wrong. */
    private boolean tryInputs(Recipe coarser, List<Boolean> which, Input input) {
        double[] predicted = ideal(coarser);
        double change = observed.distance(
                predicted,
                ideal(coarser.withInputs(
                        which.get(0) ? mode.a() : coarser.a(), which.get(1) ? mode.b() : coarser.b())));
        if (change
                <= observed.typical(
                                budget,
                                index -> Math.sqrt(budget.model.noise(index).output()))
                        / 4) {
            return false;
        }
        if (!which.get(0).equals(which.get(1))) {
            changedBelow[which.get(0) ? 0 : 1] = Math.max(changedBelow[which.get(0) ? 0 : 1], input.bits() + 1);
        }
        boolean rejected = observed.distance(predicted, observed.references())
                > MARGIN * budget.tolerance.rmsLimit(observed.count()) * observed.typical(budget, budget::scale);
        loose |= !rejected && input.terms() == 1;
        if (observed.distance(observed.results(), predicted) > GROSS * observed.distance(observed.results(), base)) {
            return rejected;
        }
        match(coarser);
        if (input.terms() == 1) {
            Stream.of(Rounding.NEAREST_AWAY, Rounding.TRUNCATE)
                    .forEach(rounding -> match(Coarser.rounded(coarser, rounding)));
        }
        return false;
    }

    /** The operands may be rounded on their way to the declared unit, or go to a unit of their own. A split's runs are only estimates. */
    private void match(Recipe coarser) {
        match(suspect(of -> Hypothesis.arithmetic(coarser, "", () -> ideal(of, coarser))
                .withRuns(() ->
                        failed || coarser.round().isPresent() != mode.round().isPresent()
                                ? List.of()
                                : Stream.of(mode, coarser)
                                        .filter(sums -> !sums.isSplit())
                                        .flatMap(sums -> of.runs(coarser, sums).stream())
                                        .toList())));
    }

    /** Returns whether the errors follow the prediction. Where they neither do nor rule it out, it is left open. */
    private boolean match(Suspect suspect) {
        Hypothesis hypothesis = suspect.onGrid();
        double[] predicted = hypothesis.results().get();
        double left = observed.distance(observed.results(), predicted);
        double before = observed.distance(observed.results(), base);
        // The fit ignores what lies along the reference, so the prediction must also be near the result as it stands.
        if (left > NO_FURTHER * before + roomForSums || isSame(predicted, base)) {
            return false;
        }
        if (mode.quantises() && !hypothesis.isArithmetic() && observed.distance(predicted, base) < OWN_SCALES) {
            return false;
        }
        Slope slope = observed.fit(errors, observed.difference(predicted, base), basis);
        // Narrow sums lose small terms of their own accord, so a fault must explain nearly everything.
        boolean isClear = hypothesis.isArithmetic()
                ? !sample.hasFewCauses(mode)
                : sample.roundsIntermediates()
                        && !sample.hasFewCauses(mode)
                        && mode.accumulator().format().width() > 16;
        if ((hypothesis.isRough() ? slope.isRoughlyOne() : slope.isOne())
                && (isClear || slope.residual() < NEARLY_ALL * Slope.length(Slope.without(errors, basis)))) {
            matches.add(new Match(suspect, slope));
            return true;
        }
        boolean isFarOff = left > 2 * before && left > roomForSums / 4;
        if (left < before / 2 || (!slope.isNotOne() && !isFarOff)) {
            open.add(suspect);
        }
        return false;
    }

    /** A long sum rounds each term to its own last place, and may stall. Either can mimic what is suspected. */
    private boolean honestKernelsDoToo(Match match) {
        double[] predicted = match.suspect().onGrid().results().get();
        double[] change = observed.difference(predicted, base);
        return observed.distance(predicted, base) < BEYOND_ANY_ORDER * roomForSums
                && honest.get().stream()
                        .map(results -> observed.fit(observed.difference(results, base), change, basis))
                        .anyMatch(rival -> rival.mimics(match.slope()));
    }

    /** Where sums cancel, zeros and the negated result are both within the budget of rounded operands. */
    private Optional<Recognised> vanished(List<double[]> ideals) {
        double[] zeros = new double[base.length];
        double least = Math.scalb(4.0, -mode.accumulator().bits());
        if (observed.count() < FEWEST_VANISHED
                || covered.stream().anyMatch(each -> observed.distance(observed.results(), ideal(each)) < least)) {
            return Optional.empty();
        }
        boolean zero = observed.distance(observed.results(), zeros) == 0;
        boolean negated = !zero
                && covered.stream()
                        .anyMatch(each -> NEGATED_NEARER
                                        * observed.distance(
                                                DoubleStream.of(ideal(each))
                                                        .map(value -> -value)
                                                        .toArray(),
                                                observed.results())
                                < observed.distance(ideal(each), zeros));
        IntPredicate isNotZero =
                NarrowOutput.noneOf(ideals, value -> mode.result().round(value) == 0);
        if ((!zero && !negated)
                || observed.slots().filter(isNotZero).count() < FEWEST_VANISHED
                || observed.distance(observed.results(), sample.flushed(mode)) < least
                || honest.get().stream()
                        .anyMatch(results -> observed.distance(observed.results(), results)
                                < observed.distance(observed.results(), zeros) / 2 + least)) {
            return Optional.empty();
        }
        return Optional.of(
                new Recognised(mode, ScaleFit.of(zero ? 0 : -1, base), new Recognised.Reproduced(observed.count())));
    }
}
