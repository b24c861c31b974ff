package dev.gemmguard.suite.internal;

import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Verifier;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** A case's inputs, with the oracle that judges any result of them. */
final class Problem {
    final String name;
    final Computation computation;
    final List<Dense> inputs;
    final Lazy<Snapshot> snapshot;
    private final Lazy<Verifier> verifier;

    Problem(Case given, boolean wide, boolean full) {
        computation = given.computation();
        inputs = given.source().inputs(wide);
        name = given.name();
        snapshot = new Lazy<>(() -> Snapshot.of(computation, inputs));
        verifier = new Lazy<>(() -> Verifier.of(computation, inputs, full));
    }

    Judgement judge(Dense result, Recipe mode, Tolerance tolerance) {
        return verifier.get().judge(result, mode, tolerance);
    }
}
