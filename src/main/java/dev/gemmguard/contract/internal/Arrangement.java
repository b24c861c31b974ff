package dev.gemmguard.contract.internal;

import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Optional;

/** A scenario's arrays. Without padding, each ends exactly at its matrix's last element. Everything outside the matrix is marked. */
final class Arrangement {
    /** Exact in every format, and no integer, so that no stray write can equal it. */
    private static final double OUTSIDE_C = -0.375;

    private final Scenario scenario;
    private final boolean rowMajor;
    final BlasCall call;

    /** The generators give op(A), op(B) and C. */
    Arrangement(Scenario scenario, boolean rowMajor, Dense.Generator a, Dense.Generator b, Dense.Generator c) {
        this.scenario = scenario;
        this.rowMajor = rowMajor;
        call = new BlasCall(
                scenario.m(),
                scenario.n(),
                scenario.k(),
                scenario.alpha(),
                operand(scenario.m(), scenario.k(), scenario.transA(), 1, Double.NaN, a),
                operand(scenario.k(), scenario.n(), scenario.transB(), 2, Double.NaN, b),
                scenario.beta(),
                operand(scenario.m(), scenario.n(), false, 3, OUTSIDE_C, c));
    }

    /** The three operands get different paddings and offsets, so that mixing them up shows. */
    private BlasCall.Operand operand(
            int rows, int columns, boolean transposed, int multiple, double outside, Dense.Generator values) {
        int run = rowMajor != transposed ? columns : rows;
        int runs = rowMajor != transposed ? rows : columns;
        int leading = Math.max(1, run) + multiple * scenario.padding();
        int offset = multiple * scenario.offset();
        double[] array = new double[offset + runs * leading];
        Arrays.fill(array, outside);
        BlasCall.Operand operand = new BlasCall.Operand(array, offset, leading, transposed);
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < columns; column++) {
                array[operand.index(row, column, rowMajor)] = values.at(row, column);
            }
        }
        return operand;
    }

    Dense result() {
        return Dense.generate(
                scenario.m(),
                scenario.n(),
                true,
                (row, column) -> call.c().values()[call.c().index(row, column, rowMajor)]);
    }

    /** What the kernel changed that it must not, given the same arrays untouched. */
    Optional<String> trespass(Arrangement untouched) {
        double[] outside = call.c().values().clone();
        for (int index = 0; index < scenario.m() * scenario.n(); index++) {
            int at = call.c().index(index / scenario.n(), index % scenario.n(), rowMajor);
            outside[at] = untouched.call.c().values()[at];
        }
        return changed("A was changed", call.a().values(), untouched.call.a())
                .or(() -> changed("B was changed", call.b().values(), untouched.call.b()))
                .or(() -> changed("C's array was written outside the matrix", outside, untouched.call.c()));
    }

    private static Optional<String> changed(String what, double[] now, BlasCall.Operand before) {
        int index = Arrays.mismatch(now, before.values());
        return index < 0 ? Optional.empty() : Optional.of(what + ", at index " + index);
    }
}
