package dev.gemmguard.operation.internal.table;

import dev.gemmguard.internal.Names;
import java.util.List;
import java.util.stream.Stream;

/** The table of operations. The annotations, the command line and Python all read it. */
public final class Operations {
    public static final List<OperationRow> ALL = Stream.of(
                    ProductRows.ALL, List.of(AttentionRow.ROW), FormulaRows.ALL, SolverRows.ALL)
            .flatMap(List::stream)
            .toList();

    /** Those that can be given as tensors. */
    public static final List<OperationRow> OF_TENSORS =
            ALL.stream().filter(row -> row.tensors().isPresent()).toList();

    private Operations() {}

    /** By the name that {@code --op} takes. */
    public static OperationRow ofTensors(String name) {
        return Names.find("operation", name, OF_TENSORS, row -> row.tensorForm().name());
    }
}
