package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.BadElements;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.budget.Resolution;
import dev.gemmguard.accuracy.internal.diagnosis.Diagnosis;
import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint;
import dev.gemmguard.accuracy.internal.fingerprint.FingerprintReader;
import dev.gemmguard.accuracy.internal.fingerprint.FingerprintResolution;
import dev.gemmguard.accuracy.internal.fingerprint.Recognised;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Remarks;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Decides whether one result passes, fails or is undecided. It knows no operation: the {@link Oracle} gives each element's
 * reference and its scale, which is the typical error of an honest kernel, one that computes as its mode declares.
 *
 * <p>It sees only the data, so a pass is not final. The suite's {@code SecondOpinion} may then ask the kernel itself, or weigh the
 * fingerprint's doubt, and make it a failure or leave it undecided.
 */
public final class Judge {
    /** Each part that is judged alone costs a reference and some hundred replays. With more of them than this, a result is undecided. */
    private static final int MOST_PARTS_ALONE = 1024;

    /** Replays widen most budgets a little, which is not worth a note. */
    private static final double NOTED_WIDENING = 1.5;

    /** The number of scales from which an element is bad, where any error counts. */
    private static final double ANY_ERROR = 0;

    /** {@link Judgement#smallestCaught} where every element was checked. */
    private static final double NOT_SCREENED = 0;

    private static final double NOT_MEASURED = Double.NaN;

    private final Coverage coverage;
    private final MeasuredErrors errors;
    private final Budget budget;
    private final SpecialValues special;
    private final LimitCheck limits;
    private final RangeCheck range;

    /** The findings of the limits and of the range. Any one fails the result. */
    private final List<Finding> overLimits;

    /** The smallest relative error of the whole result that the limits would fail. */
    private final double resolutionOfLimits;

    private Judge(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance, Coverage coverage) {
        this.coverage = coverage;
        errors = MeasuredErrors.of(oracle, wholeResult, mode, tolerance).replayedIfOverLimits();
        budget = errors.budget();
        special = new SpecialValues(errors);
        limits = LimitCheck.of(errors, special, coverage);
        range = new RangeCheck(errors, coverage);
        overLimits = range.allFindings(limits.findings());
        resolutionOfLimits = Resolution.of(budget, errors.scaled());
    }

    /** Judges elements that stand for the whole result: all together, and then each part that stands out, such as a batch's entry. */
    public static Judgement judge(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        Judge ofWhole = new Judge(oracle, wholeResult, mode, tolerance, Coverage.WHOLE);
        Judgement pooled = ofWhole.judge();
        if (!pooled.hasNoFinding()) {
            return pooled;
        }
        // The whole has met the bias limit.
        // A part is picked for its large errors, which may have a large mean by chance.
        Tolerance withoutBias = tolerance.without(List.of(Limit.BIAS_HEADROOM));
        List<Integer> parts = OutlyingParts.of(ofWhole.errors);
        for (int part : parts.subList(0, Math.min(parts.size(), MOST_PARTS_ALONE))) {
            Oracle ofPart = oracle.within(oracle.window().only(part));
            Judgement alone = new Judge(ofPart, wholeResult, mode, withoutBias, Coverage.SELECTION).judge();
            if (!alone.hasNoFinding()) {
                return alone;
            }
        }
        return parts.size() > MOST_PARTS_ALONE && pooled.verdict() instanceof Judgement.Passed
                ? ofWhole.judgement(tooManyToReplay(parts.size()), pooled.fingerprint())
                : pooled;
    }

    private static Judgement.Undecided tooManyToReplay(int parts) {
        return Judgement.Undecided.because(
                parts + " parts of the result are over the RMS limit. Replays cleared the worst " + MOST_PARTS_ALONE
                        + ", and the rest were not replayed. Judge fewer at a time, such as a smaller batch");
    }

    /** Judges elements that were picked for their large errors. Their mean says nothing, so only limits on single ones apply. */
    public static Judgement recheck(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        return new Judge(oracle, wholeResult, mode, tolerance.onSingleElements(), Coverage.SELECTION).judge();
    }

    /** Holds each element to its own limit, and seeks no cause. It is quick enough for trying many inputs. */
    public static WorstElement worstElement(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        Judge judge = new Judge(oracle, wholeResult, mode, tolerance.onSingleElements(), Coverage.SELECTION);
        return new WorstElement(
                judge.limits.findings(),
                judge.whyLimitsProveNothing().map(Judgement.Undecided::why),
                judge.limits.used(),
                judge.budget.window.indexInResult(judge.errors.worst()));
    }

    /** The figures alone, with no verdict. */
    public static Metrics measure(Oracle oracle, Dense result, Recipe mode, Tolerance tolerance) {
        MeasuredErrors errors = MeasuredErrors.of(oracle, result, mode, tolerance);
        double budgetUsed = errors.hasBrokenElement() ? Double.POSITIVE_INFINITY : 0;
        return errors.metrics(budgetUsed, NOT_MEASURED);
    }

    /** The first step that applies gives the verdict. */
    private Judgement judge() {
        // A result that is over a limit fails.
        Fingerprint fingerprint = readFingerprint();
        if (!overLimits.isEmpty()) {
            return judgement(failedOverLimits(fingerprint), fingerprint);
        }

        // It is undecided if being within them proves nothing.
        Optional<Judgement.Undecided> unproven = whyLimitsProveNothing();
        if (unproven.isPresent()) {
            return judgement(unproven.get(), fingerprint);
        }

        // A result with no correct bit never passes. It fails, unless honest kernels do as badly.
        if (coverage == Coverage.WHOLE && NoCorrectBit.appliesTo(errors)) {
            NoCorrectBit noBit = new NoCorrectBit(errors);
            return noBit.honestKernelsMayDoAsBadly()
                    ? judgement(noBit.undecided(), fingerprint)
                    : judgement(failedWithinLimits(List.of(noBit.finding()), fingerprint), fingerprint);
        }

        // Errors that follow a coarser arithmetic or a known fault fail, however small they are.
        if (recognised(fingerprint).isPresent()) {
            return judgement(failedWithinLimits(List.of(), fingerprint), fingerprint);
        }

        // The result passes, unless garbage would have passed too.
        double resolution = resolution();
        Optional<Judgement.Undecided> tooWide =
                coverage == Coverage.WHOLE ? whyGarbageWouldPass(resolution) : Optional.empty();
        Judgement.Verdict verdict = tooWide.isPresent() ? tooWide.get() : new Judgement.Passed(range.warning());
        return judgement(verdict, fingerprint, resolution);
    }

    private boolean hasFingerprint() {
        return coverage == Coverage.WHOLE && !budget.isExact && budget.oracle.hasFingerprint();
    }

    private Fingerprint readFingerprint() {
        boolean isOverLimits = !overLimits.isEmpty();
        return hasFingerprint() ? FingerprintReader.read(budget, errors.result(), isOverLimits) : Fingerprint.NONE;
    }

    /** The fingerprint says nothing of data that is out of range, or that leaves too little to measure. */
    private boolean trustsFingerprint() {
        return !range.isDataOutOfRange() && special.tooLittleToMeasure().isEmpty();
    }

    private Optional<Recognised> recognised(Fingerprint fingerprint) {
        return trustsFingerprint() ? fingerprint.found() : Optional.empty();
    }

    /** There may be too little to measure, or the oracle's scales may not hold on this data. */
    private Optional<Judgement.Undecided> whyLimitsProveNothing() {
        return special.tooLittleToMeasure()
                .or(() -> budget.model.doubt(errors.scaled().widening()).map(Judgement.Undecided::because));
    }

    /** Where the limits are wider than the result itself, the fingerprint may still tell it from garbage. */
    private double resolution() {
        if (Resolution.rejectsGarbage(resolutionOfLimits) || !hasFingerprint() || !trustsFingerprint()) {
            return resolutionOfLimits;
        }
        return Math.min(resolutionOfLimits, FingerprintResolution.of(budget, errors.result()));
    }

    private Optional<Judgement.Undecided> whyGarbageWouldPass(double resolution) {
        if (Resolution.rejectsGarbage(resolution)) {
            // The whole result is resolved, but one of its rows may not be.
            return budget.model.doubtOfRows().map(Judgement.Undecided::because);
        }
        String reason = budget.oracle.hasErrorModel()
                ? "honest " + budget.mode
                        + " arithmetic can lose the whole result on this data. Use a finer mode or milder data, or judge a shorter part"
                : "the tolerance is larger than the result. Tighten it, or scale the data";
        return Optional.of(
                Judgement.Undecided.because("zeros, or twice the result, would be within the limits too: " + reason));
    }

    /** Says where the bad elements lie, and looks for their cause. */
    private Judgement.Failed failedOverLimits(Fingerprint fingerprint) {
        BadElements bad = badElements(errors.scaled().rms());
        Diagnosis diagnosis = diagnose(bad, fingerprint);
        Diagnosis located = budget.window.wholeSize() == 1 ? diagnosis : diagnosis.after(bad.location());
        return new Judgement.Failed(withHeadline(overLimits, diagnosis), located, bad.map());
    }

    /** No element is over a limit, so the cause is sought among all that have an error, and there is no map. */
    private Judgement.Failed failedWithinLimits(List<Finding> findings, Fingerprint fingerprint) {
        Diagnosis diagnosis = diagnose(badElements(ANY_ERROR), fingerprint);
        return new Judgement.Failed(withHeadline(findings, diagnosis), diagnosis, List.of());
    }

    private BadElements badElements(double leastScales) {
        return BadElements.of(
                budget, errors.result(), leastScales, errors.scaled().excused(), range.mostlyOverflows());
    }

    private Diagnosis diagnose(BadElements bad, Fingerprint fingerprint) {
        boolean isWithinLimits = overLimits.isEmpty();
        return range.isDataOutOfRange()
                ? Diagnosis.RANGE
                : Diagnosis.of(budget, errors.result(), bad, recognised(fingerprint), isWithinLimits);
    }

    /** The diagnosis leads the findings if it names the arithmetic that ran, or if there is no other finding. */
    private static List<Finding> withHeadline(List<Finding> findings, Diagnosis diagnosis) {
        Optional<Recognised> headline =
                diagnosis.headline().filter(each -> each.ran().isPresent() || findings.isEmpty());
        return Stream.concat(headline.stream(), findings.stream()).toList();
    }

    private Judgement judgement(Judgement.Verdict verdict, Fingerprint fingerprint) {
        return judgement(verdict, fingerprint, resolutionOfLimits);
    }

    private Judgement judgement(Judgement.Verdict verdict, Fingerprint fingerprint, double resolution) {
        Remarks remarks = budget.model.remarks(verdict instanceof Judgement.Failed);
        List<String> notes =
                Stream.concat(remarks.notes().stream(), notes(verdict).stream()).toList();
        return new Judgement(
                verdict, errors.metrics(budgetUsed(), resolution), fingerprint, notes, remarks.figures(), NOT_SCREENED);
    }

    private double budgetUsed() {
        if (special.isAllRightlyNotFinite()) {
            return NOT_MEASURED;
        }
        return range.mostlyOverflows() ? Double.POSITIVE_INFINITY : limits.used();
    }

    private List<String> notes(Judgement.Verdict verdict) {
        List<String> notes = new ArrayList<>(range.overflowNotes(limits.findings()));
        notes.addAll(special.notes());
        notes.addAll(range.underflowNotes());
        budget.tolerance.reasons().forEach(reason -> notes.add("an override applies: " + reason));
        double widening = errors.scaled().widening();
        if (verdict instanceof Judgement.Passed && widening > NOTED_WIDENING) {
            notes.add("honest " + budget.mode
                    + " arithmetic loses more than usual on this data, so replays widened the budget "
                    + Text.times(widening));
        }
        return notes;
    }
}
