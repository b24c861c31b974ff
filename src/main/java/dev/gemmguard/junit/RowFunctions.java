package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.Term;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.ArrayType;
import dev.gemmguard.operation.internal.kernel.RowLoop;
import dev.gemmguard.suite.CaseResult;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs a function on each row of a formula's inputs, so that a test needs no loop. An input with one row, such as a weight,
 * gives that row every time.
 *
 * @param <T> {@code float[]} or {@code double[]}
 */
public abstract sealed class RowFunctions<T> permits FloatFunctions, DoubleFunctions {
    private final FormulaCase testCase;
    private final Term result;
    private final ArrayType<T> type;

    RowFunctions(FormulaCase testCase, Term result, ArrayType<T> type) {
        this.testCase = testCase;
        this.result = result;
        this.type = type;
    }

    /** Returns the row's result: a number, or an array, which may be the one that it was given. */
    @FunctionalInterface
    public interface OfOneRow<T> {
        Object apply(T row);
    }

    /** The same for two inputs. */
    @FunctionalInterface
    public interface OfTwoRows<T> {
        Object apply(T a, T b);
    }

    /** The same for three inputs. */
    @FunctionalInterface
    public interface OfThreeRows<T> {
        Object apply(T a, T b, T c);
    }

    /** Leaves its result in place of the row. */
    @FunctionalInterface
    public interface InPlaceAtOffset<T> {
        void run(T array, int offset, int length);
    }

    /** Gets an array and an offset for each input, and last those for the result. */
    @FunctionalInterface
    public interface AtOffsets<T> {
        void run(List<T> arrays, int[] offsets, int length);
    }

    public final CaseResult eachRow(OfOneRow<T> function) {
        return returning(1, rows -> function.apply(rows.get(0)));
    }

    public final CaseResult eachTwoRows(OfTwoRows<T> function) {
        return returning(2, rows -> function.apply(rows.get(0), rows.get(1)));
    }

    public final CaseResult eachThreeRows(OfThreeRows<T> function) {
        return returning(3, rows -> function.apply(rows.get(0), rows.get(1), rows.get(2)));
    }

    /** Runs the function inside a larger array, whose other elements it must neither use nor change. */
    public final CaseResult atOffset(InPlaceAtOffset<T> function) {
        requireInputs(1);
        return run(layer -> new RowLoop<>(type, layer)
                .atOffsets(true, (arrays, offsets) -> function.run(arrays.get(0), offsets[0], testCase.length())));
    }

    /** The same for a function with several inputs, or with a result of its own. Each array has another offset. */
    public final CaseResult atOffsets(AtOffsets<T> function) {
        return run(layer -> new RowLoop<>(type, layer)
                .atOffsets(false, (arrays, offsets) -> function.run(arrays, offsets, testCase.length())));
    }

    private CaseResult returning(int inputs, Function<List<T>, @Nullable Object> function) {
        requireInputs(inputs);
        return run(layer -> new RowLoop<>(type, layer).returning(function));
    }

    final CaseResult ofNumbers(int inputs, DoubleBinaryOperator function) {
        requireInputs(inputs);
        return run(layer -> new RowLoop<>(type, layer).ofNumbers(function));
    }

    abstract LayerKernel kernel(LayerKernel.AnyInputs<T> loop);

    private CaseResult run(Function<Computation, BiConsumer<List<T>, T>> loop) {
        return testCase.check(kernel(loop.apply(Handles.open(Layer.of("rows", testCase, result)))::accept), result);
    }

    private void requireInputs(int count) {
        if (count != Handles.open(testCase).size()) {
            throw new GemmGuardException(
                    "the formula has the inputs " + Handles.open(testCase) + ", but this function takes " + count);
        }
    }
}
