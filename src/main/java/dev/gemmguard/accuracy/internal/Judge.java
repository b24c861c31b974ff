package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Holds one result to one budget, and words what it finds. */
final class Judge {
    private final Budget budget;
    private final Reference reference;
    private final Tolerance tolerance;
    private final Dense result;
    private final Tally tally;
    private final List<Finding> findings = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private double used;

    private Judge(Budget budget, Dense result) {
        this.budget = budget;
        this.reference = budget.reference;
        this.tolerance = budget.tolerance;
        this.result = result;
        this.tally = Tally.of(budget, result);
    }

    static Judgement judge(Reference reference, Dense wholeResult, Recipe mode, Tolerance tolerance) {
        return new Judge(new Budget(reference, mode, tolerance), reference.window.cut(wholeResult)).judge();
    }

    private Judgement judge() {
        Standing standing = Standing.of(budget, tally);
        if (standing.used(budget, tally.live) > 1) {
            standing = Standing.replayed(budget, result, tally);
        }
        checkSpecialValues();
        checkScaledLimits(standing);
        checkPlainLimits();
        boolean outOfRange = nameRange();
        Metrics metrics = metrics(standing);
        tolerance.reasons().forEach(reason -> notes.add("an override applies: " + reason));
        if (!findings.isEmpty()) {
            BadElements bad = BadElements.of(budget, result, standing);
            Diagnosis.Found found = outOfRange
                    ? Diagnosis.Found.only("Scale the data into range, or use a mode with a wider one.")
                    : Diagnosis.of(budget, result, bad);
            return new Judgement(
                    metrics,
                    findings,
                    Stream.concat(Stream.of(bad.location()), found.lines().stream())
                            .toList(),
                    found.mode(),
                    notes,
                    true,
                    bad.map(),
                    0);
        }
        boolean separates =
                reference.separates(budget.mode, tolerance, () -> Separation.rejectsCoarser(budget, tally.live));
        noteLooseness(standing, metrics);
        return new Judgement(metrics, findings, List.of(), Optional.empty(), notes, separates, List.of(), 0);
    }

    private void checkSpecialValues() {
        if (tally.unwritten > 0) {
            findings.add(Finding.Cause.SPECIAL_VALUE.says(Text.count(tally.unwritten, "element")
                    + " never written, or read before being written, the first at " + place(tally.broken.index)));
        }
        if (tally.notFinite > 0) {
            findings.add(Finding.Cause.SPECIAL_VALUE.says(
                    Text.count(tally.notFinite, "element") + " with an unexpected or missing NaN or infinity"
                            + (tally.unwritten > 0 ? "" : ", the first at " + element(tally.broken.index))));
        }
        if (tally.broken.value > 0) {
            used = Double.POSITIVE_INFINITY;
        }
        if (tally.propagated == result.size()) {
            used = Double.NaN;
        }
        if (tally.propagated > 0) {
            notes.add(
                    Text.count(tally.propagated, "element") + " rightly NaN or infinite, and left out of the figures");
        }
    }

    private void checkScaledLimits(Standing standing) {
        String typical = " times the typical " + budget.mode + " error";
        double rmsLimit = standing.rmsLimit(budget, tally.live);
        double biasLimit = standing.biasLimit(budget, tally.live);
        check(
                standing.rms(),
                rmsLimit,
                () -> "the RMS error is " + Text.factor(standing.rms()) + typical + "; rms-headroom allows "
                        + Text.factor(rmsLimit));
        check(
                standing.largest(),
                budget.maxLimit,
                () -> (budget.isLive(standing.worst())
                                ? "the worst element is off by " + Text.factor(standing.largest()) + typical
                                        + "; max-headroom allows " + Text.factor(budget.maxLimit)
                                : "an element whose products are all zero is not zero")
                        + ": " + element(standing.worst()));
        // A large error of any kind has a large mean by chance, which is not worth a line of its own.
        if (findings.isEmpty() || Math.abs(standing.bias()) > standing.rms() / 2) {
            check(
                    Math.abs(standing.bias()),
                    biasLimit,
                    () -> "the results are biased " + (standing.bias() < 0 ? "toward" : "away from") + " zero by "
                            + Text.factor(Math.abs(standing.bias())) + typical + "; bias-headroom allows "
                            + Text.factor(biasLimit) + " here");
        }
    }

    private void checkPlainLimits() {
        checkCap(Limit.MAX_ABSOLUTE, "absolute", tally.absolute.value, tally.absolute.index);
        checkCap(Limit.MAX_RELATIVE, "relative", tally.relative.value, tally.relative.index);
        check(
                tally.closeness.value,
                1,
                () -> "an error is " + Text.factor(tally.closeness.value) + " times atol + rtol * |reference| ("
                        + Limit.ATOL.spell(tolerance.orZero(Limit.ATOL)) + ", "
                        + Limit.RTOL.spell(tolerance.orZero(Limit.RTOL)) + "): " + element(tally.closeness.index));
    }

    private void checkCap(Limit cap, String kind, double value, int index) {
        check(
                value,
                tolerance.get(cap),
                () -> "the largest " + kind + " error is " + Text.sci(value) + "; " + cap + " allows "
                        + Text.sci(tolerance.get(cap)) + ": " + element(index));
    }

    private void check(double value, double limit, Supplier<String> finding) {
        double share = Standing.share(value, limit);
        used = Math.max(used, share);
        if (!(share <= 1)) {
            findings.add(Finding.Cause.OVER_BUDGET.says(finding.get()));
        }
    }

    /** Puts data that the mode cannot hold first among the findings, and says whether there is any. */
    private boolean nameRange() {
        List<String> beyond = new ArrayList<>();
        reference.extentOfA.overflow("A", budget.mode, budget.mode.a().format()).ifPresent(beyond::add);
        reference.extentOfB.overflow("B", budget.mode, budget.mode.b().format()).ifPresent(beyond::add);
        FloatFormat output = budget.mode.result();
        double exact = budget.values[tally.broken.index];
        if (beyond.isEmpty() && tally.notFinite > 0 && Double.isFinite(exact) && Math.abs(exact) > output.max()) {
            beyond.add("results beyond the range of " + budget.mode + ": the reference reaches " + Text.sci(exact)
                    + ", and the output ends at " + Text.digits(output.max(), 6));
        }
        if (findings.isEmpty()) {
            notes.addAll(0, beyond);
        } else {
            findings.addAll(
                    0, beyond.stream().map(Finding.Cause.OUT_OF_RANGE::says).toList());
        }
        reference
                .extentOfA
                .underflow("A", budget.mode, budget.mode.a().format())
                .ifPresent(notes::add);
        reference
                .extentOfB
                .underflow("B", budget.mode, budget.mode.b().format())
                .ifPresent(notes::add);
        return !beyond.isEmpty();
    }

    private void noteLooseness(Standing standing, Metrics metrics) {
        if (standing.widening() > 1.5) {
            notes.add("honest " + budget.mode
                    + " arithmetic loses more than usual on this data, so replays widened the budget "
                    + Text.factor(standing.widening()) + " times");
        }

        if (metrics.allowed() >= 0.5) {
            notes.add(budget.mode + " may lose every digit on this case, so passing its budget says little");
        }
    }

    private Metrics metrics(Standing standing) {
        double rmsRelative = Math.sqrt(tally.mean(tally.relativeSquares));
        int bits = budget.mode.result().bits();
        int worst = tally.broken.value > 0 ? tally.broken.index : standing.worst();
        // The size that errors of this pattern would have on reaching the RMS limit.
        double allowed = tolerance.has(Limit.RMS_HEADROOM)
                ? rmsRelative * standing.rmsLimit(budget, tally.live) / standing.rms()
                : Double.NaN;
        return new Metrics(
                tally.live,
                tally.absolute.value,
                tally.relative.value,
                Math.sqrt(tally.errorSquares / result.size()) * reference.unit,
                rmsRelative,
                tally.errorSquares == 0 ? 0 : Math.sqrt(tally.errorSquares / tally.referenceSquares),
                tally.maxUlps,
                rmsRelative == 0 ? 0 : tally.mean(tally.signedRelative) / rmsRelative,
                tally.live == 0 && tally.broken.value > 0
                        ? 0
                        : Math.max(0, Math.min(bits, -Math.log(rmsRelative) / Math.log(2))),
                reference.window.row(worst),
                reference.window.column(worst),
                used,
                allowed);
    }

    private String place(int index) {
        return "C[" + reference.window.row(index) + ", " + reference.window.column(index) + "]";
    }

    private String element(int index) {
        int digits = budget.mode.isWide() ? 17 : 9;
        return place(index) + " is " + Text.digits(result.at(index), digits) + ", not "
                + Text.digits(budget.values[index], digits);
    }
}
