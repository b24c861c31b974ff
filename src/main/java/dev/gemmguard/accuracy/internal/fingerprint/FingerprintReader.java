package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sides;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Names the arithmetic or the fault behind a result, from a sample of the case's own data.
 *
 * <p>The error of a coarser format may be no larger than an honest kernel's, so no limit can catch it. But it is predictable:
 * fitted to the prediction, the observed errors have a slope of 1 if that rounding happened, and of 0 if not. Nothing is named
 * that some honest order of addition would also give.
 */
public final class FingerprintReader {
    /** A format that makes less than this share of the change that truncating makes is lost in the fit's own noise. */
    private static final double NEGLIGIBLE_FORMAT = 0.25;

    private final HonestBaseline baseline;
    private final Observed observed;
    private final Recipe mode;
    private final CoarserOperands operands;
    private final NarrowOutput output;
    private final LeftoverCheck leftover;

    private FingerprintReader(HonestBaseline baseline) {
        this.baseline = baseline;
        observed = baseline.observed;
        mode = baseline.mode;
        operands = new CoarserOperands(baseline);
        output = new NarrowOutput(baseline);
        leftover = new LeftoverCheck(baseline);
    }

    /** A result that has already failed its limits needs only a name, and not the proof that no honest kernel gives it. */
    public static Fingerprint read(Budget budget, Dense result, boolean isOverLimits) {
        Observed observed = new Observed(budget, result, budget.oracle.grid());
        if (observed.count() == 0) {
            return Fingerprint.NONE;
        }
        return new FingerprintReader(new HonestBaseline(budget, observed, isOverLimits)).read(result);
    }

    private Fingerprint read(Dense result) {
        // Zeros and a wrong sign need no fit.
        Optional<Recognised> vanished = new ZerosOrNegated(baseline).find();
        if (vanished.isPresent()) {
            return named(output.addTo(vanished.get()));
        }

        // Fit the errors to each candidate's prediction, and name the one that they follow best.
        BestSlope slopes = new BestSlope(baseline, fitCandidates());
        Optional<Recognised> bySlope = slopes.recognised();
        if (bySlope.isPresent()) {
            return named(output.addTo(bySlope.get()));
        }

        // What the slopes neither show nor rule out is run as a whole kernel, which may give the result's very bits.
        List<Candidate> open = Stream.concat(slopes.open().stream(), output.candidate().stream())
                .toList();
        List<Fitter.Fit> runs = WholeKernels.fit(baseline, result, open);
        Optional<Recognised> byRun = WholeKernels.recognised(baseline, runs);
        if (byRun.isPresent()) {
            return named(output.addTo(byRun.get()));
        }

        // No candidate fits. The result may still be stored too narrowly, be off by a factor, or have too much error
        // left.
        Optional<Recognised> other = output.recognised()
                .or(() -> new FactorFit(baseline).recognised())
                .or(leftover::recognised);
        if (other.isPresent()) {
            return named(other.get());
        }

        // Nothing was found. A result that has not failed is told what its data could not rule out.
        Optional<Fingerprint.Doubt> doubt =
                baseline.isOverLimits ? Optional.empty() : new Doubts(baseline, leftover, operands).weightiest(runs);
        return fingerprint(Optional.empty(), doubt);
    }

    /** The plainest come first, because the first of several equally good fits is named. */
    private List<SlopeFit> fitCandidates() {
        List<SlopeFit> fits = new ArrayList<>(SlopeFit.ofEach(baseline, operands.candidates()));
        fits.addAll(new SubtleFaults(baseline).fit());
        if (!baseline.isOverLimits && leftover.hasRoomForNarrowSums()) {
            fits.addAll(SlopeFit.ofEach(baseline, baseline.candidates(sample -> sample.narrowSums(mode))));
        }
        return fits;
    }

    private Fingerprint named(Recognised found) {
        return fingerprint(Optional.of(withoutNegligibleFormat(found)), Optional.empty());
    }

    /**
     * Truncation applies to both operands. So a candidate that truncates one to a coarser format also truncates the other's
     * quantised codes. If truncating those codes makes nearly all of its error, the format is not shown, and only the truncation
     * is named.
     */
    private Recognised withoutNegligibleFormat(Recognised found) {
        if (!mode.quantises() || baseline.allowsTruncation() || found.ran().isEmpty()) {
            return found;
        }
        Recipe ran = found.ran().get();
        boolean hasOtherFormat = !(ran.a().equals(mode.a()) && ran.b().equals(mode.b()));
        if (ran.rounding() != Rounding.TRUNCATE || !hasOtherFormat) {
            return found;
        }
        Recipe truncating = Coarser.rounded(mode, Rounding.TRUNCATE).withOutput(ran.output());
        double[] truncated = baseline.ideal(truncating);
        double ofFormat = observed.distance(baseline.ideal(ran), truncated);
        double ofTruncating = observed.distance(truncated, baseline.ideal(mode));
        return ofFormat < NEGLIGIBLE_FORMAT * ofTruncating
                ? new Recognised(mode, Hypothesis.arithmetic(truncating, "", () -> truncated), found.sign())
                : found;
    }

    private Fingerprint fingerprint(Optional<Recognised> found, Optional<Fingerprint.Doubt> doubt) {
        return new Fingerprint(
                found,
                doubt,
                operands.someWouldPassBudget() || doubt.isPresent(),
                operands.bitsThatMatter(Sides.A),
                operands.bitsThatMatter(Sides.B),
                operands.bitsOfSplitsThatMatter(),
                baseline.nearest,
                shares());
    }

    private Optional<Fingerprint.Shares> shares() {
        return mode.quantises() && baseline.nearest.quantises()
                ? Optional.of(new Fingerprint.Shares(baseline.costOfRounding(), baseline.leftover()))
                : Optional.empty();
    }
}
