package dev.gemmguard.operation.internal.formula;

import dev.gemmguard.formula.internal.decoder.Decoder;
import dev.gemmguard.tensor.internal.Shaped;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A model's files, with the values that are its results. */
public sealed interface ModelSource permits ModelFile, DecoderFile {
    /** A folder and a GGUF file are language models, and any other file is ONNX. */
    static ModelSource read(Path path) {
        return Decoder.liesAt(path) ? DecoderFile.read(path) : ModelFile.read(path);
    }

    List<String> outputs();

    ModelSource withOutputs(List<String> others);

    /** Each result is judged against those before it. */
    BoundProgram bind(Map<String, Shaped> inputs);

    /** For what only an ONNX file allows. The words say what that is. */
    ModelFile asOnnx(String wanted);
}
