package dev.gemmguard.operation.internal.table;

import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.solver.Factorisation;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The rows of solves, inverses and factorisations. */
final class SolverRows {
    /** It chooses the seeded matrices, so given tensors have no use for it. */
    private static final Option<Boolean> DEFINITE =
            Option.flag(Factorisation.DEFINITE, "").onlyIn(Option.Front.TEXT);

    /** Below, between and above the usual sizes of a block. */
    private static final List<String> STANDARD_SIZES = List.of("7x7", "33x33", "130x130");

    static final List<OperationRow> ALL =
            Stream.of(Factorisation.Method.values()).map(SolverRows::row).toList();

    private SolverRows() {}

    private static OperationRow row(Factorisation.Method method) {
        return OperationRow.ofSizes(
                Names.of(method),
                method.operands(),
                method.results(),
                List.of(DEFINITE),
                (sizes, options) -> Factorisation.of(method, sizes, options.has(DEFINITE)),
                Factorisation.KINDS.stream()
                        .flatMap(kind -> STANDARD_SIZES.stream()
                                .map(sizes -> new OperationRow.StandardCase(sizes, Optional.of(kind))))
                        .toList());
    }
}
