package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The loops that turn a function of one number or one row into a kernel over a layer's flat arrays. */
public final class RowLoop<T> {
    /** The elements after a row: more than one vector's worth. */
    private static final int AFTER = 19;

    /** Each further array lies so much further in. */
    private static final int STAGGER = 3;

    /** The elements around a row are so large that a result which uses one is wrong, and no two are alike. */
    private static final double AROUND = 4099.25;

    private static final Set<Class<?>> NUMBERS =
            Set.of(float[].class, double[].class, byte[].class, short[].class, int[].class, long[].class);

    private final ArrayType<T> type;
    private final List<Computation.Slot> inputs;
    private final int resultCount;
    private final int rows;

    public RowLoop(ArrayType<T> type, Computation layer) {
        this.type = type;
        inputs = layer.inputs();
        resultCount = Sizes.count(layer.resultSizes());
        rows = inputs.stream()
                .mapToInt(input -> Size.of(input.sizes()).rows())
                .max()
                .orElseThrow();
    }

    /** A function of one number ignores its second argument. */
    public BiConsumer<List<T>, T> ofNumbers(DoubleBinaryOperator function) {
        int last = inputs.size() - 1;
        int countOfA = Sizes.count(inputs.get(0).sizes());
        int countOfB = Sizes.count(inputs.get(last).sizes());
        if (Math.max(countOfA, countOfB) != resultCount) {
            throw new GemmGuardException(
                    "a function of numbers needs a result for each element of its input, but the formula gives "
                            + resultCount + " for " + Math.max(countOfA, countOfB) + "; use eachRow");
        }
        return (arrays, result) -> {
            for (int at = 0; at < resultCount; at++) {
                double a = type.get(arrays.get(0), at % countOfA);
                type.set(result, at, function.applyAsDouble(a, type.get(arrays.get(last), at % countOfB)));
            }
        };
    }

    public BiConsumer<List<T>, T> returning(Function<List<T>, @Nullable Object> function) {
        int width = widthOfResult();
        return (arrays, result) -> {
            for (int row = 0; row < rows; row++) {
                List<T> given = rowOfEach(arrays, row, new int[inputs.size()], 0);
                Object returned = function.apply(given);
                store(returned, result, row, width);
                List<T> before = rowOfEach(arrays, row, new int[inputs.size()], 0);
                for (int input = 0; input < given.size(); input++) {
                    if (given.get(input) != returned && type.mismatch(before.get(input), given.get(input)) >= 0) {
                        throw new Subjects.Misbehaved(
                                "the function changed its input "
                                        + inputs.get(input).name()
                                        + ". If it needs that array as working space, pass it a clone",
                                null);
                    }
                }
            }
        };
    }

    private void store(@Nullable Object returned, T result, int row, int width) {
        if (returned instanceof Number number && width == 1) {
            type.set(result, row, number.doubleValue());
        } else if (returned != null && NUMBERS.contains(returned.getClass()) && Array.getLength(returned) == width) {
            for (int at = 0; at < width; at++) {
                type.set(result, row * width + at, Array.getDouble(returned, at));
            }
        } else {
            String got = returned == null ? "null" : returned.getClass().getSimpleName();
            String length = returned != null && returned.getClass().isArray() ? " of " + Array.getLength(returned) : "";
            throw new Subjects.Misbehaved(
                    "the function returned a " + got + length + ", where the formula gives each row "
                            + (width == 1 ? "a number" : "an array of " + width),
                    null);
        }
    }

    /** The first array of row r has its values at offset r. In place, the result is in that array too. */
    public BiConsumer<List<T>, T> atOffsets(boolean isInPlace, BiConsumer<List<T>, int[]> function) {
        int width = widthOfResult();
        int target = isInPlace ? 0 : inputs.size();
        if (isInPlace && width != widthOf(0)) {
            throw new GemmGuardException(
                    "a result of " + width + " for each row cannot take the place of its input; use atOffsets");
        }
        return (arrays, result) -> {
            for (int row = 0; row < rows; row++) {
                int first = row;
                int[] offsets = IntStream.rangeClosed(0, target)
                        .map(array -> first + STAGGER * array)
                        .toArray();
                List<T> given = withResult(rowOfEach(arrays, row, offsets, AFTER), offsets, width);
                List<T> before = withResult(rowOfEach(arrays, row, offsets, AFTER), offsets, width);
                function.accept(List.copyOf(given), offsets.clone());
                System.arraycopy(given.get(target), offsets[target], result, row * width, width);
                System.arraycopy(given.get(target), offsets[target], before.get(target), offsets[target], width);
                requireUnchanged(before, given, offsets);
            }
        };
    }

    private List<T> withResult(List<T> arrays, int[] offsets, int width) {
        if (offsets.length > arrays.size()) {
            arrays.add(surrounded(type.unwritten(width), 0, width, offsets[arrays.size()], AFTER));
        }
        return arrays;
    }

    private void requireUnchanged(List<T> before, List<T> after, int[] offsets) {
        for (int array = 0; array < after.size(); array++) {
            int changed = type.mismatch(before.get(array), after.get(array));
            if (changed >= 0) {
                boolean isInput = array < inputs.size();
                throw new Subjects.Misbehaved(
                        "the function changed element " + changed + " of the array of "
                                + (isInput ? inputs.get(array).name() : "the result")
                                + ", which is not its to write: the offset was "
                                + offsets[array] + " and the length " + (isInput ? widthOf(array) : widthOfResult()),
                        null);
            }
        }
    }

    private int widthOfResult() {
        if (resultCount % rows != 0) {
            throw new GemmGuardException("a function of rows needs a result for each of the " + rows
                    + " rows, but the formula gives " + Text.count(resultCount, "element"));
        }
        return resultCount / rows;
    }

    private int widthOf(int input) {
        return Sizes.fromEnd(inputs.get(input).sizes(), 1);
    }

    private List<T> rowOfEach(List<T> arrays, int row, int[] offsets, int after) {
        List<T> each = new ArrayList<>();
        for (T array : arrays) {
            int width = widthOf(each.size());
            int start = row % Size.of(inputs.get(each.size()).sizes()).rows() * width;
            each.add(surrounded(array, start, width, offsets[each.size()], after));
        }
        return each;
    }

    private T surrounded(T source, int start, int width, int offset, int after) {
        T array = type.zeros(offset + width + after);
        for (int at = 0; at < offset + after; at++) {
            type.set(array, at < offset ? at : at + width, AROUND + at);
        }
        System.arraycopy(source, start, array, offset, width);
        return array;
    }
}
