package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Fits the operation's faults that are small enough to hide inside a budget, such as a sum that leaves out its last term. */
final class SubtleFaults {
    /** A fault must keep this share of its effect when no operand is rounded. */
    private static final double LEAST_WITHOUT_ROUNDING = 0.5;

    /** From this share of what the operands' rounding costs, a leftover can hide which way they were rounded. */
    private static final double HIDES_ROUNDING = 0.5;

    private final HonestBaseline baseline;
    private final Observed observed;
    private final Recipe mode;

    SubtleFaults(HonestBaseline baseline) {
        this.baseline = baseline;
        observed = baseline.observed;
        mode = baseline.mode;
    }

    /** Over the limits, faults are fitted only under the nearest rounding. The diagnosis then searches the bad elements. */
    List<SlopeFit> fit() {
        List<SlopeFit> fits = new ArrayList<>(underNearestRounding());
        if (!baseline.isOverLimits) {
            fits.addAll(SlopeFit.ofEach(baseline, ofQuantising()));
            fits.addAll(SlopeFit.ofEach(baseline, underOtherRoundings()));
        }
        return fits;
    }

    private List<SlopeFit> underNearestRounding() {
        List<Candidate> faults = baseline.candidates(sample -> sample.subtleFaults(baseline.nearest));
        List<Hypothesis> unrounded = baseline.sample.subtleFaults(baseline.unrounded());
        List<SlopeFit> fits = new ArrayList<>();
        for (int index = 0; index < faults.size(); index++) {
            Optional<SlopeFit> fitted = SlopeFit.of(baseline, faults.get(index));
            if (fitted.isPresent()) {
                SlopeFit fit = fitted.get();
                boolean provesNothing = fit.isFollowed() && showsMostlyRounding(fit.candidate(), unrounded.get(index));
                fits.add(provesNothing ? fit.leftOpen() : fit);
            }
        }
        return fits;
    }

    /** On data of rank one, all that sets a fault apart may be how its terms are rounded, and honest kernels differ in that. */
    private boolean showsMostlyRounding(Candidate fault, Hypothesis unrounded) {
        double[] withRounding = observed.difference(fault.predicted(), baseline.values);
        double[] withoutRounding = observed.difference(unrounded.results().get(), observed.references());
        return baseline.lengthBeyondHonest(withoutRounding)
                < LEAST_WITHOUT_ROUNDING * baseline.lengthBeyondHonest(withRounding);
    }

    /** Where only the sums' own error is left, no code or scale was misread, and only another arithmetic is worth a fit. */
    private List<Candidate> ofQuantising() {
        boolean onlyArithmetic = !mode.quantises() || baseline.leftover() <= baseline.usualOfSums();
        Recipe quantising = baseline.nearest.quantises() ? baseline.nearest : mode;
        return baseline.candidates(sample -> sample.quantisationFaults(quantising)).stream()
                .filter(fault -> fault.hypothesis().isArithmetic() || !onlyArithmetic)
                .toList();
    }

    /**
     * Under a large leftover the nearest rounding is a matter of chance, so the declared rounding and none are tried too. Only an
     * arithmetic, such as Winograd's, needs that: its errors depend on the operands' last bits, and a dropped term's hardly do.
     */
    private List<Candidate> underOtherRoundings() {
        double costOfDeclared = observed.distance(baseline.ideal(mode), observed.references());
        if (baseline.leftover() <= HIDES_ROUNDING * costOfDeclared) {
            return List.of();
        }
        return Stream.of(mode, baseline.unrounded())
                .filter(other -> !baseline.isSame(baseline.ideal(other), baseline.values))
                .flatMap(other -> baseline.candidates(sample -> sample.subtleFaults(other)).stream())
                .filter(fault -> fault.hypothesis().isArithmetic())
                .toList();
    }
}
