package dev.gemmguard.suite.internal;

import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Verifier;
import dev.gemmguard.accuracy.internal.profile.Tolerance;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Lowering;
import dev.gemmguard.precision.PrecisionMode;
import java.util.List;
import java.util.stream.IntStream;

/** A workload's operands, with their references. */
final class Problem {
    final Lowering lowering;
    final Dense a;
    final Dense b;
    final Lazy<Snapshot> snapshot;
    private final List<Lazy<Verifier>> verifiers;

    Problem(Workload workload, PrecisionMode mode, boolean full) {
        boolean wide = mode == PrecisionMode.FP64;
        lowering = Lowering.of(workload.operation());
        // The operands, and the copies that a kernel gets.
        Memory.require(
                (wide ? 16L : 8L) * (lowering.isPlain() ? 1 : 2) * lowering.elements()
                        + lowering.parts() * Verifier.heapBytes(lowering.shape(), full),
                workload.name());
        a = Dense.of(workload.a(mode));
        b = Dense.of(workload.b(mode));
        snapshot = new Lazy<>(() -> Snapshot.of(workload.name(), wide, lowering, a, b));
        verifiers = IntStream.range(0, lowering.parts())
                .mapToObj(
                        part -> new Lazy<>(() -> Verifier.of(lowering.lowerA(a, part), lowering.lowerB(b, part), full)))
                .toList();
    }

    Judgement judge(Dense result, PrecisionMode mode, Tolerance tolerance) {
        return Judgement.pooled(
                IntStream.range(0, lowering.parts())
                        .mapToObj(
                                part -> verifiers.get(part).get().judge(lowering.lowerC(result, part), mode, tolerance))
                        .toList(),
                lowering::partName);
    }
}
