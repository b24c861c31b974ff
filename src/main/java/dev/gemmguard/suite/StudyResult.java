package dev.gemmguard.suite;

import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import java.util.Optional;

/** What a {@link Study} found. Its {@code toString} is a table of every mode and metric. */
public interface StudyResult {
    /** Whether the algorithm meets its limits in one of the modes that were run. */
    Result in(PrecisionMode mode);

    /** The same for a mode with keys. */
    default Result in(DeclaredMode mode) {
        return in(mode.preset());
    }

    /** The mean of a metric over the seeds. */
    double mean(PrecisionMode mode, String metric);

    /** The same for a mode with keys. */
    default double mean(DeclaredMode mode, String metric) {
        return mean(mode.preset(), metric);
    }

    /** Whether the mode moves the metric away from FP64's consistently, and by more than the seeds move it. */
    boolean hasEffect(PrecisionMode mode, String metric);

    /** The same for a mode with keys. */
    default boolean hasEffect(DeclaredMode mode, String metric) {
        return hasEffect(mode.preset(), metric);
    }

    /** Of the presets that engaged and meet every limit, the one that is usually the quickest on a GPU. */
    Optional<PrecisionMode> cheapestMode();

    /** The same among all the modes that were run. */
    default Optional<DeclaredMode> cheapest() {
        return cheapestMode().map(DeclaredMode::of);
    }

    /** The share of the time spent in matrix multiplies; no mode can speed the algorithm up by more than 1 / (1 - share). */
    double gemmShare();
}
