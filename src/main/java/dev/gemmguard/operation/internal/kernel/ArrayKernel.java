package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Runs a kernel over flat arrays on copies of its inputs, which it must leave alone, and into a result that is marked as unwritten. */
public final class ArrayKernel<T> {
    private static final int SMALL = 4;

    /** The sizes are those of the result, and the first input's columns. */
    public interface Body<T> {
        void run(List<T> inputs, T result, int m, int n, int k);

        /** For inputs that it hands over in another form. It is no part of a timed call. */
        default void requireOwnInputsUnchanged() {}
    }

    /** What a kernel is called with. Only a product may add into its result, as BLAS does. */
    public enum Takes {
        ANY_PRODUCT,
        ONE_PRODUCT,
        ONE_LAYER
    }

    private final ArrayType<T> type;
    private final Function<List<Dense>, Body<T>> bind;
    private final List<String> names;
    private final Takes takes;
    private volatile boolean addsIntoResult;
    private volatile boolean overwrites;

    /** The names are those of the inputs. */
    public ArrayKernel(ArrayType<T> type, Takes takes, List<String> names, Body<T> body) {
        this(type, names, inputs -> body, takes);
    }

    /** For a kernel that takes some inputs in another form, which is made before the call is timed. */
    public static <T> ArrayKernel<T> preparing(
            ArrayType<T> type, List<String> names, Function<List<Dense>, Body<T>> bind) {
        return new ArrayKernel<>(type, names, bind, Takes.ONE_LAYER);
    }

    private ArrayKernel(ArrayType<T> type, List<String> names, Function<List<Dense>, Body<T>> bind, Takes takes) {
        this.type = type;
        this.names = names;
        this.takes = takes;
        this.bind = bind;
    }

    public boolean takesDoubles() {
        return type.equals(ArrayType.DOUBLES);
    }

    private void requireUnchanged(List<Dense> inputs, List<T> arrays, int resultLength) {
        for (int input = 0; input < inputs.size(); input++) {
            int changed = type.mismatch(type.copyOf(inputs.get(input)), arrays.get(input));
            if (changed >= 0) {
                String name = names.get(input);
                boolean mayHoldResult = inputs.get(input).size() == resultLength;
                throw new Subjects.Misbehaved(
                        "the kernel changed its input " + name + ", first at index " + changed + ". "
                                + (takes == Takes.ONE_LAYER && mayHoldResult
                                        ? "If it leaves its result there, say so with inPlace(\"" + name + "\"). "
                                        : "")
                                + "If it needs that array as working space, pass it a clone",
                        null);
            }
        }
    }

    private List<T> copies(List<Dense> inputs) {
        return inputs.stream().map(type::copyOf).toList();
    }

    public Dense compute(List<Dense> inputs, Size size) {
        boolean zeroed = addsIntoResult;
        T c = zeroed ? type.zeros(size.elements()) : type.unwritten(size.elements());
        List<T> arrays = copies(inputs);
        Body<T> body = bind.apply(inputs);
        body.run(arrays, c, size.rows(), size.columns(), inputs.get(0).columns());
        body.requireOwnInputsUnchanged();
        requireUnchanged(inputs, arrays, size.elements());
        Dense result = type.wrap(size, c);
        if (zeroed || takes == Takes.ONE_LAYER || result.size() == 0) {
            return result;
        }
        if (writesAny(result)) {
            overwrites = true;
        }
        // A kernel that only ever does c += a * b expects zeros. One that overwrites anything, at any size, gets no
        // such help.
        if (!overwrites) {
            if (IntStream.range(0, result.size()).anyMatch(index -> !type.isUntouched(c, index))) {
                overwrites = takes == Takes.ANY_PRODUCT && overwritesSmallProduct(inputs, size);
                addsIntoResult = !overwrites;
            } else if (inputs.stream()
                    .anyMatch(input -> !(input instanceof Scaled) && input.find(value -> value == 0) >= 0)) {
                // It may have skipped every product for being zero, so ones must show what it does.
                compute(
                        inputs.stream()
                                .map(input -> input instanceof Scaled ? input : input.map(false, value -> 1))
                                .toList(),
                        size);
            }
        }
        return addsIntoResult ? compute(inputs, size) : result;
    }

    private static boolean writesAny(Dense result) {
        return result.find(value -> !Unwritten.is(value)) >= 0;
    }

    /** The arrays keep their full size, in case the kernel does not go by its arguments. */
    private boolean overwritesSmallProduct(List<Dense> inputs, Size size) {
        T c = type.unwritten(size.elements());
        try {
            bind.apply(inputs)
                    .run(
                            copies(inputs),
                            c,
                            Math.min(SMALL, size.rows()),
                            Math.min(SMALL, size.columns()),
                            Math.min(SMALL, inputs.get(0).columns()));
        } catch (RuntimeException | AssertionError refused) {
            return false;
        }
        return writesAny(type.wrap(size, c));
    }

    /** The call alone, with its arrays ready. */
    public Runnable prepare(List<Dense> inputs, Size size) {
        List<T> arrays = copies(inputs);
        T c = type.zeros(size.elements());
        int k = inputs.get(0).columns();
        Body<T> body = bind.apply(inputs);
        return () -> body.run(arrays, c, size.rows(), size.columns(), k);
    }
}
