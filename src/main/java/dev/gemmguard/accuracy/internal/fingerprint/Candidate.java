package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import java.util.function.Function;

/**
 * Something that the kernel may have done.
 *
 * @param hypothesis its prediction on the fingerprint's sample
 * @param onSample the same on any other sample
 */
record Candidate(Hypothesis hypothesis, Function<Sample, Hypothesis> onSample) {
    double[] predicted() {
        return hypothesis.results().get();
    }
}
