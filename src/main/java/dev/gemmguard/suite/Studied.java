package dev.gemmguard.suite;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.internal.Adapters;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.internal.study.StudyRun;
import java.util.Optional;

/** The one implementation of {@link StudyResult}. */
record Studied(StudyRun run) implements StudyResult {
    @Override
    public Result in(PrecisionMode mode) {
        return in(DeclaredMode.of(mode));
    }

    @Override
    public Result in(DeclaredMode mode) {
        return new EntryResult(run.in(Handles.open(mode)));
    }

    @Override
    public double mean(PrecisionMode mode, String metric) {
        return mean(DeclaredMode.of(mode), metric);
    }

    @Override
    public double mean(DeclaredMode mode, String metric) {
        return run.mean(Handles.open(mode), metric);
    }

    @Override
    public boolean hasEffect(PrecisionMode mode, String metric) {
        return hasEffect(DeclaredMode.of(mode), metric);
    }

    @Override
    public boolean hasEffect(DeclaredMode mode, String metric) {
        return run.hasEffect(Handles.open(mode), metric);
    }

    @Override
    public Optional<PrecisionMode> cheapestMode() {
        return run.cheapest(Recipe::isPreset).map(Adapters::preset);
    }

    @Override
    public Optional<DeclaredMode> cheapest() {
        return run.cheapest(mode -> true).map(Adapters::declared);
    }

    @Override
    public double gemmShare() {
        return run.gemmShare();
    }

    @Override
    public String toString() {
        return run.toString();
    }
}
