package dev.gemmguard.suite.internal.advice;

import dev.gemmguard.backend.Origin;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;

/**
 * What one mode costs and buys on some tensors.
 *
 * @param range what overflows or underflows; empty if nothing does
 * @param bytes the memory of both operands
 * @param speedup over fp32; NaN where nothing is known
 */
public record Choice(
        Recipe mode,
        Origin origin,
        double effectiveBits,
        double rmsRelative,
        double maxRelative,
        List<String> range,
        long bytes,
        double speedup,
        boolean isMeasured) {}
