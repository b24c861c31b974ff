package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.Lazy;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.DoublePredicate;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * Names the arithmetic from a case's own data. The error of a coarser format may be no larger than an honest kernel's,
 * but it is predictable: fitted to the prediction, the observed errors have a slope of 1 if that rounding happened, and
 * of 0 if not. Nothing is named that some honest order of addition would also give.
 */
final class Fingerprint {
    /** A prediction this many times the observed error needs no fit to be ruled out. */
    private static final double GROSS = 16;

    /** Honest results all fit a narrower format by chance once in two to this power. */
    private static final double CONVINCING_BITS = 40;

    /** A prediction that leaves this much less than any honest one reproduces the result, however few its elements. */
    private static final double EXACT = 1024;

    /** The sample is small, so a budget is trusted to reject only what clears its limit by this factor. */
    private static final double MARGIN = 1.3;

    /** Predictions as near as this differ only in the order of their float64 sums. */
    private static final double TIED = 0x1p-40;

    /** A guess that the data bears out, and what it leaves unexplained. */
    private record Match(Sample.Hypothesis hypothesis, Recognised.Sign sign, double residual) {}

    private final Budget budget;
    private final Recipe mode;
    private final Observed observed;
    private final Sample sample;
    private final List<Recipe> covered;
    private final Recipe nearest;
    private final double[] base;
    private final double[] errors;
    private final List<double[]> basis;
    private final double roomForSums;
    private final Lazy<List<double[]>> honest;
    private final List<Match> matches = new ArrayList<>();
    private final List<Recipe> open = new ArrayList<>();
    private final int[] changedBelow = new int[2];
    private boolean loose;

    private Fingerprint(Budget budget, Observed observed, boolean failed) {
        this.budget = budget;
        this.observed = observed;
        mode = budget.mode;
        sample = observed.sample;
        covered = Coarser.covered(mode, budget.tolerance.allowsTruncation(mode));
        List<double[]> alongReference = Slope.basis(List.of(observed.relative(observed.references())));
        Recipe fitting = Collections.min(covered, Comparator.comparingDouble(each -> {
            double[] difference = observed.difference(observed.results(), ideal(each));
            // Drift lies along the reference, and counts for little.
            double left = Slope.length(Slope.without(difference, alongReference)) + Slope.length(difference) / 16;
            return Double.isNaN(left) ? Double.POSITIVE_INFINITY : left;
        }));
        // Operands that already fit the mode leave the guesses tied, though the mode may round something else too.
        nearest = isTied(ideal(fitting), ideal(mode)) ? mode : fitting;
        base = ideal(nearest);
        errors = observed.difference(observed.results(), base);
        basis = Slope.basis(
                List.of(observed.relative(observed.references()), lossOf(alone(true)), lossOf(alone(false))));
        roomForSums =
                8 * observed.typical(budget, index -> budget.model.noise(index).scaleOfSums());
        honest = new Lazy<>(() -> failed
                ? List.of()
                : sample.honest(mode.withInputs(mode.handedOver(nearest.a()), mode.handedOver(nearest.b()))
                        .withRound(nearest.round())));
    }

    /** The reference itself where no operand is rounded, because a plain float64 sum is no match for an fp64 kernel. */
    private double[] ideal(Recipe recipe) {
        return recipe.a().equals(Input.EXACT) && recipe.b().equals(Input.EXACT)
                ? observed.references()
                : sample.ideal(recipe);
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

    /** A result that has already failed needs only a name, and not the proof that no honest kernel gives it. */
    static Trait of(Budget budget, Dense result, boolean failed) {
        Observed observed = new Observed(budget, result, budget.oracle.grid());
        return observed.count() == 0 ? Trait.NONE : new Fingerprint(budget, observed, failed).read(failed);
    }

    private Trait read(boolean failed) {
        tryInputs();
        List<Sample.Hypothesis> faults = sample.subtleFaults(nearest);
        List<Sample.Hypothesis> unrounded = sample.subtleFaults(mode.withInputs(Input.EXACT, Input.EXACT));
        for (int index = 0; index < faults.size() && !failed; index++) {
            // On data of rank one, all that sets a fault apart may be how its terms are rounded, which honest kernels
            // differ in.
            if (match(faults.get(index)).isOne()
                    && 2 * distinctive(unrounded.get(index).results().get(), observed.references())
                            < distinctive(faults.get(index).results().get(), base)) {
                Sample.Hypothesis doubtful = faults.get(index);
                matches.removeIf(
                        match -> match.hypothesis().equals(doubtful) && match.sign() instanceof Recognised.Predicted);
            }
        }
        if (!failed) {
            // Where nothing but the sums' error is left, no scale was misread.
            boolean isSettled = !mode.quantises() || observed.distance(observed.results(), base) <= roomForSums / 4;
            sample.quantisationFaults(nearest.quantises() ? nearest : mode).stream()
                    .filter(fault -> fault.isArithmetic() || !isSettled)
                    .forEach(this::match);
        }
        // A second rounding can drown the operands' own, so that the nearest guess at them is a matter of chance.
        if (!failed && nearest.a().equals(Input.EXACT) != nearest.b().equals(Input.EXACT)) {
            sample.subtleFaults(mode).stream()
                    .filter(Sample.Hypothesis::isArithmetic)
                    .forEach(this::match);
        }
        Optional<Match> best = matches.stream()
                .min(Comparator.comparingDouble(match -> match.residual()))
                .flatMap(least -> matches.stream()
                        .filter(match -> match.residual() <= 1.02 * least.residual())
                        .findFirst());
        Optional<Match> named = best.filter(match -> !honestKernelsDoToo(match));
        best.filter(match -> named.isEmpty())
                .flatMap(match -> match.hypothesis().mode())
                .ifPresent(open::add);
        Optional<FloatFormat> output = narrowOutput();
        Leftover sums = new Leftover(
                budget,
                observed,
                base,
                List.of(
                        lossOf(alone(true).withRound(nearest.round())),
                        lossOf(alone(false).withRound(nearest.round()))));
        Optional<Recognised> found = vanished()
                .or(() -> named.map(match -> new Recognised(
                        mode,
                        match.hypothesis()
                                .mode()
                                .map(ran ->
                                        output.map(ran::withOutput).orElse(ran).simplest()),
                        match.hypothesis().what(),
                        match.sign())))
                .or(() -> output.map(format ->
                        recognised(nearest.withOutput(format), new Recognised.AllFit(format, observed.count()))))
                .or(() -> (failed ? Optional.<Double>empty() : sums.excess())
                        .map(factor -> new Recognised(
                                mode,
                                Optional.empty(),
                                "a loss after the operands were rounded",
                                new Recognised.Leftover(factor))));
        sums.unsettled()
                .ifPresent(format -> open.add(mode.withSums(mode.accumulator(), mode.promote(), Optional.of(format))));
        Optional<String> doubt = open.stream()
                .findFirst()
                .map(coarser -> "this case's data cannot rule out " + coarser.simplest())
                .or(() -> Optional.of(
                                "the errors are within the budget, but follow no rounding that " + mode + " covers")
                        .filter(unused -> sums.isUnexplained()));
        return new Trait(
                found,
                doubt,
                loose || doubt.isPresent(),
                changedBelow[0],
                changedBelow[1],
                nearest,
                mode.quantises() && nearest.quantises()
                        ? Optional.of(new Trait.Shares(
                                observed.distance(base, observed.references()),
                                observed.distance(observed.results(), base)))
                        : Optional.empty());
    }

    private double distinctive(double[] predicted, double[] from) {
        return Slope.length(Slope.without(observed.difference(predicted, from), basis));
    }

    private Recognised recognised(Recipe ran, Recognised.Sign sign) {
        return new Recognised(mode, Optional.of(ran.simplest()), "", sign);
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
        Slope slope = match(coarser);
        if (input.terms() == 1) {
            Stream.of(Rounding.NEAREST_AWAY, Rounding.TRUNCATE)
                    .forEach(rounding -> match(Coarser.rounded(coarser, rounding)));
        }
        double left = observed.distance(observed.results(), predicted);
        boolean farOff = left > 2 * observed.distance(observed.results(), base) && (rejected || left > roomForSums / 4);
        // A split is worth a warning only where it would cost more than the declared mode does.
        if (!slope.isOne()
                && !slope.isNotOne()
                && !farOff
                && (input.terms() == 1 || change > observed.typical(budget, budget::scale))) {
            open.add(coarser);
        }
        return false;
    }

    private Slope match(Recipe coarser) {
        return match(Diagnosis.arithmetic(coarser, "", () -> ideal(coarser)));
    }

    private Slope match(Sample.Hypothesis hypothesis) {
        double[] predicted = hypothesis.results().get();
        double left = observed.distance(observed.results(), predicted);
        double gain = observed.distance(observed.results(), base)
                / Math.max(left, mode.accumulator().format().unitRoundoff());
        // The fit ignores what lies along the reference, so the prediction must also be near the result as it stands.
        if (left > 1.1 * observed.distance(observed.results(), base) + roomForSums) {
            return Slope.ZERO;
        }
        Slope slope = observed.fit(errors, observed.difference(predicted, base), basis);
        // Narrow sums lose small terms of their own accord, so a fault must explain nearly everything.
        if (slope.isOne()
                && ((hypothesis.isArithmetic() && !sample.hasFewCauses(mode))
                        || slope.residual() < 0.25 * Slope.length(Slope.without(errors, basis)))) {
            matches.add(new Match(
                    hypothesis,
                    new Recognised.Predicted(slope.value(), slope.error(), observed.count()),
                    slope.residual()));
        } else if (gain >= EXACT && observed.count() * Math.log(gain) / Math.log(2) >= CONVINCING_BITS) {
            matches.add(new Match(hypothesis, new Recognised.Reproduced(observed.count()), slope.residual()));
        } else if (slope.isOne()) {
            hypothesis.mode().ifPresent(open::add);
        }
        return slope;
    }

    /** A long sum rounds each term to its own last place, and may stall. Either can mimic what is suspected. */
    private boolean honestKernelsDoToo(Match match) {
        double[] predicted = match.hypothesis().results().get();
        double[] change = observed.difference(predicted, base);
        double size = observed.distance(predicted, base);
        return size < 1000 * roomForSums
                && honest.get().stream()
                        .anyMatch(results -> match.sign() instanceof Recognised.Predicted
                                ? observed.fit(observed.difference(results, base), change, basis)
                                                .value()
                                        > 0.4
                                : observed.distance(results, predicted) < size / 2);
    }

    /** The narrowest format that every result fits, where honest results would not. */
    private Optional<FloatFormat> narrowOutput() {
        for (FloatFormat format : List.of(
                FloatFormat.E5M2,
                FloatFormat.E4M3,
                FloatFormat.BF16,
                FloatFormat.FP16,
                FloatFormat.TF32,
                FloatFormat.FP32)) {
            if (format.bits() < mode.result().bits() && observed.allFit(format)) {
                IntPredicate misfits = noneOf(
                        covered.stream().map(this::ideal).toList(),
                        value -> format.round(value) == mode.result().round(value));
                if (spareBits(format, misfits) >= CONVINCING_BITS
                        && spareBits(format, misfits.and(noneOf(honest.get(), value -> format.round(value) == value)))
                                >= CONVINCING_BITS) {
                    return Optional.of(format);
                }
                if (spareBits(format, misfits) > 0) {
                    open.add(mode.withOutput(format));
                }
            }
        }
        return Optional.empty();
    }

    private static IntPredicate noneOf(List<double[]> predictions, DoublePredicate test) {
        return slot -> predictions.stream().noneMatch(values -> test.test(values[slot]));
    }

    /** The bits of the chosen results that are zero, and that the mode's own sums could have filled. */
    private double spareBits(FloatFormat format, IntPredicate chosen) {
        return observed.slots()
                .filter(chosen)
                .mapToDouble(slot -> {
                    double value = observed.results()[slot];
                    int sumsEnd = Math.getExponent(budget.size(sample.indices[slot]) * budget.unit)
                            - mode.accumulator().bits();
                    return Math.max(
                            0,
                            format.exponentOf(value)
                                    - format.bits()
                                    - Math.max(
                                            sumsEnd,
                                            mode.result().exponentOf(value)
                                                    - mode.result().bits()));
                })
                .sum();
    }

    /** Where sums cancel, zeros and the negated result are both within the budget of rounded operands. */
    private Optional<Recognised> vanished() {
        double[] zeros = new double[base.length];
        double least = Math.scalb(4.0, -mode.accumulator().bits());
        if (observed.count() < 4
                || covered.stream().anyMatch(each -> observed.distance(observed.results(), ideal(each)) < least)) {
            return Optional.empty();
        }
        boolean zero = observed.distance(observed.results(), zeros) == 0;
        boolean negated = !zero
                && covered.stream()
                        .anyMatch(each -> 8
                                        * observed.distance(
                                                DoubleStream.of(ideal(each))
                                                        .map(value -> -value)
                                                        .toArray(),
                                                observed.results())
                                < observed.distance(ideal(each), zeros));
        IntPredicate isNotZero = noneOf(
                covered.stream().map(this::ideal).toList(),
                value -> mode.result().round(value) == 0);
        if ((!zero && !negated)
                || observed.slots().filter(isNotZero).count() < 4
                || observed.distance(observed.results(), sample.flushed(mode)) < least
                || honest.get().stream()
                        .anyMatch(results -> observed.distance(observed.results(), results)
                                < observed.distance(observed.results(), zeros) / 2 + least)) {
            return Optional.empty();
        }
        return Optional.of(new Recognised(
                mode,
                Optional.empty(),
                zero ? "a result of zeros" : "the result negated",
                new Recognised.Reproduced(observed.count())));
    }
}
