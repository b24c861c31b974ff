package dev.gemmguard.operation;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.operation.internal.formula.ModelFile;
import dev.gemmguard.operation.internal.formula.ModelSource;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Shaped;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A model, as the formula that an engine or a port must compute. It is an ONNX file, or a language model's checkpoint: a GGUF
 * file, or a folder with {@code config.json} and safetensors. A language model takes {@code tokens} and gives {@code logits}.
 *
 * <pre>{@code
 * Model.read(Path.of("model.onnx")).inputs("a sentence", Map.of("input_ids", Tensor.of(ids, 1, ids.length)));
 * }</pre>
 */
public final class Model extends Handle<ModelSource> {
    /** An engine that runs any ONNX file. It returns the values of that file's outputs, in their order. */
    @FunctionalInterface
    public interface Runner {
        List<float[]> run(Path file, Map<String, Tensor> inputs) throws Exception;
    }

    /** A language model's engine. It gets the tokens one by one from position 0, and returns the logits after each. */
    @FunctionalInterface
    public interface TokenByToken {
        float[] logits(int token, int position) throws Exception;
    }

    private Model(ModelSource model) {
        super(model);
    }

    /** Its file's name keys its goldens. */
    public static Model read(Path file) {
        return new Model(ModelSource.read(file));
    }

    /** The same model with other results, which may be any of its values. Each is judged against those before it. */
    public Model withOutputs(String... values) {
        return new Model(
                Handles.open(this).withOutputs(Stream.of(values).distinct().toList()));
    }

    /** The same model, with one result judged only where a mask is not zero, as outside its padding. The mask broadcasts. */
    public Model where(String output, Tensor mask) {
        ModelFile model = Handles.open(this).asOnnx("a mask on its results");
        Map<String, Shaped> masks = new HashMap<>(model.masks());
        masks.put(output, Handles.open(mask));
        return new Model(new ModelFile(model.file(), model.program(), model.outputs(), masks));
    }

    /** The names of the results, in the order in which an engine returns them. */
    public List<String> outputs() {
        return Handles.open(this).outputs();
    }

    /** Saves a copy that declares these outputs, for an engine that returns only declared ones. External data is not copied. */
    public void write(Path target) {
        Handles.open(this).asOnnx("a copy with other outputs").write(target);
    }

    /** One case. The name keys its goldens, so keep it unique and stable. */
    public LayerInputs inputs(String caseName, Map<String, Tensor> tensors) {
        if (caseName.isBlank()) {
            throw new GemmGuardException("a model's inputs need a name");
        }
        BoundProgram bound = Handles.open(this)
                .bind(tensors.entrySet().stream()
                        .collect(Collectors.toMap(Map.Entry::getKey, given -> Handles.open(given.getValue()))));
        return Handles.wrap(LayerInputs.class, new Case(caseName, bound.layer(), wide -> bound.inputs()));
    }

    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
