package dev.gemmguard.interop;

import java.beans.Expression;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.platform.commons.support.ReflectionSupport;

/** Calls Jlama by reflection, because its classes are too new to compile against. */
final class Jlama {
    private Jlama() {}

    private static Class<?> type(String name) {
        return ReflectionSupport.tryToLoadClass("com.github.tjake.jlama." + name)
                .getOrThrow(IllegalStateException::new);
    }

    /** The method {@code new} of a class is its constructor. */
    private static Object call(Object target, String method, Object... arguments) {
        try {
            return new Expression(target, method, arguments).getValue();
        } catch (Exception e) {
            throw new IllegalStateException("Jlama's " + method + " threw " + e, e);
        }
    }

    private static Object constant(String type, String name) {
        try {
            return type(type).getField(name).get(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Jlama has no " + name, e);
        }
    }

    private static Object format(String name) {
        return constant("safetensors.DType", name);
    }

    private static Object kernels() {
        return call(type("tensor.operations.TensorOperationsProvider"), "get");
    }

    /** One of AVX_256, AVX_512, ARM_128 and NONE. */
    static String vectorType() {
        return constant("util.MachineSpec", "VECTOR_TYPE").toString();
    }

    /** Jlama splits each product among its threads, so their number must not depend on the machine. */
    static void useThreads(int count) {
        call(type("util.PhysicalCoreExecutor"), "overrideThreadCount", count);
    }

    private static Object tensor(float[] values, int rows) {
        int columns = values.length / rows;
        Object tensor = call(type("tensor.FloatBufferTensor"), "new", (Object) new int[] {rows, columns});
        for (int at = 0; at < values.length; at++) {
            call(tensor, "set", values[at], new int[] {at / columns, at % columns});
        }
        return tensor;
    }

    private static float[] floats(Object tensor, int rows, int columns) {
        float[] values = new float[rows * columns];
        for (int at = 0; at < values.length; at++) {
            values[at] = (Float) call(tensor, "get", (Object) new int[] {at / columns, at % columns});
        }
        return values;
    }

    /** The values that the codes of the AVX2 quantiser stand for. */
    static float[] throughQ8(float[] values, int rows) {
        int columns = values.length / rows;
        Object avx2 = call(
                type("tensor.operations.PanamaTensorOperations"), "new", constant("util.MachineSpec$Type", "AVX_256"));
        return floats(call(avx2, "quantize", tensor(values, rows), format("I8"), 0, columns), rows, columns);
    }

    /** The dot product of each of the m rows of a with each of the n rows of b. */
    static float[] batchDotProduct(float[] a, float[] b, int m, int n) {
        Object result = tensor(new float[m * n], m);
        call(kernels(), "batchDotProduct", result, tensor(a, m), tensor(b, n), 0, 0, a.length / m);
        return floats(result, m, n);
    }

    private static Object config(Path folder) {
        return call(
                constant("util.JsonSupport", "om"),
                "readValue",
                folder.resolve("config.json").toFile(),
                type("model.llama.LlamaConfig"));
    }

    /** The cosine and the sine for each position and pair. */
    static float[][] rotaryTable(Path folder) throws ReflectiveOperationException {
        Object config = config(folder);
        return (float[][])
                ((Optional<?>) config.getClass().getField("ropeFreqs").get(config)).orElseThrow();
    }

    /** A copy with 4-bit weights, which Jlama needs for Q8 activations. Its tool insists on two more files, and only copies them. */
    static Path inQ4(Path folder) throws IOException {
        Files.writeString(folder.resolve("tokenizer.json"), "{}");
        Files.writeString(folder.resolve("README.md"), "Random weights.");
        String[] leftAlone = {"norm"};
        return (Path) call(
                type("safetensors.SafeTensorSupport"),
                "quantizeModel",
                folder,
                format("Q4"),
                leftAlone,
                null,
                Optional.empty());
    }

    /** Jlama's own forward pass, with an empty cache. It is built without a tokeniser, which the checkpoint lacks. */
    static final class Llama {
        private final Object model;
        private final Object cache;

        Llama(Path folder, String activationFormat) {
            Object weights = call(type("safetensors.SafeTensorSupport"), "loadWeights", folder.toFile());
            model = call(
                    type("model.llama.LlamaModel"),
                    "new",
                    config(folder),
                    weights,
                    null,
                    format("F32"),
                    format(activationFormat),
                    Optional.empty());
            cache = call(call(type("tensor.KvBufferCache"), "new", model), "getEphemeralKvBuffer");
        }

        /** The rows must be as wide as the model, from which the norm also takes its epsilon. */
        float[] layerNorm(float[] x, float[] weight, float[] bias) {
            int rows = x.length / weight.length;
            Object norm = call(type("model.LayerNorm"), "new", model, tensor(bias, 1), tensor(weight, 1));
            return floats(call(norm, "forward", tensor(x, rows)), rows, weight.length);
        }

        float[] logits(int token, int position) {
            Object state = call(model, "forward", token, position, cache, Optional.empty());
            Object logits = tensor(new float[RandomLlama.VOCABULARY], 1);
            // At a temperature of 0, sampling leaves the logits as they are.
            call(model, "sample", state, 0f, 0f, logits);
            return floats(logits, 1, RandomLlama.VOCABULARY);
        }
    }
}
