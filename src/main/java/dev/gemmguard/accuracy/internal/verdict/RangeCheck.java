package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.budget.Tally;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds inputs and results that the mode's formats cannot hold. A failure on such data is put down to the data. */
final class RangeCheck {
    /** The digits to which a format's largest value is given. */
    private static final int DIGITS = 6;

    private final Coverage coverage;
    private final Budget budget;
    private final Recipe mode;
    private final Tally tally;
    private final int size;

    /** A sentence for each input that is too large, or else one for a reference that is. */
    private final List<String> tooLarge;

    RangeCheck(MeasuredErrors errors, Coverage coverage) {
        this.coverage = coverage;
        budget = errors.budget();
        mode = budget.mode;
        tally = errors.tally();
        size = errors.result().size();
        List<String> ofInputs = budget.oracle.operands().stream()
                .flatMap(operand -> operand.extent().overflow(operand.name(), mode, formatOf(operand)).stream())
                .toList();
        tooLarge = ofInputs.isEmpty() ? referenceTooLarge().stream().toList() : ofInputs;
    }

    private FloatFormat formatOf(Oracle.Operand operand) {
        return operand.input().apply(mode).format();
    }

    private Optional<String> referenceTooLarge() {
        double reference = budget.values[tally.broken.index];
        FloatFormat format = leastRange();
        if (tally.notFinite > 0 && Double.isFinite(reference) && Math.abs(reference) > format.max()) {
            return Optional.of("results beyond the range of " + mode + ": the reference reaches " + Text.sci(reference)
                    + ", and " + whatEnds(format) + " at " + Text.digits(format.max(), DIGITS));
        }
        return Optional.empty();
    }

    /** Among the formats that a result passes through. It need not be the one with the fewest bits. */
    private FloatFormat leastRange() {
        return Stream.concat(Stream.of(mode.output(), mode.accumulator().format()), mode.partials().stream())
                .min(Comparator.comparingDouble(FloatFormat::max))
                .orElseThrow();
    }

    private String whatEnds(FloatFormat format) {
        if (format == mode.output()) {
            return "the output ends";
        }
        return format == mode.accumulator().format() ? "the accumulator ends" : "the partial sums end";
    }

    /** This alone fails nothing: a result may be right, and pass, beside an input that is too large. */
    boolean isDataOutOfRange() {
        return !tooLarge.isEmpty() || mostlyOverflows();
    }

    /**
     * Whether over half of the result overflows. That fails even where each infinity is right, unless the data is meant to. A
     * selection cannot tell, since it may have been picked for its overflows.
     */
    boolean mostlyOverflows() {
        return coverage == Coverage.WHOLE && 2 * tally.overflowed > size && !budget.oracle.mayOverflow();
    }

    /**
     * The limits' findings with those about the range; empty if nothing fails. A result that {@link #mostlyOverflows} fails even
     * within its limits. Values that are too large lead a failure, but do not make one.
     */
    List<Finding> allFindings(List<Finding> ofLimits) {
        if (!fails(ofLimits)) {
            return List.of();
        }
        List<Finding> findings = new ArrayList<>();
        tooLarge.forEach(sentence -> findings.add(Finding.Cause.OUT_OF_RANGE.says(sentence)));
        findings.addAll(ofLimits);
        if (mostlyOverflows()) {
            findings.add(Finding.Cause.OUT_OF_RANGE.says(overflowedElements()));
        }
        return findings;
    }

    /** Where nothing fails, values that are too large get a note. */
    List<String> overflowNotes(List<Finding> ofLimits) {
        return fails(ofLimits) ? List.of() : tooLarge;
    }

    private boolean fails(List<Finding> ofLimits) {
        return !ofLimits.isEmpty() || mostlyOverflows();
    }

    List<String> underflowNotes() {
        return budget.oracle.operands().stream()
                .flatMap(operand -> operand.extent().underflow(operand.name(), mode, formatOf(operand)).stream())
                .toList();
    }

    /** For a pass in which some elements rightly overflow. */
    Optional<String> warning() {
        return tally.overflowed == 0
                ? Optional.empty()
                : Optional.of(overflowedElements() + "; those are right, and left out of the figures");
    }

    private String overflowedElements() {
        return "results beyond the range of " + mode + ": " + tally.overflowed + " of " + size
                + " elements overflow the output, which ends at "
                + Text.digits(mode.output().max(), DIGITS);
    }
}
