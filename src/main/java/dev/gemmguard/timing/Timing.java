package dev.gemmguard.timing;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.timing.internal.Race;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * Times kernels against a baseline: warmed up, then interleaved in random order until every verdict is decided or time
 * runs out. Only {@link Gemm#prepare prepared} calls are timed.
 */
public final class Timing {
    private Timing() {}

    /** One subject against a baseline, with a noise band of 5% and a limit of five seconds. */
    public static Speed compare(Gemm subject, Gemm baseline, Operation operation) {
        return compare(List.of(subject), baseline, operation, Race.USUAL_BAND, Duration.ofSeconds(5))
                .get(0);
    }

    /** Returns a result for each subject, in order, and last the baseline's own. */
    public static List<Speed> compare(
            List<Gemm> subjects, Gemm baseline, Operation operation, double noiseBand, Duration limit) {
        return new Race(Handles.open(operation), noiseBand, limit.toNanos() * 1e-9)
                        .run(
                                Stream.concat(subjects.stream(), Stream.of(baseline))
                                        .map(Kernel::of)
                                        .toList(),
                                Race.UNTIL_VERDICT)
                        .stream()
                        .map(Speed::new)
                        .toList();
    }
}
