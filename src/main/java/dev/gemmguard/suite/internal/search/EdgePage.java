package dev.gemmguard.suite.internal.search;

import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** The inputs of one call, with what is special about each of their first rows. The other rows are usual ones. */
record EdgePage(List<Dense> inputs, int rows, List<Label> labels) {
    /** The words complete "a row that". */
    record Label(Edges.Group group, String words) {}

    /** A page whose rows are all special in one way. */
    static EdgePage of(List<Dense> inputs, Label label) {
        return new EdgePage(inputs, 1, List.of(label));
    }

    boolean isOf(Edges.Group group) {
        return labels.stream().anyMatch(label -> label.group() == group);
    }
}
