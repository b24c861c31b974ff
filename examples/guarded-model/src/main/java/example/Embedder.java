package example;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.file.Path;
import java.util.Map;

/** Runs a sentence model through ONNX Runtime. With -Dengine.fastGelu=true, it lets the engine approximate GELU. */
public final class Embedder {
    private Embedder() {}

    /** One vector for each token. */
    public static float[] embed(Path model, long[] ids, long[] mask, long[] types) throws OrtException {
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            options.addConfigEntry(
                    "optimization.enable_gelu_approximation", Boolean.getBoolean("engine.fastGelu") ? "1" : "0");
            try (OrtSession session = environment.createSession(model.toString(), options);
                    OnnxTensor first = OnnxTensor.createTensor(environment, new long[][] {ids});
                    OnnxTensor second = OnnxTensor.createTensor(environment, new long[][] {mask});
                    OnnxTensor third = OnnxTensor.createTensor(environment, new long[][] {types});
                    OrtSession.Result result = session.run(
                            Map.of("input_ids", first, "attention_mask", second, "token_type_ids", third))) {
                return ((OnnxTensor) result.get(0)).getFloatBuffer().array();
            }
        }
    }
}
