package dev.gemmguard.suite.internal.files;

import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The inner values that a model and its quantised twin both compute. */
final class CommonValues {
    /** Quantisers drop these, because the range of the codes clips just as they do. */
    private static final Set<String> CLIPPING = Set.of("Relu", "Clip");

    private CommonValues() {}

    /** From each one's name in the model to its name in the twin. */
    static Map<String, String> of(FileModel model, FileModel twin, List<Stored> inputs) {
        Map<String, String> operators = operators(twin.program());
        Map<String, String> common = new LinkedHashMap<>();
        for (Program.Instruction step : model.program().instructions()) {
            for (String name : step.outputs()) {
                if (name.isEmpty() || !operators.containsKey(name)) {
                    continue;
                }
                // The step before a dropped one takes over its name, but is clipped only once it has been quantised.
                boolean isDropped =
                        CLIPPING.contains(step.operator()) && !step.operator().equals(operators.get(name));
                Optional<String> same = isDropped ? dequantised(twin.program(), name) : Optional.of(name);
                same.filter(own -> !twin.results().contains(own)
                                && !model.results().contains(name))
                        .ifPresent(own -> common.put(name, own));
            }
        }
        common.keySet().removeAll(empty(model, inputs, List.copyOf(common.keySet())));
        return common;
    }

    /** From each value's name to the operator that computes it. */
    private static Map<String, String> operators(Program program) {
        Map<String, String> operators = new HashMap<>();
        program.instructions().forEach(step -> step.outputs().forEach(name -> operators.put(name, step.operator())));
        return operators;
    }

    private static Optional<String> dequantised(Program program, String value) {
        return after(program, "QuantizeLinear", value).flatMap(codes -> after(program, "DequantizeLinear", codes));
    }

    private static Optional<String> after(Program program, String operator, String value) {
        return program.instructions().stream()
                .filter(step ->
                        step.operator().equals(operator) && step.inputs().indexOf(value) == 0)
                .flatMap(step -> step.outputs().stream())
                .findFirst();
    }

    /** Shape arithmetic has values without elements, which cannot be a formula's results. */
    private static List<String> empty(FileModel model, List<Stored> inputs, List<String> names) {
        List<Node> nodes = BoundProgram.nodes(model.program(), model.named(inputs), names);
        return IntStream.range(0, names.size())
                .filter(at -> nodes.get(at).count() == 0)
                .mapToObj(names::get)
                .toList();
    }
}
