package dev.gemmguard.operation;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.ArrayKernel;
import dev.gemmguard.operation.internal.kernel.ArrayType;
import dev.gemmguard.operation.internal.kernel.LayerArrays;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * A layer's code under test, over flat row-major arrays. It gets copies of the inputs, which it must leave alone, and a result full of NaN, so that an
 * element left unwritten fails. A boolean mask arrives as ones and zeros.
 */
public final class LayerKernel extends Handle<Function<Computation, ArrayKernel<?>>> {
    private final Function<List<String>, LayerKernel> inPlace;

    private LayerKernel(Function<Computation, ArrayKernel<?>> bind, Function<List<String>, LayerKernel> inPlace) {
        super(bind);
        this.inPlace = inPlace;
    }

    private static LayerKernel preparing(BiFunction<Computation, List<Dense>, ArrayKernel.Body<float[]>> bind) {
        return new LayerKernel(
                layer -> ArrayKernel.preparing(ArrayType.FLOATS, names(layer), given -> bind.apply(layer, given)),
                inputs -> {
                    throw new GemmGuardException(
                            "only a kernel over arrays can work in place, and not one of ofPacked, ofTensors or ofEngine");
                });
    }

    /**
     * The same kernel, with its results in the named inputs, in order. It is handed one array as both, so
     * {@code ofFloats((gate, up, y) -> swiglu(gate, up)).inPlace("gate")} passes if it leaves the result in {@code gate}.
     */
    public LayerKernel inPlace(String... inputs) {
        return inPlace.apply(List.of(inputs));
    }

    /** Three arrays: two inputs and the result, as in a product, or one input and two results. */
    @FunctionalInterface
    public interface TwoInputs<T> {
        void run(T a, T b, T result);
    }

    /** A layer with a bias, or attention on Q, K and V. */
    @FunctionalInterface
    public interface ThreeInputs<T> {
        void run(T a, T b, T c, T result);
    }

    /** Any number of inputs, as in attention with a mask. */
    @FunctionalInterface
    public interface AnyInputs<T> {
        void run(List<T> inputs, T result);
    }

    /** A linear layer over a quantised weight's {@linkplain Tensor#packed bytes}. */
    @FunctionalInterface
    public interface PackedWeight {
        void run(float[] x, byte[] weight, float[] result);
    }

    /** Any layer over tensors, which have their codes and scales where they are quantised. */
    @FunctionalInterface
    public interface TensorInputs {
        void run(List<Tensor> inputs, float[] result);
    }

    /** An engine that runs a model: it gets the inputs by name, and returns the outputs' values in their order. */
    @FunctionalInterface
    public interface Engine {
        List<float[]> run(Map<String, Tensor> inputs) throws Exception;
    }

    public static LayerKernel ofEngine(Engine engine) {
        return preparing((layer, given) -> {
            Map<String, Tensor> named = new LinkedHashMap<>();
            tensors(layer, given)
                    .forEach(
                            tensor -> named.put(layer.inputs().get(named.size()).name(), tensor));
            return (inputs, result, m, n, k) -> join(layer, call(engine, named), result);
        });
    }

    private static List<float[]> call(Engine engine, Map<String, Tensor> inputs) {
        try {
            return engine.run(Collections.unmodifiableMap(inputs));
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException(e.getMessage(), e);
        }
    }

    /** A kernel over the inputs' arrays, followed by the results'. */
    public static LayerKernel ofArrays(Consumer<List<float[]>> kernel) {
        return of(ArrayType.FLOATS, 0, kernel);
    }

    /** Several results are held as one array. */
    private static void join(Computation layer, List<float[]> results, float[] all) {
        List<Integer> wanted = layer.results().stream()
                .map(each -> Sizes.count(each.resultSizes()))
                .toList();
        List<Integer> got = results.stream().map(result -> result.length).toList();
        if (!got.equals(wanted)) {
            throw new GemmGuardException(
                    "the engine must return " + Text.count(wanted.size(), "array") + " with the lengths " + wanted
                            + ", and not " + got + ". Model.outputs() names them, and withOutputs chooses others");
        }
        results.forEach(FloatBuffer.wrap(all)::put);
    }

    public static LayerKernel ofPacked(PackedWeight kernel) {
        return preparing((layer, given) -> {
            requireInputs(layer, 2);
            byte[] weight = tensors(layer, given).get(1).packed();
            byte[] before = weight.clone();
            return new ArrayKernel.Body<>() {
                @Override
                public void run(List<float[]> inputs, float[] result, int m, int n, int k) {
                    kernel.run(inputs.get(0), weight, result);
                }

                @Override
                public void requireOwnInputsUnchanged() {
                    int changed = Arrays.mismatch(before, weight);
                    if (changed >= 0) {
                        throw new Subjects.Misbehaved(
                                "the kernel changed its packed weight, first at byte " + changed, null);
                    }
                }
            };
        });
    }

    public static LayerKernel ofTensors(TensorInputs kernel) {
        return preparing((layer, given) -> {
            List<Tensor> tensors = tensors(layer, given);
            return (inputs, result, m, n, k) -> kernel.run(tensors, result);
        });
    }

    private static List<Tensor> tensors(Computation layer, List<Dense> inputs) {
        return IntStream.range(0, inputs.size())
                .mapToObj(input -> Handles.wrap(
                        Tensor.class, Shaped.of(layer.inputs().get(input).sizes(), inputs.get(input))))
                .toList();
    }

    public static LayerKernel ofFloats(TwoInputs<float[]> kernel) {
        return of(ArrayType.FLOATS, kernel);
    }

    public static LayerKernel ofFloats(ThreeInputs<float[]> kernel) {
        return of(ArrayType.FLOATS, kernel);
    }

    public static LayerKernel ofFloats(AnyInputs<float[]> kernel) {
        return of(ArrayType.FLOATS, kernel);
    }

    public static LayerKernel ofDoubles(TwoInputs<double[]> kernel) {
        return of(ArrayType.DOUBLES, kernel);
    }

    public static LayerKernel ofDoubles(ThreeInputs<double[]> kernel) {
        return of(ArrayType.DOUBLES, kernel);
    }

    public static LayerKernel ofDoubles(AnyInputs<double[]> kernel) {
        return of(ArrayType.DOUBLES, kernel);
    }

    private static <T> LayerKernel of(ArrayType<T> type, TwoInputs<T> kernel) {
        return of(type, 3, arrays -> kernel.run(arrays.get(0), arrays.get(1), arrays.get(2)));
    }

    private static <T> LayerKernel of(ArrayType<T> type, ThreeInputs<T> kernel) {
        return of(type, 4, arrays -> kernel.run(arrays.get(0), arrays.get(1), arrays.get(2), arrays.get(3)));
    }

    private static <T> LayerKernel of(ArrayType<T> type, AnyInputs<T> kernel) {
        return of(type, 0, arrays -> kernel.run(arrays.subList(0, arrays.size() - 1), arrays.get(arrays.size() - 1)));
    }

    /** The kernel takes so many arrays, the inputs' and then the results'. */
    private static <T> LayerKernel of(ArrayType<T> type, int count, Consumer<List<T>> kernel) {
        return of(type, count, kernel, List.of());
    }

    private static <T> LayerKernel of(ArrayType<T> type, int count, Consumer<List<T>> kernel, List<String> inPlace) {
        Function<Computation, ArrayKernel<?>> bind = layer -> {
            requireInputs(layer, count == 0 ? 0 : count - layer.results().size());
            return new ArrayKernel<>(
                    type, ArrayKernel.Takes.ONE_LAYER, names(layer), new LayerArrays<>(type, layer, inPlace, kernel));
        };
        return new LayerKernel(bind, inputs -> of(type, count, kernel, inputs));
    }

    private static List<String> names(Computation layer) {
        return layer.inputs().stream().map(Computation.Slot::name).toList();
    }

    /** A count of 0 stands for any. */
    private static void requireInputs(Computation layer, int count) {
        if (count > 0 && count != layer.inputs().size()) {
            throw new GemmGuardException(
                    layer + " has the inputs " + names(layer) + ", but this kernel takes " + count);
        }
    }
}
