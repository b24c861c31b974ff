package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.stream.DoubleStream;

/** Finds a result of zeros, or one with the wrong sign. Where sums cancel, both are within the budget of rounded operands. */
final class ZerosOrNegated {
    /** Honest results must differ from zero in at least this many elements. */
    private static final int FEWEST_ELEMENTS = 4;

    /** The negated ideal must be this many times nearer to the result than it is to zero. */
    private static final double NEGATED_NEARER = 8;

    /** Results agree if they are within this many of the accumulator's roundoffs. */
    private static final double ROUNDOFFS = 4;

    /** An honest run gives the result if it misses by less than this share of the result's size. */
    private static final double NEAR_RUN = 0.5;

    private final HonestBaseline baseline;
    private final Observed observed;
    private final Recipe mode;
    private final List<double[]> ideals;
    private final double[] zeros;
    private final double agreement;

    ZerosOrNegated(HonestBaseline baseline) {
        this.baseline = baseline;
        observed = baseline.observed;
        mode = baseline.mode;
        ideals = baseline.coveredIdeals();
        zeros = new double[baseline.values.length];
        agreement = Math.scalb(ROUNDOFFS, -mode.accumulator().bits());
    }

    Optional<Recognised> find() {
        boolean isZeros = observed.distanceTo(zeros) == 0;
        if (!isZeros && ideals.stream().noneMatch(this::isNegationOf)) {
            return Optional.empty();
        }
        if (elementsThatAreNotZero() < FEWEST_ELEMENTS || honestArithmeticGivesIt()) {
            return Optional.empty();
        }
        Hypothesis factor = FactorFit.of(isZeros ? 0 : -1, baseline.values);
        return Optional.of(
                new Recognised(mode, factor, new Recognised.Reproduced(observed.count(), baseline.isOverLimits)));
    }

    private boolean isNegationOf(double[] ideal) {
        double[] negated = DoubleStream.of(ideal).map(value -> -value).toArray();
        return NEGATED_NEARER * observed.distanceTo(negated) < observed.distance(ideal, zeros);
    }

    private long elementsThatAreNotZero() {
        return observed.slots()
                .filter(Observed.whereNone(ideals, value -> mode.result().round(value) == 0))
                .count();
    }

    private boolean honestArithmeticGivesIt() {
        double nearRun = NEAR_RUN * observed.distanceTo(zeros) + agreement;
        return ideals.stream().anyMatch(ideal -> observed.distanceTo(ideal) < agreement)
                || observed.distanceTo(baseline.sample.flushed(mode)) < agreement
                || baseline.honestRunsIfWithinLimits().stream().anyMatch(run -> observed.distanceTo(run) < nearRun);
    }
}
