package dev.gemmguard.suite.internal;

import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Verifier;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.stream.IntStream;

/** A case's inputs, with the oracle that judges any result of them. */
final class Problem {
    final Computation computation;
    final List<Dense> inputs;
    final Lazy<Snapshot> snapshot;
    private final List<Lazy<Verifier>> verifiers;

    Problem(Case given, boolean wide, boolean full) {
        computation = given.computation();
        inputs = given.source().inputs(wide);
        Lowering lowering = (Lowering) computation;
        snapshot = new Lazy<>(() -> Snapshot.of(given.name(), wide, lowering, inputs.get(0), inputs.get(1)));
        verifiers = IntStream.range(0, lowering.parts())
                .mapToObj(part -> new Lazy<>(() ->
                        Verifier.of(lowering.lowerA(inputs.get(0), part), lowering.lowerB(inputs.get(1), part), full)))
                .toList();
    }

    Judgement judge(Dense result, Recipe mode, Tolerance tolerance) {
        Lowering lowering = (Lowering) computation;
        return Judgement.pooled(
                IntStream.range(0, lowering.parts())
                        .mapToObj(
                                part -> verifiers.get(part).get().judge(lowering.lowerC(result, part), mode, tolerance))
                        .toList(),
                lowering::partName);
    }
}
