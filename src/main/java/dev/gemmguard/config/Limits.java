package dev.gemmguard.config;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Rule;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An override of the profile's limits, set in code. Each method is the profile key of the same name.
 *
 * <pre>{@code gemmCase.withLimits(Limits.because("callers rely on five digits").maxRelative(1e-5)).run(kernel)}</pre>
 */
public final class Limits extends Handle<Rule> {
    private Limits(Map<Limit, Double> limits, @Nullable String reason) {
        super(new Rule(null, null, 1, Long.MAX_VALUE, limits, reason));
    }

    /** No limits yet, with the reason that reports show. */
    public static Limits because(String reason) {
        if (reason.isBlank()) {
            throw new GemmGuardException("limits need a reason");
        }
        return new Limits(Map.of(), reason);
    }

    /** The largest error, as a multiple of the typical one. */
    public Limits maxHeadroom(double factor) {
        return with(Limit.MAX_HEADROOM, factor);
    }

    /** The RMS error, as a multiple of the typical one. */
    public Limits rmsHeadroom(double factor) {
        return with(Limit.RMS_HEADROOM, factor);
    }

    /** The mean signed error, as a multiple of the typical one. */
    public Limits biasHeadroom(double factor) {
        return with(Limit.BIAS_HEADROOM, factor);
    }

    /** A plain cap on any element's error. */
    public Limits maxAbsolute(double error) {
        return with(Limit.MAX_ABSOLUTE, error);
    }

    /** A plain cap on any element's error over its size. */
    public Limits maxRelative(double error) {
        return with(Limit.MAX_RELATIVE, error);
    }

    /** The growth over the golden that fails. */
    public Limits regression(double factor) {
        return with(Limit.REGRESSION, factor);
    }

    /** Every error must be at most {@code atol + rtol * |reference|}. */
    public Limits closeTo(double atol, double rtol) {
        return with(Limit.ATOL, atol).with(Limit.RTOL, rtol);
    }

    /** Whether a kernel may be probed where a case's own data leaves its arithmetic open. */
    public Limits probe(boolean on) {
        return with(Limit.PROBE, on ? 1 : 0);
    }

    private Limits with(Limit limit, double value) {
        Map<Limit, Double> more = new EnumMap<>(Limit.class);
        more.putAll(Handles.open(this).limits());
        more.put(limit, limit.checked(value));
        return new Limits(more, Handles.open(this).reason());
    }
}
