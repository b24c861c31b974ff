package dev.gemmguard.operation;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.onnx.OnnxFile;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.BoundProgram;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An ONNX model, as the formula that an engine or a port must compute.
 *
 * <pre>{@code
 * Model.read(Path.of("model.onnx")).inputs("a sentence", Map.of("input_ids", Tensor.of(ids, 1, ids.length)));
 * }</pre>
 */
public final class Model {
    private final Path file;
    private final Program program;
    private final List<String> outputs;

    private Model(Path file, Program program, List<String> outputs) {
        this.file = file;
        this.program = program;
        this.outputs = outputs;
    }

    /** Its file's name keys its goldens. */
    public static Model read(Path file) {
        Program program = OnnxFile.read(file);
        return new Model(file, program, program.outputs());
    }

    /** The same model with other results, which may be any of its values. Each is judged against those before it. */
    public Model withOutputs(String... values) {
        return new Model(file, program, Stream.of(values).distinct().toList());
    }

    /** The names of the results, in the order in which an engine returns them. */
    public List<String> outputs() {
        return outputs;
    }

    /** Saves a copy that declares these outputs, for an engine that returns only declared ones. External data is not copied. */
    public void write(Path target) {
        BoundProgram.requireValues(program, outputs);
        OnnxFile.copy(file, outputs, target);
    }

    /** One case. The name keys its goldens, so keep it unique and stable. */
    public LayerInputs inputs(String caseName, Map<String, Tensor> tensors) {
        if (caseName.isBlank()) {
            throw new GemmGuardException("a model's inputs need a name");
        }
        BoundProgram bound = BoundProgram.of(
                toString(),
                program,
                tensors.entrySet().stream()
                        .collect(Collectors.toMap(Map.Entry::getKey, given -> Handles.open(given.getValue()))),
                outputs);
        return Handles.wrap(LayerInputs.class, new Case(caseName, bound.layer().chained(), wide -> bound.inputs()));
    }

    @Override
    public String toString() {
        return String.valueOf(file.getFileName());
    }
}
