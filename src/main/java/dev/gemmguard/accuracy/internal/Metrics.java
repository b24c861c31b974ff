package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.Accuracy;

/** The figures of {@link Accuracy}, with the number of elements behind them, the RMS relative error allowed and the worst element in words. */
public record Metrics(
        long elements,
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
        double allowed,
        String worst)
        implements Accuracy {}
