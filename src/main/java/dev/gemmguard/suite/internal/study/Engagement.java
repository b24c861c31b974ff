package dev.gemmguard.suite.internal.study;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.probe.internal.Prober;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Finds out whether a back end really used a mode. Libraries often keep to a more precise one at small shapes. */
final class Engagement {
    private static final int MOST_PROBES = 4;

    private Engagement() {}

    /** What ran instead, if the probe finds something more precise at each of the largest shapes. */
    static Optional<String> whyIdle(Backend backend, Recipe mode, Set<Shape> shapes) {
        if (backend.origin() == Origin.EMULATED) {
            return Optional.empty();
        }
        List<Shape> largest = shapes.stream()
                .sorted(Comparator.<Shape>comparingDouble(
                                shape -> -Handles.open(shape).multiplyAdds())
                        .thenComparing(Shape::toString))
                .limit(MOST_PROBES)
                .toList();
        Set<String> instead = new TreeSet<>();
        for (Shape shape : largest) {
            Optional<Measured> measured = probe(Backends.gemm(backend, Handles.wrap(DeclaredMode.class, mode)), shape)
                    .filter(found -> found.preset().isPresent() && found.isWithin(mode) && !found.mayBe(mode));
            if (measured.isEmpty()) {
                return Optional.empty();
            }
            instead.add(measured.get().name());
        }
        return Optional.of(mode + " did not engage: at " + largest + " it ran as " + String.join(" or ", instead)
                        + ", so the study shows nothing about " + mode)
                .filter(unused -> !instead.isEmpty());
    }

    /** A kernel may refuse the probe's extreme values, which is no fault of the algorithm. */
    private static Optional<Measured> probe(Gemm gemm, Shape shape) {
        try {
            return Optional.of(Prober.measure(Kernel.of(gemm), Handles.open(shape)));
        } catch (Subjects.Misbehaved e) {
            return Optional.empty();
        }
    }
}
