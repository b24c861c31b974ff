package example;

import dev.gemmguard.junit.LayerCase;
import dev.gemmguard.junit.LayerTest;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.Model;
import dev.gemmguard.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

class EmbedderTest {
    private static final Path FILE = Path.of("target/models/all-minilm-l6-v2.onnx");

    static List<LayerInputs> sentences() {
        Map<String, Tensor> tensors = Map.of(
                "input_ids", Tensor.of(new long[] {101, 2023, 2003, 1037, 2460, 6251, 102, 0}, 1, 8),
                "attention_mask", Tensor.of(new long[] {1, 1, 1, 1, 1, 1, 1, 0}, 1, 8),
                "token_type_ids", Tensor.of(new long[8], 1, 8));
        return List.of(Model.read(FILE).withOutputs("output_0").inputs("short-sentence", tensors));
    }

    @LayerTest(inputs = "sentences")
    void computesTheModel(LayerCase test) {
        test.runModel(inputs -> List.of(Embedder.embed(
                        FILE,
                        inputs.get("input_ids").toLongs(),
                        inputs.get("attention_mask").toLongs(),
                        inputs.get("token_type_ids").toLongs())))
                .assertPassed();
    }
}
