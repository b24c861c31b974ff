package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Picks the candidate that the errors follow best, and names it unless an honest kernel's errors follow it too. */
final class BestSlope {
    /** A change this many times the sums' reach is beyond any order of addition, so no honest kernel need be run. */
    private static final double BEYOND_ANY_ORDER = 1000;

    private final HonestBaseline baseline;
    private final List<SlopeFit> fits;
    private final Optional<SlopeFit> best;
    private final boolean isMimicked;

    BestSlope(HonestBaseline baseline, List<SlopeFit> fits) {
        this.baseline = baseline;
        this.fits = fits;
        best = firstOfTheBest(fits.stream().filter(SlopeFit::isFollowed).toList());
        isMimicked = best.isPresent() && honestKernelsFollowToo(best.get());
    }

    private static Optional<SlopeFit> firstOfTheBest(List<SlopeFit> followed) {
        double least = followed.stream()
                .mapToDouble(fit -> fit.slope().residual())
                .min()
                .orElse(0);
        return followed.stream()
                .filter(fit -> fit.slope().residual() <= (1 + Fitter.AS_GOOD) * least)
                .findFirst();
    }

    /** A long sum rounds each term to its own last place, and may stall. Either can look like the candidate. */
    private boolean honestKernelsFollowToo(SlopeFit fit) {
        Observed observed = baseline.observed;
        double[] predicted = fit.candidate().predicted();
        double[] change = observed.difference(predicted, baseline.values);
        return observed.distance(predicted, baseline.values) < BEYOND_ANY_ORDER * baseline.reachOfSums()
                && baseline.honestRunsIfWithinLimits().stream()
                        .map(run -> observed.difference(run, baseline.values))
                        .map(honestErrors -> observed.fit(honestErrors, change, baseline.honestDirections))
                        .anyMatch(honestSlope -> honestSlope.mimics(fit.slope()));
    }

    Optional<Recognised> recognised() {
        if (best.isEmpty() || isMimicked) {
            return Optional.empty();
        }
        Hypothesis hypothesis = best.get().candidate().hypothesis();
        Slope slope = best.get().slope();
        Recognised.Sign sign = new Recognised.Predicted(slope.value(), slope.error(), baseline.observed.count());
        return baseline.mayName(hypothesis)
                ? Optional.of(new Recognised(baseline.mode, hypothesis, sign))
                : Optional.empty();
    }

    /** The candidates that the slopes leave open. If honest kernels mimic the best, those that the errors follow are open too. */
    List<Candidate> open() {
        Stream<SlopeFit> undecided = fits.stream().filter(fit -> !fit.isFollowed());
        Stream<SlopeFit> mimicked = isMimicked ? fits.stream().filter(SlopeFit::isFollowed) : Stream.empty();
        return Stream.concat(undecided, mimicked).map(SlopeFit::candidate).toList();
    }
}
