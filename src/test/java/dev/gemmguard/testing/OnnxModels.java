package dev.gemmguard.testing;

import ai.onnx.proto.OnnxMl;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.files.FileModel;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Builds and judges ONNX models. */
public final class OnnxModels {
    private OnnxModels() {}

    /** A model from the float32 input x to the output y, with no nodes yet. */
    public static OnnxMl.ModelProto.Builder fromXToY() {
        OnnxMl.ModelProto.Builder model = OnnxMl.ModelProto.newBuilder().setIrVersion(8);
        model.addOpsetImportBuilder().setVersion(17);
        OnnxMl.GraphProto.Builder graph = model.getGraphBuilder();
        graph.addInputBuilder()
                .setName("x")
                .getTypeBuilder()
                .getTensorTypeBuilder()
                .setElemType(1);
        graph.addOutputBuilder().setName("y");
        return model;
    }

    /** The worst verdict on the outputs, in the model's usual mode. */
    public static Entry judge(FileModel model, List<Stored> inputs, List<Stored> outputs) {
        Session session = Checks.session();
        FileOperation.Fitted fitted =
                model.fit(Stream.concat(inputs.stream(), outputs.stream()).toList());
        return AccuracyCheck.of(
                        session,
                        Subject.recorded("engine", model.usualMode(fitted), Commands.NONE),
                        fitted.problem(Optional.empty(), session),
                        fitted.handedIn(result -> Optional.empty(), Set.of()))
                .entries(false)
                .get(0);
    }
}
