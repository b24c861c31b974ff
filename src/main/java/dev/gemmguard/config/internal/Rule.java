package dev.gemmguard.config.internal;

import dev.gemmguard.precision.internal.Recipe;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Limits for some cases; only overrides have a reason. */
public record Rule(
        @Nullable Recipe mode,
        @Nullable String backend,
        long minK,
        long maxK,
        Map<Limit, Double> limits,
        @Nullable String reason) {
    boolean applies(Recipe toMode, String subject, int k) {
        return (mode == null || mode.equals(toMode) || mode.equals(toMode.base()))
                && (backend == null || backend.equals(subject))
                && k >= minK
                && k <= maxK;
    }

    int rank() {
        return reason != null ? 2 : mode != null && !mode.isPreset() ? 1 : 0;
    }

    public String scope() {
        return (mode == null ? "every mode" : mode)
                + (backend == null ? "" : " on " + backend)
                + (minK > 1 ? ", k from " + minK : "")
                + (maxK < Long.MAX_VALUE ? ", k up to " + maxK : "");
    }
}
