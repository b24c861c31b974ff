package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint.Doubt;
import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint.Doubt.Weight;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Says what a case's data could not settle, where nothing was found. */
final class Doubts {
    /** Odds of 128 to 1 keep a result from passing, though they do not fail it. */
    private static final double LIKELY_EVIDENCE = 7;

    /** Odds of 4 to 1 are worth a warning. */
    private static final double OPEN_EVIDENCE = 2;

    /** On fewer elements, coarser operands can give results near the declared mode's by chance. */
    private static final int FEW_ELEMENTS = 8;

    private final HonestBaseline baseline;
    private final LeftoverCheck leftover;
    private final CoarserOperands operands;

    Doubts(HonestBaseline baseline, LeftoverCheck leftover, CoarserOperands operands) {
        this.baseline = baseline;
        this.leftover = leftover;
        this.operands = operands;
    }

    /** The runs are the fits of the whole kernels that were not dismissed. Among doubts of one weight, the first counts. */
    Optional<Doubt> weightiest(List<Fitter.Fit> runs) {
        List<Doubt> doubts = new ArrayList<>();
        if (leftover.isUnexplained()) {
            doubts.add(new Doubt(
                    leftover.isBeyondRounding() ? Weight.LIKELY : Weight.HARMLESS,
                    false,
                    "the errors are within the budget, but follow no rounding that " + baseline.mode + " covers"));
        }
        runs.stream()
                .filter(run -> run.hypothesis().isArithmetic() || weight(run) != Weight.HARMLESS)
                .max(Comparator.comparing(this::weight))
                .map(run -> cannotRuleOut(
                        run.hypothesis().what(), weight(run), run.hypothesis().isArithmetic()))
                .ifPresent(doubts::add);
        if (leftover.hasRoomForNarrowSums()) {
            doubts.add(cannotRuleOut("partial sums in 16 bits", Weight.HARMLESS, true));
        }
        if (operands.someWouldPassBudget() && baseline.observed.count() < FEW_ELEMENTS) {
            doubts.add(cannotRuleOut("coarser operands", Weight.HARMLESS, true));
        }
        return doubts.stream().max(Comparator.comparing(Doubt::weight));
    }

    private static Doubt cannotRuleOut(String what, Weight weight, boolean isOfRounding) {
        return new Doubt(weight, isOfRounding, "this case's data cannot rule out " + what);
    }

    private Weight weight(Fitter.Fit run) {
        if (run.evidence() >= LIKELY_EVIDENCE && run.isPromising()) {
            return Weight.LIKELY;
        }
        if (run.evidence() > OPEN_EVIDENCE && run.hypothesis().isArithmetic() && costsMoreThanMode(run.hypothesis())) {
            return Weight.OPEN;
        }
        return Weight.HARMLESS;
    }

    private boolean costsMoreThanMode(Hypothesis hypothesis) {
        Observed observed = baseline.observed;
        return observed.distance(hypothesis.results().get(), baseline.values) > observed.typicalScale();
    }
}
