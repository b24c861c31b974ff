package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.Tally;
import dev.gemmguard.accuracy.internal.model.Wording;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Finding;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The elements that have no error to measure: NaNs, infinities, unwritten ones, and those with several right answers. */
final class SpecialValues {
    /** With more than this share of the elements left out, the rest cannot speak for the result. */
    private static final double MOST_LEFT_OUT = 0.5;

    private static final String LEFT_OUT = "left out of the figures";

    private final MeasuredErrors errors;
    private final Budget budget;
    private final Tally tally;
    private final Wording wording;
    private final int size;

    SpecialValues(MeasuredErrors errors) {
        this.errors = errors;
        budget = errors.budget();
        tally = errors.tally();
        wording = budget.oracle.wording();
        size = errors.result().size();
    }

    /** One for each kind of wrong value. Only the first gives an element's place. */
    List<Finding> findings() {
        List<Finding> findings = new ArrayList<>();
        int first = tally.broken.index;
        if (tally.unwritten > 0) {
            findings.add(Finding.Cause.SPECIAL_VALUE.says(elements(tally.unwritten)
                    + " never written, or read before being written, the first at " + budget.window.place(first)));
        }
        if (tally.notFinite > 0) {
            String where = tally.unwritten > 0 ? "" : ": " + errors.describe(first);
            findings.add(Finding.Cause.SPECIAL_VALUE.says(
                    elements(tally.notFinite) + " with an unexpected or missing NaN or infinity" + where));
        }
        if (tally.misanswered > 0) {
            String where = tally.unwritten + tally.notFinite > 0 ? "" : ", the first at " + budget.window.place(first);
            findings.add(Finding.Cause.WRONG_RESULT.says(elements(tally.misanswered) + " "
                    + wording.manyWithSeveralAnswers() + ", which are " + wording.noneOfTheAnswers() + where));
        }
        return findings;
    }

    /** Why the other elements are not enough for a pass. */
    Optional<Judgement.Undecided> tooLittleToMeasure() {
        if (isMostlyNotFinite()) {
            String which = isAllRightlyNotFinite()
                    ? "every element of the reference is"
                    : (tally.propagated + tally.overflowed) + " of " + size + " elements are rightly";
            return Optional.of(
                    new Judgement.Undecided(which + " NaN or infinite, so there is too little to measure", true));
        }
        if (tally.unjudged > 0) {
            int first = tally.firstUnjudged.index;
            return Optional.of(Judgement.Undecided.because(elements(tally.unjudged) + " cannot be judged, because "
                    + stepLeavesRange() + ", and kernels differ in what they make of that; the first, "
                    + budget.window.place(first) + ", is "
                    + Text.digits(errors.result().at(first), MeasuredErrors.FLOAT_DIGITS)
                    + ". Scale the data, or use a wider format"));
        }
        if ((double) tally.disturbed / size + errors.notFiniteShare() > MOST_LEFT_OUT) {
            return Optional.of(Judgement.Undecided.because("most of the result is what remains after "
                    + stepLeavesRange() + ", so there is too little to measure"));
        }
        return Optional.empty();
    }

    /** Counts the right elements that the figures leave out, except those that {@link #tooLittleToMeasure} already speaks of. */
    List<String> notes() {
        List<String> notes = new ArrayList<>();
        if (tally.propagated > 0 && !isMostlyNotFinite()) {
            notes.add(elements(tally.propagated) + " rightly NaN or infinite, and " + LEFT_OUT);
        }
        if (tally.disturbed > 0 && (isMostlyNotFinite() || tooLittleToMeasure().isEmpty())) {
            notes.add(elements(tally.disturbed) + " rightly far from the reference, because " + stepLeavesRange()
                    + ", and " + LEFT_OUT);
        }
        if (tally.answered > 0) {
            notes.add(elements(tally.answered) + " " + wording.manyWithSeveralAnswers()
                    + ": they hold what libraries give there, and are " + LEFT_OUT);
        }
        return notes;
    }

    boolean isAllRightlyNotFinite() {
        return isMostlyNotFinite() && tally.propagated == size;
    }

    private boolean isMostlyNotFinite() {
        return errors.notFiniteShare() > MOST_LEFT_OUT;
    }

    private String stepLeavesRange() {
        return "a step leaves its range or its domain in honest " + budget.mode + " arithmetic";
    }

    private static String elements(long count) {
        return Text.count(count, "element");
    }
}
