package dev.gemmguard.timing.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.timing.Speed;
import dev.gemmguard.timing.Verdict;

/** The one implementation of {@link Speed}. */
public record Timed(
        Interval seconds,
        Interval ratio,
        double spread,
        double gflops,
        double firstCall,
        double overhead,
        int samples,
        double band)
        implements Speed {
    @Override
    public double median() {
        return seconds.middle();
    }

    @Override
    public double speedup() {
        return ratio.middle();
    }

    @Override
    public double speedupLow() {
        return ratio.low();
    }

    @Override
    public double speedupHigh() {
        return ratio.high();
    }

    @Override
    public Verdict verdict() {
        return ratio.verdict(band);
    }

    @Override
    public String toString() {
        return verdict() + ": speed-up " + ratio.describe(Text::factor) + " against a noise band of "
                + Text.percent(band) + ", median " + Text.seconds(median());
    }
}
