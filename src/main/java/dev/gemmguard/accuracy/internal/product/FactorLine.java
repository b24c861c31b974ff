package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Lines;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** One row of A or column of B, with its place in its operand, on which scales depend. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record FactorLine(Factors factors, boolean ofA, int part, int number, double[] values) {
    double[] keep(Input input, Rounding rounding) {
        return factors.lines(ofA, part).keep(number, values, input, rounding);
    }

    /** Where a position lies in the operand, or -1 in padding. */
    int index(int position) {
        return ofA
                ? factors.lowering.indexInA(part, number, position)
                : factors.lowering.indexInB(part, position, number);
    }

    /** Some figure of each of the operand's elements along this line. */
    double[] gather(IntToDoubleFunction ofIndex) {
        double[] figures = new double[values.length];
        for (int position = 0; position < figures.length; position++) {
            int index = index(position);
            figures[position] = index < 0 ? 0 : ofIndex.applyAsDouble(index);
        }
        return figures;
    }

    /** The codes and scales that a kernel of the mode has. An operand without scales has ones. */
    Lines.Coded coded(Recipe mode) {
        Input input = factors.acting(mode).input(ofA);
        if (input.isQuantised()) {
            return factors.lines(ofA, part).code(number, values, input.scheme().orElseThrow(), mode.rounding());
        }
        return factors.scaled(ofA)
                .map(scaled -> new Lines.Coded(
                        gather(scaled::centred),
                        gather(index -> scaled.scaling().multiplier(scaled.blockOf(index)))))
                .orElseGet(() -> new Lines.Coded(
                        input.keep(values, mode.rounding()),
                        DoubleStream.generate(() -> 1).limit(values.length).toArray()));
    }

    boolean hasOneScale(Recipe mode) {
        return factors.acting(mode)
                .input(ofA)
                .scheme()
                .map(scheme -> scheme.length() >= values.length)
                .orElseGet(() -> factors.scaled(ofA)
                        .map(scaled -> IntStream.range(0, values.length)
                                        .map(this::index)
                                        .filter(index -> index >= 0)
                                        .map(scaled::blockOf)
                                        .distinct()
                                        .count()
                                <= 1)
                        .orElse(true));
    }
}
