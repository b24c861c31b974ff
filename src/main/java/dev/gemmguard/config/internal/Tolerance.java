package dev.gemmguard.config.internal;

import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The limits in force for one mode, back end and k, with the reasons of the overrides that shaped them. */
public record Tolerance(String profile, Map<Limit, Double> limits, List<String> reasons) {
    private static final int FEW_ELEMENTS = 64 * 64;

    /** The strict profile's 6.5 scales, at half a scale for each factor of e in elements. */
    private static final double LOGS_TO_DOUBLE = 13;

    /** The limit, or infinity where the profile sets none. */
    public double get(Limit limit) {
        return limits.getOrDefault(limit, Double.POSITIVE_INFINITY);
    }

    public boolean has(Limit limit) {
        return Double.isFinite(get(limit));
    }

    /** The value, or 0 where the profile sets none. */
    public double orZero(Limit limit) {
        return limits.getOrDefault(limit, 0.0);
    }

    public boolean isOn(Limit limit) {
        return orZero(limit) != 0;
    }

    public boolean allowsTruncation(Recipe mode) {
        return isOn(Limit.ACCEPT_TRUNCATION) || mode.rounding() == Rounding.TRUNCATE;
    }

    public boolean allowsProbe() {
        return get(Limit.PROBE) != 0;
    }

    public Tolerance with(Limit limit, double value) {
        Map<Limit, Double> more = new EnumMap<>(limits);
        more.put(limit, value);
        return new Tolerance(profile, more, reasons);
    }

    /** Without the plain limits, which were written for one case's data. */
    public Tolerance withoutCaps() {
        return without(List.of(Limit.MAX_ABSOLUTE, Limit.MAX_RELATIVE, Limit.ATOL, Limit.RTOL));
    }

    /** Without the limits on means, which say nothing of elements or inputs that were picked for their errors. */
    public Tolerance onSingleElements() {
        return without(List.of(Limit.RMS_HEADROOM, Limit.BIAS_HEADROOM));
    }

    public Tolerance without(List<Limit> dropped) {
        Map<Limit, Double> fewer = new EnumMap<>(limits);
        dropped.forEach(fewer::remove);
        return new Tolerance(profile, fewer, reasons);
    }

    /**
     * The limit on one element among so many. Partial sums wander, so errors have an exponential tail, which thins by e
     * every half scale. Growing with the logarithm keeps a large result as safe from chance as a small one.
     */
    public double maxLimit(long elements) {
        return get(Limit.MAX_HEADROOM) * (1 + Math.log(Math.max(1, (double) elements / FEW_ELEMENTS)) / LOGS_TO_DOUBLE);
    }

    /** The RMS limit leaves room for one element at the largest allowed error, which matters in small results. */
    public double rmsLimit(long elements) {
        double rms = get(Limit.RMS_HEADROOM);
        double max = Math.max(rms, Math.min(get(Limit.MAX_HEADROOM), 5 * rms));
        return Double.isInfinite(rms)
                ? rms
                : Math.sqrt(rms * rms + (max * max - rms * rms) / (double) Math.max(1, elements));
    }
}
