package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.formula.HardData;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The lengths and the kinds of data that a {@link FormulaTest} asks for. */
record FormulaPlan(List<Integer> lengths, int multipleOf, List<String> without) {
    static FormulaPlan of(FormulaTest test) {
        if (test.multipleOf() < 1 || IntStream.of(test.lengths()).anyMatch(length -> length < 1)) {
            throw new GemmGuardException("@FormulaTest takes lengths and a multipleOf that are at least 1");
        }
        List<String> without = List.of(test.without());
        Edges.requireKnown(
                without,
                Stream.concat(HardData.KINDS.stream(), Stream.of(Edges.KIND)).toList());
        return new FormulaPlan(IntStream.of(test.lengths()).boxed().toList(), test.multipleOf(), without);
    }

    List<HardData.Standard> cases() {
        return HardData.standard(lengths, multipleOf).stream()
                .filter(data -> !without.contains(data.kind()) && takes(data.length()))
                .toList();
    }

    boolean takes(int length) {
        if (!lengths.isEmpty()) {
            return lengths.stream().anyMatch(own -> Parallel.ceilDiv(own, multipleOf) * multipleOf == length);
        }
        return length % multipleOf == 0 && (!isShort(length) || edgesAt(length).has(Edges.Group.SHORT));
    }

    /** Whether only the edges have this length, which the test did not ask for. */
    boolean isShort(int length) {
        return lengths.isEmpty() && length < Edges.SHORTEST_USUAL;
    }

    Edges edgesAt(int length) {
        return Edges.without(without, length == HardData.thoroughLength(HardData.standard(lengths, multipleOf)));
    }
}
