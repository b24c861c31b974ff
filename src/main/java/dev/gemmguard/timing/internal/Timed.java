package dev.gemmguard.timing.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.timing.Verdict;

/** One subject's timings in seconds, and its speed-up over the baseline. */
public record Timed(
        Interval seconds,
        Interval ratio,
        double spread,
        double gflops,
        double firstCall,
        double overhead,
        int samples,
        double band) {
    public double median() {
        return seconds.middle();
    }

    public double speedup() {
        return ratio.middle();
    }

    public Verdict verdict() {
        return ratio.verdict(band);
    }

    @Override
    public String toString() {
        return verdict() + ": speed-up " + ratio.describe(Text::factor) + " against a noise band of "
                + Text.percent(band) + ", median " + Text.seconds(median());
    }
}
