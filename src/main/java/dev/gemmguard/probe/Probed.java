package dev.gemmguard.probe;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.internal.Adapters;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.internal.Measured;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The one implementation of {@link Arithmetic}. */
record Probed(Measured measured) implements Arithmetic {
    @Override
    public String name() {
        return measured.name();
    }

    @Override
    public Optional<PrecisionMode> mode() {
        return measured.preset().map(Adapters::preset);
    }

    @Override
    public boolean isWithin(PrecisionMode declared) {
        return isWithin(DeclaredMode.of(declared));
    }

    @Override
    public boolean isWithin(DeclaredMode declared) {
        return measured.isWithin(Handles.open(declared));
    }

    @Override
    public Optional<DeclaredMode> declaration() {
        return measured.declaration().map(Adapters::declared);
    }

    @Override
    public String summary() {
        return measured.summary();
    }

    @Override
    public Map<String, String> evidence() {
        return measured.evidence();
    }

    @Override
    public List<String> limits() {
        return measured.limits();
    }

    @Override
    public String toString() {
        return measured.toString();
    }
}
