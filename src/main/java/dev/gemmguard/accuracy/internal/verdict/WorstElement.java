package dev.gemmguard.accuracy.internal.verdict;

import dev.gemmguard.result.internal.Finding;
import java.util.List;
import java.util.Optional;

/**
 * What the limits on single elements say of a result.
 *
 * @param findings empty if every element is within its limit
 * @param whyUndecided why that would prove nothing
 * @param used the share of its limit that the worst element takes; infinite for a NaN
 * @param index that element's place in the flat result
 */
public record WorstElement(List<Finding> findings, Optional<String> whyUndecided, double used, int index) {}
