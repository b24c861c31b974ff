package dev.gemmguard.suite;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.internal.study.StudyRun;
import java.util.Optional;

/** What a {@link Study} found. Its {@code toString} is a table of every mode and metric. */
public final class StudyResult {
    private final StudyRun run;

    StudyResult(StudyRun run) {
        this.run = run;
    }

    /** Whether the algorithm meets its limits in one of the modes that were run. */
    public Result in(Mode mode) {
        return new EntryResult(run.in(Handles.open(mode.declared())));
    }

    /** The mean of a metric over the seeds. */
    public double mean(Mode mode, String metric) {
        return run.mean(Handles.open(mode.declared()), metric);
    }

    /**
     * Whether the mode moves the metric away from FP64's consistently, and by more than the seeds move it.
     *
     * <p>The shift must pass a paired t-test at 5% and exceed one standard deviation of FP64's seeds, or else exceed
     * ten.
     */
    public boolean hasEffect(Mode mode, String metric) {
        return run.hasEffect(Handles.open(mode.declared()), metric);
    }

    /** Of the presets that engaged and meet every limit, the one that is usually the quickest on a GPU. */
    public Optional<PrecisionMode> cheapestMode() {
        return run.cheapest(Recipe::isPreset)
                .map(mode -> Handles.wrap(DeclaredMode.class, mode).preset());
    }

    /** The same among all the modes that were run. */
    public Optional<DeclaredMode> cheapest() {
        return run.cheapest(mode -> true).map(mode -> Handles.wrap(DeclaredMode.class, mode));
    }

    /** The share of the time spent in matrix multiplies; no mode can speed the algorithm up by more than 1 / (1 - share). */
    public double gemmShare() {
        return run.gemmShare();
    }

    @Override
    public String toString() {
        return run.toString();
    }
}
