package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.accuracy.Accuracy;

/**
 * The figures of {@link Accuracy}, and a few more.
 *
 * @param elements how many are behind the figures
 * @param notFinite the share of all elements that are rightly NaN or infinite, and so have no error to measure
 * @param allowed the RMS relative error at which the limit would be reached
 * @param scales the RMS of the errors, each in multiples of what the mode's roundings predict for its element
 * @param worst the worst element, in words
 */
public record Metrics(
        long elements,
        double notFinite,
        double maxAbsolute,
        double maxRelative,
        double rms,
        double rmsRelative,
        double normwise,
        double maxUlps,
        double bias,
        double effectiveBits,
        int worstRow,
        int worstColumn,
        double budgetUsed,
        double resolution,
        double allowed,
        double scales,
        String worst)
        implements Accuracy {}
