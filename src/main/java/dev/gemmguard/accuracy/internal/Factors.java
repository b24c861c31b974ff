package dev.gemmguard.accuracy.internal;

import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The matrices behind an operation that lowers to products. Each is built once, when first needed. */
final class Factors {
    final Lowering lowering;
    final List<Dense> inputs;
    private final Map<Integer, Dense> left = new ConcurrentHashMap<>();
    private final Map<Integer, Dense> right = new ConcurrentHashMap<>();

    Factors(Lowering lowering, List<Dense> inputs) {
        this.lowering = lowering;
        this.inputs = inputs;
    }

    Dense a(int part) {
        return left.computeIfAbsent(part, unused -> lowering.lowerA(inputs.get(0), part));
    }

    Dense b(int part) {
        return right.computeIfAbsent(part, unused -> lowering.lowerB(inputs.get(1), part));
    }
}
