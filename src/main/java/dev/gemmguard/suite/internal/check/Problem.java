package dev.gemmguard.suite.internal.check;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.function.Supplier;

/** A case's inputs, with the oracle that judges any result of them. */
public final class Problem {
    final String name;
    final Computation computation;
    final List<Dense> inputs;
    final Supplier<Snapshot> snapshot;
    private final Supplier<Expectation> expectation;

    public Problem(String name, Computation computation, List<Dense> inputs, boolean full) {
        this.name = name;
        this.computation = computation;
        this.inputs = inputs;
        snapshot = Suppliers.memoize(() -> Snapshot.of(computation, inputs));
        expectation = Suppliers.memoize(() -> Expectation.of(computation, inputs, full));
    }

    Judgement judge(Dense result, Recipe mode, Tolerance tolerance) {
        return expectation.get().judge(result, mode, tolerance);
    }
}
