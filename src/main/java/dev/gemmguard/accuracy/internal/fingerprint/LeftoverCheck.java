package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Sides;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;

/** Judges the leftover: the error that is left once the operands' rounding is taken out. Adding and the output must explain it. */
final class LeftoverCheck {
    /** On fewer elements, no leftover fails a result. */
    private static final int FEWEST_ELEMENTS = 32;

    /** A leftover matters from this share of what the operands' rounding costs. */
    private static final double MATTERS = 1.0 / 4;

    private static final double MATTERS_BESIDE_QUANTISING = 1.0 / 8;

    /** By chance, the variance of the output's rounding exceeds its mean by up to this over the root of the elements. */
    private static final double CHANCE_OF_OUTPUT = 10;

    /** A leftover is more than sums usually cost if it is this many times their scale. */
    private static final double BEYOND_USUAL_SUMS = 2;

    /** A kernel rounds most of an operand's values if the slope of that rounding is over this, on enough elements. */
    private static final double ROUNDS_MOST = 0.7;

    private static final int LEAST_SUPPORT = 8;

    /** The share of unrounded values is taken as this many standard errors above its estimate, and as no more than the next. */
    private static final double STANDARD_ERRORS = 3;

    private static final double MOST_UNROUNDED = 0.25;

    /** Partial sums in 16 bits leave at least this share of their format's roundoff. */
    private static final double LEAST_OF_NARROW_SUMS = 1.0 / 16;

    /** Among fewer elements, a fitted drift would take most of any error away. */
    private static final int FEWEST_TO_FIT_DRIFT = 4;

    private final HonestBaseline baseline;
    private final Budget budget;
    private final Recipe mode;
    private final Observed observed;

    LeftoverCheck(HonestBaseline baseline) {
        this.baseline = baseline;
        budget = baseline.budget;
        mode = baseline.mode;
        observed = baseline.observed;
    }

    /** A leftover that is certainly too large, and that matters beside the operands' rounding. */
    Optional<Recognised> recognised() {
        if (baseline.isOverLimits || observed.count() < FEWEST_ELEMENTS) {
            return Optional.empty();
        }
        // Unless the kernel is seen to round its operands, any leftover may be the rounding that it left out.
        OptionalDouble ofUnrounded = varianceOfUnroundedValues();
        if (ofUnrounded.isEmpty()) {
            return Optional.empty();
        }
        double left = Math.min(baseline.leftover(), observed.distanceTo(baseline.sample.flushed(mode)));
        double ofOutput = errorOfOutput();
        double varianceOfOutput = (1 + CHANCE_OF_OUTPUT / Math.sqrt(observed.count())) * ofOutput * ofOutput;
        double excess = Math.sqrt(Math.max(0, left * left - varianceOfOutput - ofUnrounded.getAsDouble()));
        double matters = baseline.costOfRounding() * (mode.quantises() ? MATTERS_BESIDE_QUANTISING : MATTERS);
        if (excess <= Math.max(matters, rmsLimit() * errorOfSums(budget.model::noise))) {
            return Optional.empty();
        }
        // Replays are slow, so they come only after the model has found too much.
        double ofSums = errorOfSums(replayed());
        if (!(excess > rmsLimit() * ofSums)) {
            return Optional.empty();
        }
        return Optional.of(new Recognised(
                mode,
                Optional.empty(),
                "a loss after the operands were rounded",
                "a loss after rounding",
                "",
                new Recognised.Leftover(left / Math.hypot(ofSums, ofOutput))));
    }

    /** Whether the leftover is more than sums usually cost, though too little is known to call it a fault. */
    boolean isUnexplained() {
        double left = baseline.leftover();
        return left > rmsLimit() * observed.typicalNoise(Noise::scaleOfSums)
                && left > MATTERS * baseline.costOfRounding()
                && left > BEYOND_USUAL_SUMS * errorOfSums(replayed());
    }

    /** Whether it is more than the mode's whole typical error. A kernel that rounds only some of its values leaves less. */
    boolean isBeyondRounding() {
        return baseline.leftover() > observed.typicalScale();
    }

    /** Whether the leftover is too large to rule out partial sums in 16 bits. */
    boolean hasRoomForNarrowSums() {
        FloatFormat partials = mode.result().bits() > FloatFormat.FP16.bits() ? FloatFormat.FP16 : mode.result();
        boolean declaresWideSums = mode.accumulator().bits() >= FloatFormat.FP32.bits()
                && mode.partials().isEmpty();
        if (!declaresWideSums || partials.width() != FloatFormat.FP16.width()) {
            return false;
        }
        double ofHonestSums = BEYOND_USUAL_SUMS * observed.typicalNoise(noise -> Math.sqrt(noise.sums()));
        return leftoverBeyondOutput() > Math.max(LEAST_OF_NARROW_SUMS * partials.unitRoundoff(), ofHonestSums);
    }

    /** What is left after half a last place of the output in each element, and after any drift. */
    private double leftoverBeyondOutput() {
        double[] results = observed.results();
        double[] withinOutput = new double[results.length];
        for (int slot = 0; slot < results.length; slot++) {
            double ideal = baseline.values[slot];
            double half = Math.scalb(
                    1.0, mode.output().exponentOf(ideal) - mode.output().bits());
            withinOutput[slot] = Math.max(ideal - half, Math.min(ideal + half, results[slot]));
        }
        List<double[]> drift = observed.count() < FEWEST_TO_FIT_DRIFT ? List.of() : observed.alongReference();
        double[] beyond = Slope.without(observed.difference(results, withinOutput), drift);
        return Slope.length(beyond) / Math.sqrt(observed.count());
    }

    private double rmsLimit() {
        return budget.tolerance.rmsLimit(observed.count());
    }

    /** Results that all lie just above a power of two lose more to the output than the model's average. */
    private double errorOfOutput() {
        double[] stored =
                DoubleStream.of(baseline.values).map(mode.output()::round).toArray();
        return Math.max(
                observed.typicalNoise(noise -> Math.sqrt(noise.output())), observed.distance(stored, baseline.values));
    }

    private IntFunction<Noise> replayed() {
        IntFunction<Oracle.Replayed> replay = budget.model.replay();
        return index -> replay.apply(index).noise();
    }

    private double errorOfSums(IntFunction<Noise> noises) {
        return observed.typical(index -> {
            Noise noise = noises.apply(index);
            return Math.sqrt(noise.sums() + noise.drift() * noise.drift());
        });
    }

    /** A kernel may leave some values unrounded, and then differs from the baseline by what rounding them would have cost. */
    private OptionalDouble varianceOfUnroundedValues() {
        double[] ofA = baseline.errorOf(baseline.roundingOnly(Sides.A).withRound(baseline.nearest.round()));
        double[] ofB = baseline.errorOf(baseline.roundingOnly(Sides.B).withRound(baseline.nearest.round()));
        OptionalDouble inA = varianceOfUnroundedValues(ofA, ofB);
        OptionalDouble inB = varianceOfUnroundedValues(ofB, ofA);
        return inA.isPresent() && inB.isPresent()
                ? OptionalDouble.of(inA.getAsDouble() + inB.getAsDouble())
                : OptionalDouble.empty();
    }

    /** For one operand, given the errors of rounding it and the other. Empty unless the kernel is seen to round most of it. */
    private OptionalDouble varianceOfUnroundedValues(double[] ofOperand, double[] ofOther) {
        double length = Slope.length(ofOperand);
        if (length <= mode.accumulator().format().unitRoundoff()) {
            return OptionalDouble.of(0);
        }
        Slope slope = observed.fit(
                observed.difference(observed.results(), observed.references()),
                ofOperand,
                Slope.basis(List.of(observed.relative(observed.references()), ofOther)));
        if (!(slope.value() > ROUNDS_MOST && slope.support() >= LEAST_SUPPORT)) {
            return OptionalDouble.empty();
        }
        double unrounded = Math.max(0, 1 - slope.value()) + STANDARD_ERRORS * slope.error();
        // A quantisation scale that differs in its last bits sends some values to the next code, which costs twice as
        // much.
        double share = mode.quantises() ? 2 * unrounded : Math.min(MOST_UNROUNDED, unrounded);
        return OptionalDouble.of(share * length * length / observed.count());
    }
}
