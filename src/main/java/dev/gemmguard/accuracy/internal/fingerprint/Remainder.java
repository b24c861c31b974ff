package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** What remains of the errors once the operands' rounding is taken out. It must be no more than adding and the output cost. */
final class Remainder {
    private static final int FEWEST_ELEMENTS = 32;

    private final Budget budget;
    private final Recipe mode;
    private final Observed observed;
    private final double[] base;
    private final List<double[]> losses;

    /** The base is the result of the rounded operands, and the losses are what rounding A and B each changed. */
    Remainder(Budget budget, Observed observed, double[] base, List<double[]> losses) {
        this.budget = budget;
        this.mode = budget.mode;
        this.observed = observed;
        this.base = base;
        this.losses = losses;
    }

    /** How many times the honest leftover it is, where that is certainly too much and matters beside the operands' rounding. */
    Optional<Double> excess() {
        double left = Math.min(
                observed.distance(observed.results(), base),
                observed.distance(observed.results(), observed.sample.flushed(mode)));
        // Results that all lie just above a power of two lose more to the output than the model's average.
        double ofOutput = Math.max(
                observed.typical(
                        budget, index -> Math.sqrt(budget.model.noise(index).output())),
                observed.distance(
                        DoubleStream.of(base).map(mode.output()::round).toArray(), base));
        double limit = budget.tolerance.rmsLimit(observed.count());
        // The output's rounding is known well, so it needs only room for chance.
        double excess = Math.sqrt(Math.max(
                0, left * left - (1 + 10 / Math.sqrt(observed.count())) * ofOutput * ofOutput - ofUnroundedProducts()));
        if (observed.count() < FEWEST_ELEMENTS
                || excess
                        <= Math.max(
                                observed.distance(base, observed.references()) / (mode.quantises() ? 8 : 4),
                                limit * ofSums(budget.model::noise))) {
            return Optional.empty();
        }
        double allowed = ofSums(replayed());
        return Optional.of(left / Math.hypot(allowed, ofOutput)).filter(unused -> excess > limit * allowed);
    }

    private IntFunction<Noise> replayed() {
        IntFunction<Oracle.Replayed> replay = budget.model.replay();
        return index -> replay.apply(index).noise();
    }

    private double ofSums(IntFunction<Noise> noises) {
        return observed.typical(budget, index -> {
            Noise noise = noises.apply(index);
            return Math.sqrt(noise.sums() + noise.drift() * noise.drift());
        });
    }

    /** The variance that is left if a kernel leaves some products unrounded; infinite unless it is seen to round most. */
    private double ofUnroundedProducts() {
        double[] errors = observed.difference(observed.results(), observed.references());
        double variance = 0;
        for (int operand = 0; operand < 2; operand++) {
            double length = Slope.length(losses.get(operand));
            if (!(length <= mode.accumulator().format().unitRoundoff())) {
                Slope slope = observed.fit(
                        errors,
                        losses.get(operand),
                        Slope.basis(List.of(observed.relative(observed.references()), losses.get(1 - operand))));
                // A scale that differs in its last bits sends some values to the next code, which costs twice what
                // leaving them does.
                double share = mode.quantises()
                        ? 2 * Math.max(0, 1 - slope.value()) + 6 * slope.error()
                        : Math.min(0.25, Math.max(0, 1 - slope.value()) + 3 * slope.error());
                variance += slope.value() > 0.7 && slope.support() >= 8
                        ? share * length * length / observed.count()
                        : Double.POSITIVE_INFINITY;
            }
        }
        return variance;
    }

    /** Whether the leftover is too large to rule out partial sums in 16 bits. */
    boolean hasRoomForNarrowSums() {
        FloatFormat partials = mode.result().bits() > FloatFormat.FP16.bits() ? FloatFormat.FP16 : mode.result();
        double[] withinOutput = IntStream.range(0, base.length)
                .mapToDouble(slot -> {
                    double half = Math.scalb(
                            1.0,
                            mode.output().exponentOf(base[slot]) - mode.output().bits());
                    return Math.max(base[slot] - half, Math.min(base[slot] + half, observed.results()[slot]));
                })
                .toArray();
        double[] beyond = Slope.without(
                observed.difference(observed.results(), withinOutput),
                observed.count() < 4 ? List.of() : Slope.basis(List.of(observed.relative(observed.references()))));
        boolean applies = mode.accumulator().bits() >= FloatFormat.FP32.bits()
                && mode.partials().isEmpty()
                && partials.width() == 16;
        return applies
                && Slope.length(beyond) / Math.sqrt(observed.count())
                        > Math.max(
                                partials.unitRoundoff() / 16,
                                2
                                        * observed.typical(
                                                budget,
                                                index -> Math.sqrt(budget.model
                                                        .noise(index)
                                                        .sums())));
    }

    /** A kernel that rounds only some of its products leaves less than rounding them all costs. */
    boolean isBeyondRounding() {
        return observed.distance(observed.results(), base) > observed.typical(budget, budget::scale);
    }

    /** Whether the leftover is more than sums usually cost, though too little is known to call it a fault. */
    boolean isUnexplained() {
        double left = observed.distance(observed.results(), base);
        return left
                        > budget.tolerance.rmsLimit(observed.count())
                                * observed.typical(
                                        budget,
                                        index -> budget.model.noise(index).scaleOfSums())
                && left > observed.distance(base, observed.references()) / 4
                && left > 2 * ofSums(replayed());
    }
}
