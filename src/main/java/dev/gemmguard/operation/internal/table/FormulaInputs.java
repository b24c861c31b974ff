package dev.gemmguard.operation.internal.table;

import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Makes a built-in formula's inputs as it asks for them. Those whose sizes were not given have their usual ones. */
final class FormulaInputs {
    final Node first;
    private final List<List<Integer>> sizes;
    private final List<Node> inputs = new ArrayList<>();

    /** The layer's text states the sizes up to the last input that has unusual ones. */
    private int stated = 1;

    FormulaInputs(String nameOfFirst, List<List<Integer>> sizes) {
        this.sizes = sizes;
        first = Node.input(0, nameOfFirst, Domain.REAL, 0, sizes.get(0));
        inputs.add(first);
    }

    List<Node> all() {
        return inputs;
    }

    String spell() {
        return inputs.stream()
                .limit(stated)
                .map(input -> Sizes.spell(input.sizes))
                .collect(Collectors.joining(":"));
    }

    Node likeFirst(String name) {
        return next(name, Domain.REAL, first.sizes);
    }

    Node perElement(String name) {
        return next(name, Domain.REAL, List.of(first.length()));
    }

    Node perRow(String name, Domain domain) {
        return next(name, domain, first.rank() > 1 ? Sizes.withoutLast(first.sizes, 1) : List.of(1));
    }

    Node perToken(String name) {
        return Moves.unsqueeze(next(name, Domain.POSITION, List.of(Sizes.fromEnd(first.sizes, 2))), -1);
    }

    /** A file may hold a vector as a row or as a column. Any other sizes must broadcast. */
    private Node next(String name, Domain domain, List<Integer> usual) {
        int index = inputs.size();
        List<Integer> given = index < sizes.size() ? sizes.get(index) : usual;
        boolean isUsual = Sizes.squeezed(given).equals(Sizes.squeezed(usual));
        if (!isUsual) {
            stated = index + 1;
        }
        Node input = Node.input(index, name, domain, first.length(), isUsual ? usual : given);
        inputs.add(input);
        return input;
    }
}
