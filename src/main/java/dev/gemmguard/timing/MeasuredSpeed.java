package dev.gemmguard.timing;

import dev.gemmguard.timing.internal.Timed;

/** The one implementation of {@link Speed}. */
record MeasuredSpeed(
        double median,
        double spread,
        double gflops,
        double firstCall,
        double overhead,
        double speedup,
        double speedupLow,
        double speedupHigh,
        Verdict verdict,
        String text)
        implements Speed {
    static Speed of(Timed timed) {
        return new MeasuredSpeed(
                timed.median(),
                timed.spread(),
                timed.gflops(),
                timed.firstCall(),
                timed.overhead(),
                timed.speedup(),
                timed.ratio().low(),
                timed.ratio().high(),
                Verdict.valueOf(timed.verdict().name()),
                timed.toString());
    }

    @Override
    public String toString() {
        return text;
    }
}
