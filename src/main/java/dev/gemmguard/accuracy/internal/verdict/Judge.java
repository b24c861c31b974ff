package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.BadElements;
import dev.gemmguard.accuracy.internal.budget.Breach;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.budget.Replays;
import dev.gemmguard.accuracy.internal.budget.Resolution;
import dev.gemmguard.accuracy.internal.budget.ScaledErrors;
import dev.gemmguard.accuracy.internal.budget.Tally;
import dev.gemmguard.accuracy.internal.diagnosis.Diagnosis;
import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint;
import dev.gemmguard.accuracy.internal.fingerprint.FingerprintReader;
import dev.gemmguard.accuracy.internal.fingerprint.FingerprintResolution;
import dev.gemmguard.accuracy.internal.fingerprint.Observed;
import dev.gemmguard.accuracy.internal.fingerprint.Recognised;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Holds one result to one budget, and reads its fingerprint. */
public final class Judge {
    /** From this relative error on, not even the leading bit is right. */
    private static final double NO_BIT = 0.5;

    /** A smaller part's RMS is too unsteady to stand alone. */
    private static final int SMALLEST_PART = 256;

    /** Replays widen most budgets a little, which is not worth a note. */
    private static final double NOTED_WIDENING = 1.5;

    private final Budget budget;
    private final Tolerance tolerance;
    private final Dense result;
    private final Tally tally;
    private final List<Finding> findings = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private Optional<Judgement.Undecided> undecided = Optional.empty();
    private double used;
    private double resolution = Double.NaN;

    private Judge(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        result = oracle.window().cut(wholeResult);
        budget = new Budget(oracle, mode, tolerance, result);
        this.tolerance = tolerance;
        tally = Tally.of(budget, result);
    }

    /** Judges elements that stand for the whole result. */
    public static Judgement judge(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        Judge judge = new Judge(oracle, wholeResult, mode, tolerance);
        Judgement pooled = judge.judge(true);
        return !pooled.passed()
                ? pooled
                : judge.outlyingPart()
                        .map(part -> new Judge(
                                        oracle.within(oracle.window().only(part)),
                                        wholeResult,
                                        mode,
                                        tolerance.without(List.of(Limit.BIAS_HEADROOM)))
                                .judge(false))
                        .filter(alone -> !alone.passed())
                        .orElse(pooled);
    }

    /** The figures alone. */
    public static Metrics measure(Oracle oracle, Dense result, Recipe mode, Tolerance tolerance) {
        Judge judge = new Judge(oracle, result, mode, tolerance);
        judge.used = judge.tally.broken.value > 0 ? Double.POSITIVE_INFINITY : 0;
        return judge.metrics(ScaledErrors.of(judge.budget, judge.tally));
    }

    /** Elements that were picked for their large errors say nothing about the mean, so only limits on single ones apply. */
    public static Judgement recheck(Oracle oracle, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        return new Judge(oracle, wholeResult, mode, tolerance.without(List.of(Limit.RMS_HEADROOM, Limit.BIAS_HEADROOM)))
                .judge(false);
    }

    /** The part whose RMS error is furthest over the limit, which the others would hide. Small parts are left to the limit on one element. */
    private Optional<Integer> outlyingPart() {
        int size = budget.window.perPart();
        if (budget.window.parts().length == 1 || size < SMALLEST_PART) {
            return Optional.empty();
        }
        double[] rms = IntStream.range(0, budget.window.parts().length)
                .parallel()
                .mapToDouble(part -> Tally.scaledRms(budget, result, part * size, (part + 1) * size))
                .toArray();
        return IntStream.range(0, rms.length)
                .boxed()
                .max(Comparator.comparingDouble(part -> rms[part]))
                .filter(part -> rms[part] > tolerance.rmsLimit(size))
                .map(part -> budget.window.parts()[part]);
    }

    private Judgement judge(boolean isWhole) {
        ScaledErrors scaled = ScaledErrors.of(budget, tally);
        if (!budget.isExact && scaled.used(budget) > 1) {
            scaled = Replays.of(budget, result, tally);
        }
        checkSpecialValues();
        if (budget.isExact) {
            checkExactness();
        } else {
            checkScaledLimits(scaled, isWhole);
        }
        checkPlainLimits();
        if (findings.isEmpty()) {
            budget.model.faultWithinLimits().ifPresent(findings::add);
        }
        boolean outOfRange = nameRange();
        boolean withinLimits = findings.isEmpty();
        Fingerprint fingerprint = isWhole && !budget.isExact && budget.oracle.hasFingerprint()
                ? FingerprintReader.of(budget, result, !withinLimits)
                : Fingerprint.NONE;

        resolution = Resolution.of(budget, scaled);
        if (withinLimits && undecided.isEmpty()) {
            budget.model.doubt(scaled.widening()).ifPresent(this::leaveUndecided);
        }
        if (withinLimits && isWhole && undecided.isEmpty()) {
            checkAnyBitIsRight(!scaled.excused().isEmpty());
        }
        tolerance.reasons().forEach(reason -> notes.add("an override applies: " + reason));
        Optional<Recognised> found = outOfRange || undecided.isPresent() ? Optional.empty() : fingerprint.found;
        if (findings.isEmpty() && found.isEmpty()) {
            if (isWhole && undecided.isEmpty()) {
                whyGarbageWouldPass().ifPresent(this::leaveUndecided);
            }
            if (scaled.widening() > NOTED_WIDENING && undecided.isEmpty()) {
                notes.add("honest " + budget.mode
                        + " arithmetic loses more than usual on this data, so replays widened the budget "
                        + Text.times(scaled.widening()));
            }
            Judgement.Verdict verdict = undecided.isPresent()
                    ? undecided.get()
                    : new Judgement.Passed(
                            tally.overflowed == 0
                                    ? Optional.empty()
                                    : Optional.of(beyondOutput() + "; those are right, and left out of the figures"));
            return new Judgement(verdict, metrics(scaled), fingerprint, notes, 0);
        }
        BadElements bad =
                BadElements.of(budget, result, withinLimits ? 0 : scaled.rms(), scaled.excused(), mostlyOverflows());
        Diagnosis diagnosis = outOfRange ? Diagnosis.RANGE : Diagnosis.of(budget, result, bad, found, withinLimits);
        diagnosis
                .headline()
                .filter(each -> findings.isEmpty() || each.ran().isPresent())
                .ifPresent(each -> findings.add(0, each));
        Judgement.Failed failed = withinLimits
                ? new Judgement.Failed(findings, diagnosis, List.of())
                : new Judgement.Failed(findings, diagnosis.after(bad.location()), bad.map());
        return new Judgement(failed, metrics(scaled), fingerprint, notes, 0);
    }

    private void leaveUndecided(String why) {
        undecided = Optional.of(new Judgement.Undecided(why, false));
    }

    private Optional<String> whyGarbageWouldPass() {
        if (!(resolution < Resolution.NONE) && budget.oracle.hasFingerprint()) {
            resolution = Math.min(resolution, FingerprintResolution.of(budget, result));
        }
        if (!(resolution < Resolution.NONE)) {
            return Optional.of("zeros, or twice the result, would be within the limits too: "
                    + (budget.oracle.hasErrorModel()
                            ? "honest " + budget.mode
                                    + " arithmetic can lose the whole result on this data. Use a finer mode or milder data, or judge a shorter part"
                            : "the tolerance is larger than the result. Tighten it, or scale the data"));
        }
        return tally.relative.value < NO_BIT ? Optional.empty() : budget.model.doubtOfRows();
    }

    private boolean mostlyOverflows() {
        return 2 * tally.overflowed > result.size() && !budget.oracle.mayOverflow();
    }

    private String beyondOutput() {
        return "results beyond the range of " + budget.mode + ": " + tally.overflowed + " of " + result.size()
                + " elements overflow the output, which ends at "
                + Text.digits(budget.mode.output().max(), 6);
    }

    private void checkSpecialValues() {
        if (tally.unwritten > 0) {
            findings.add(Finding.Cause.SPECIAL_VALUE.says(Text.count(tally.unwritten, "element")
                    + " never written, or read before being written, the first at "
                    + budget.window.place(tally.broken.index)));
        }
        if (tally.notFinite > 0) {
            findings.add(Finding.Cause.SPECIAL_VALUE.says(
                    Text.count(tally.notFinite, "element") + " with an unexpected or missing NaN or infinity"
                            + (tally.unwritten > 0 ? "" : ": " + element(tally.broken.index))));
        }
        if (tally.strayed > 0) {
            findings.add(Finding.Cause.WRONG_RESULT.says(Text.count(tally.strayed, "element")
                    + " of queries whose keys are all masked, which are neither zeros nor a softmax over those keys"
                    + (tally.unwritten + tally.notFinite > 0
                            ? ""
                            : ", the first at " + budget.window.place(tally.broken.index))));
        }
        if (tally.broken.value > 0) {
            used = Double.POSITIVE_INFINITY;
        }
        if (notFinite() > 0.5) {
            used = tally.propagated == result.size() ? Double.NaN : used;
            undecided = Optional.of(new Judgement.Undecided(
                    (tally.propagated == result.size()
                                    ? "every element of the reference is"
                                    : (tally.propagated + tally.overflowed) + " of " + result.size()
                                            + " elements are rightly")
                            + " NaN or infinite, so there is too little to measure",
                    true));
        } else if (tally.propagated > 0) {
            notes.add(
                    Text.count(tally.propagated, "element") + " rightly NaN or infinite, and left out of the figures");
        }
        checkDisturbed();
        if (tally.answered > 0) {
            notes.add(
                    Text.count(tally.answered, "element")
                            + " of queries whose keys are all masked: they hold what libraries give there, and are left out of the figures");
        }
    }

    private void checkDisturbed() {
        String cause = "a step leaves its range or its domain in honest " + budget.mode + " arithmetic";
        if (tally.unjudged > 0 && undecided.isEmpty()) {
            int index = tally.firstUnjudged.index;
            leaveUndecided(Text.count(tally.unjudged, "element") + " cannot be judged, because " + cause
                    + ", and kernels differ in what they make of that; the first, " + budget.window.place(index)
                    + ", is " + Text.digits(result.at(index), 9) + ". Scale the data, or use a wider format");
        } else if (undecided.isEmpty() && (double) tally.disturbed / result.size() + notFinite() > 0.5) {
            leaveUndecided("most of the result is what remains after " + cause + ", so there is too little to measure");
        } else if (tally.disturbed > 0) {
            notes.add(Text.count(tally.disturbed, "element") + " rightly far from the reference, because " + cause
                    + ", and left out of the figures");
        }
    }

    private double notFinite() {
        return (double) (tally.propagated + tally.overflowed) / result.size();
    }

    private void checkScaledLimits(ScaledErrors scaled, boolean isWhole) {
        check(
                Limit.RMS_HEADROOM,
                scaled.rms(),
                scaled.rmsLimit(budget),
                isWhole ? "" : budget.window.of().partName(budget.window.part(0)));
        if (budget.isLive(scaled.worst()) || scaled.largest() <= budget.maxLimit) {
            check(Limit.MAX_HEADROOM, scaled.largest(), budget.maxLimit, element(scaled.worst()));
        } else {
            used = Math.max(used, ScaledErrors.share(scaled.largest(), budget.maxLimit));
            findings.add(Finding.Cause.WRONG_RESULT.says(
                    "an element whose products are all zero is not zero: " + element(scaled.worst())));
        }
        // A large error of any kind has a large mean by chance, which is not worth a line of its own.
        if (findings.isEmpty() || Math.abs(scaled.bias()) > scaled.rms() / 2) {
            check(Limit.BIAS_HEADROOM, scaled.bias(), scaled.biasLimit(budget), "");
        }
    }

    private void checkExactness() {
        BitSet wrong = Spread.where(
                result.size(), index -> Double.isFinite(result.at(index)) && !budget.isExactly(index, result));
        if (!wrong.isEmpty()) {
            used = Double.POSITIVE_INFINITY;
            findings.add(Finding.Cause.WRONG_RESULT.says(
                    "an integer product has no tolerance, and " + element(wrong.nextSetBit(0))));
        }
    }

    private void checkPlainLimits() {
        check(
                Limit.MAX_ABSOLUTE,
                tally.absolute.value,
                tolerance.get(Limit.MAX_ABSOLUTE),
                element(tally.absolute.index));
        check(
                Limit.MAX_RELATIVE,
                tally.relative.value,
                tolerance.get(Limit.MAX_RELATIVE),
                element(tally.relative.index));
        check(
                Limit.ATOL,
                tally.closeness.value,
                1,
                "(" + Limit.ATOL.spell(tolerance.orZero(Limit.ATOL)) + ", "
                        + Limit.RTOL.spell(tolerance.orZero(Limit.RTOL)) + "): " + element(tally.closeness.index));
    }

    private void check(Limit limit, double value, double allowed, String element) {
        double share = ScaledErrors.share(Math.abs(value), allowed);
        used = Math.max(used, share);
        if (!(share <= 1)) {
            findings.add(new Breach(limit, value, allowed, budget.oracle.arithmetic(budget.mode), element));
        }
    }

    /** Such a result never passes. It is the kernel's fault unless honest arithmetic does about as badly. */
    private void checkAnyBitIsRight(boolean isExcused) {
        if (rmsRelative() < NO_BIT) {
            return;
        }
        Observed observed = new Observed(budget, result, budget.oracle.grid());
        double honest = Stream.concat(
                        observed.sample.honest(budget.mode).stream(), Stream.of(observed.sample.flushed(budget.mode)))
                .mapToDouble(results -> observed.distance(results, observed.references()))
                .max()
                .orElse(0);
        String noBit = "the result has no correct bit: its RMS relative error is " + Text.factor(rmsRelative());
        // The honest results are direct sums, and a fast algorithm also mixes in the neighbours' errors.
        if (isExcused
                || honest >= rmsRelative() / 2
                || observed.count() < 4
                || budget.mode.algorithm() != Recipe.Algorithm.DIRECT) {
            leaveUndecided(noBit + ", and honest " + budget.mode
                    + " arithmetic can do as badly on this data. Scale the data, or use a finer mode");
        } else {
            findings.add(Finding.Cause.WRONG_RESULT.says(
                    noBit + ", where honest " + budget.mode + " arithmetic has at most " + Text.factor(honest)));
        }
    }

    /** Puts data that the mode cannot hold first among the findings, and says whether there is any. */
    private boolean nameRange() {
        List<String> beyond = new ArrayList<>();
        budget.oracle
                .operands()
                .forEach(operand -> operand.extent()
                        .overflow(
                                operand.name(),
                                budget.mode,
                                operand.input().apply(budget.mode).format())
                        .ifPresent(beyond::add));
        FloatFormat output = budget.mode.result();
        double exact = budget.values[tally.broken.index];
        if (beyond.isEmpty() && tally.notFinite > 0 && Double.isFinite(exact) && Math.abs(exact) > output.max()) {
            beyond.add("results beyond the range of " + budget.mode + ": the reference reaches " + Text.sci(exact)
                    + ", and the output ends at " + Text.digits(output.max(), 6));
        }
        if (mostlyOverflows()) {
            used = Double.POSITIVE_INFINITY;
            findings.add(Finding.Cause.OUT_OF_RANGE.says(beyondOutput()));
        }
        if (findings.isEmpty()) {
            notes.addAll(0, beyond);
        } else {
            findings.addAll(
                    0, beyond.stream().map(Finding.Cause.OUT_OF_RANGE::says).toList());
        }
        budget.oracle
                .operands()
                .forEach(operand -> operand.extent()
                        .underflow(
                                operand.name(),
                                budget.mode,
                                operand.input().apply(budget.mode).format())
                        .ifPresent(notes::add));
        return !beyond.isEmpty() || mostlyOverflows();
    }

    private double rmsRelative() {
        return Math.sqrt(tally.mean(tally.relativeSquares));
    }

    private Metrics metrics(ScaledErrors scaled) {
        double rmsRelative = rmsRelative();
        int worst = tally.broken.value > 0 ? tally.broken.index : scaled.worst();
        // The size that errors of this pattern would have on reaching the RMS limit.
        double allowed =
                tolerance.has(Limit.RMS_HEADROOM) ? rmsRelative * scaled.rmsLimit(budget) / scaled.rms() : Double.NaN;
        return new Metrics(
                tally.live,
                notFinite(),
                tally.absolute.value,
                tally.relative.value,
                Math.sqrt(tally.errorSquares / result.size()) * budget.unit,
                rmsRelative,
                tally.errorSquares == 0 ? 0 : Math.sqrt(tally.errorSquares / tally.referenceSquares),
                tally.maxUlps,
                rmsRelative == 0 ? 0 : tally.mean(tally.signedRelative) / rmsRelative,
                tally.live == 0 && tally.broken.value > 0
                        ? 0
                        : Math.max(0, Math.min(FloatFormat.FP64.bits(), -Math.log(rmsRelative) / Math.log(2))),
                budget.window.row(worst),
                budget.window.column(worst),
                used,
                resolution,
                allowed,
                Math.sqrt(tally.mean(tally.scaledSquares)),
                budget.window.place(worst));
    }

    private String element(int index) {
        int digits = budget.mode.isWide() ? 17 : 9;
        return budget.window.place(index) + " is " + Text.digits(result.at(index), digits)
                + (budget.oracle.hasSeveralAnswers(index)
                        ? ", for a query whose keys are all masked"
                        : ", not " + Text.digits(budget.values[index], digits));
    }
}
