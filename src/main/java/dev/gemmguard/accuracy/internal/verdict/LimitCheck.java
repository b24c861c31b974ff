package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Breach;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.ScaledErrors;
import dev.gemmguard.accuracy.internal.budget.Tally;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;

/**
 * What comes of holding a result to one limit, or to several.
 *
 * @param findings one for each limit that the result is over
 * @param used the largest share of a limit that the result takes; infinite for an error that no limit could allow
 */
record LimitCheck(List<Finding> findings, double used) {
    /** Beside another finding, a bias is reported only if it makes this share of the RMS error. */
    private static final double NOTABLE_BIAS = 0.5;

    private static final LimitCheck NOTHING = new LimitCheck(List.of(), 0);

    /** Applies all of the tolerance's limits. */
    static LimitCheck of(MeasuredErrors errors, SpecialValues special, Coverage coverage) {
        LimitCheck ofSpecialValues =
                new LimitCheck(special.findings(), errors.hasBrokenElement() ? Double.POSITIVE_INFINITY : 0);
        LimitCheck ofErrors =
                errors.budget().isExact ? exactness(errors) : inScales(errors, coverage, ofSpecialValues.isMet());
        LimitCheck all = ofSpecialValues.and(ofErrors).and(plainCaps(errors));
        return all.isMet() ? all.and(faultKnownToOracle(errors)) : all;
    }

    private boolean isMet() {
        return findings.isEmpty();
    }

    private LimitCheck and(LimitCheck other) {
        return new LimitCheck(
                Stream.concat(findings.stream(), other.findings.stream()).toList(), Math.max(used, other.used));
    }

    private static LimitCheck exactness(MeasuredErrors errors) {
        Budget budget = errors.budget();
        Dense result = errors.result();
        BitSet wrong = Spread.where(
                result.size(), index -> Double.isFinite(result.at(index)) && !budget.isExactly(index, result));
        if (wrong.isEmpty()) {
            return NOTHING;
        }
        Finding finding =
                Finding.Cause.WRONG_RESULT.says(budget.oracle.wording().exactResult() + " has no tolerance, and "
                        + errors.describe(wrong.nextSetBit(0)));
        return new LimitCheck(List.of(finding), Double.POSITIVE_INFINITY);
    }

    /** The limits on the RMS error, the worst element and the bias, which are all in multiples of the scales. */
    private static LimitCheck inScales(MeasuredErrors errors, Coverage coverage, boolean hasNoOtherFinding) {
        Budget budget = errors.budget();
        ScaledErrors scaled = errors.scaled();
        String part = coverage == Coverage.WHOLE ? "" : budget.window.of().partName(budget.window.part(0));
        LimitCheck ofSizes = against(budget, Limit.RMS_HEADROOM, scaled.rms(), scaled.rmsLimit(budget), part)
                .and(worstElement(errors));
        // A large error of any kind has a large mean by chance, which is not worth a finding of its own.
        boolean biasCounts =
                (hasNoOtherFinding && ofSizes.isMet()) || Math.abs(scaled.bias()) > NOTABLE_BIAS * scaled.rms();
        return biasCounts
                ? ofSizes.and(against(budget, Limit.BIAS_HEADROOM, scaled.bias(), scaled.biasLimit(budget), ""))
                : ofSizes;
    }

    private static LimitCheck worstElement(MeasuredErrors errors) {
        Budget budget = errors.budget();
        ScaledErrors scaled = errors.scaled();
        String element = errors.describe(scaled.worst());
        if (budget.isLive(scaled.worst()) || scaled.largest() <= budget.maxLimit) {
            return against(budget, Limit.MAX_HEADROOM, scaled.largest(), budget.maxLimit, element);
        }
        Finding finding = Finding.Cause.WRONG_RESULT.says(
                "an element whose " + budget.oracle.wording().terms() + " are all zero is not zero: " + element);
        return new LimitCheck(List.of(finding), ScaledErrors.share(scaled.largest(), budget.maxLimit));
    }

    /** The limits that a profile gives as plain numbers. */
    private static LimitCheck plainCaps(MeasuredErrors errors) {
        Tally tally = errors.tally();
        Tolerance tolerance = errors.budget().tolerance;
        String where = "(" + Limit.ATOL.spell(tolerance.orZero(Limit.ATOL)) + ", "
                + Limit.RTOL.spell(tolerance.orZero(Limit.RTOL)) + "): " + errors.describe(tally.closeness.index);
        return cap(errors, Limit.MAX_ABSOLUTE, tally.absolute)
                .and(cap(errors, Limit.MAX_RELATIVE, tally.relative))
                .and(against(errors.budget(), Limit.ATOL, tally.closeness.value, 1, where));
    }

    private static LimitCheck cap(MeasuredErrors errors, Limit limit, Tally.Peak largest) {
        Budget budget = errors.budget();
        return against(budget, limit, largest.value, budget.tolerance.get(limit), errors.describe(largest.index));
    }

    private static LimitCheck faultKnownToOracle(MeasuredErrors errors) {
        return new LimitCheck(errors.budget().model.faultWithinLimits().stream().toList(), 0);
    }

    private static LimitCheck against(Budget budget, Limit limit, double value, double allowed, String where) {
        double share = ScaledErrors.share(Math.abs(value), allowed);
        if (share <= 1) {
            return new LimitCheck(List.of(), share);
        }
        Finding breach = new Breach(limit, value, allowed, budget.oracle.arithmetic(budget.mode), where);
        return new LimitCheck(List.of(breach), share);
    }
}
