package dev.gemmguard.operation.internal.formula;

import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.onnx.OnnxFile;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.tensor.internal.Shaped;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * An ONNX file, with the values that are its results.
 *
 * @param masks for some results, the elements that mean anything
 */
public record ModelFile(Path file, Program program, List<String> outputs, Map<String, Shaped> masks)
        implements ModelSource {
    public static ModelFile read(Path file) {
        Program program = OnnxFile.read(file);
        return new ModelFile(file, program, program.outputs(), Map.of());
    }

    @Override
    public ModelFile withOutputs(List<String> others) {
        return new ModelFile(file, program, others, masks);
    }

    @Override
    public ModelFile asOnnx(String wanted) {
        return this;
    }

    @Override
    public BoundProgram bind(Map<String, Shaped> inputs) {
        BoundProgram bound = BoundProgram.of(toString(), program, inputs, outputs);
        FormulaLayer layer = bound.layer().chained();
        for (Map.Entry<String, Shaped> mask : masks.entrySet()) {
            BoundProgram.requireValues(program, List.of(mask.getKey()));
            layer = layer.where(
                    mask.getKey(),
                    Node.constant(mask.getValue().sizes(), mask.getValue().values(), true));
        }
        return new BoundProgram(layer, bound.inputs());
    }

    public void write(Path target) {
        BoundProgram.requireValues(program, outputs);
        OnnxFile.copy(file, outputs, target);
    }

    @Override
    public String toString() {
        return String.valueOf(file.getFileName());
    }
}
