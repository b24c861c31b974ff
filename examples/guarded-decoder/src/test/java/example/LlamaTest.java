package example;

import static dev.gemmguard.junit.GemmAssertions.assertDecodes;

import dev.gemmguard.junit.LayerCase;
import dev.gemmguard.junit.LayerTest;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.Model;
import dev.gemmguard.tensor.Tensor;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LlamaTest {
    private static final int[] TOKENS = {1, 72, 101, 108, 108, 111, 44, 32, 119, 111, 114, 108, 100, 33, 10, 2};
    private static final String[] STATES = {"layer0", "layer1", "layer2", "logits"};

    private static Path checkpoint;

    @BeforeAll
    static void writeCheckpoint(@TempDir Path temporary) throws IOException {
        checkpoint = TinyCheckpoint.write(temporary.resolve("tiny-llama"));
    }

    /** Start here: the logits show whether the port is right, and name the usual faults. */
    @Test
    void decodes() throws IOException {
        assertDecodes(checkpoint, TOKENS, new Llama(checkpoint)::forward);
    }

    static List<LayerInputs> prompts() {
        Tensor tokens = Tensor.of(IntStream.of(TOKENS).asLongStream().toArray(), TOKENS.length);
        return List.of(Model.read(checkpoint).withOutputs(STATES).inputs("greeting", Map.of("tokens", tokens)));
    }

    /** Each layer is judged from the port's own state before it, so only the faulty one fails. */
    @LayerTest(inputs = "prompts")
    void computesEachLayer(LayerCase test) {
        test.runModel(inputs -> statesOf(inputs.get("tokens").toLongs())).assertPassed();
    }

    private static List<float[]> statesOf(long[] tokens) throws IOException {
        Llama llama = new Llama(checkpoint);
        Map<String, FloatBuffer> states = new HashMap<>();
        BiConsumer<String, float[]> keep =
                (name, row) -> states.computeIfAbsent(name, unused -> FloatBuffer.allocate(tokens.length * row.length))
                        .put(row);
        for (int position = 0; position < tokens.length; position++) {
            keep.accept("logits", llama.forward((int) tokens[position], position, keep));
        }
        return Stream.of(STATES).map(name -> states.get(name).array()).toList();
    }
}
