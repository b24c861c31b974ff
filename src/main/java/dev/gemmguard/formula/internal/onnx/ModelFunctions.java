package dev.gemmguard.formula.internal.onnx;

import ai.onnx.proto.OnnxMl;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A model's own functions. Each call gets a copy of its function's body, which reads the caller's values as a branch does. The
 * call stays one node, because an engine can expose only its outputs.
 */
final class ModelFunctions {
    private static final String BODY = "gemmguard.body";

    private record Key(String operator, String overload) {}

    private final Path file;
    private final Map<Key, OnnxMl.FunctionProto> functions = new HashMap<>();
    private final Deque<Key> entered = new ArrayDeque<>();

    ModelFunctions(Path file, OnnxMl.ModelProto model) {
        this.file = file;
        for (OnnxMl.FunctionProto function : model.getFunctionsList()) {
            functions.put(
                    new Key(OnnxFile.operator(function.getDomain(), function.getName()), function.getOverload()),
                    function);
        }
    }

    /** Empty unless the instruction calls a function. */
    static Optional<Program> body(Program.Instruction instruction) {
        return instruction.attributes().get(BODY) instanceof Program body ? Optional.of(body) : Optional.empty();
    }

    OnnxMl.GraphProto inlined(OnnxMl.GraphProto graph) {
        return graph.toBuilder()
                .clearNode()
                .addAllNode(graph.getNodeList().stream().map(this::inlined).toList())
                .build();
    }

    private OnnxMl.NodeProto inlined(OnnxMl.NodeProto node) {
        Key key = new Key(OnnxFile.operator(node.getDomain(), node.getOpType()), node.getOverload());
        OnnxMl.FunctionProto function = functions.get(key);
        OnnxMl.NodeProto.Builder changed = node.toBuilder();
        if (function == null) {
            changed.getAttributeBuilderList().stream()
                    .filter(OnnxMl.AttributeProto.Builder::hasG)
                    .forEach(branch -> branch.setG(inlined(branch.getG())));
            return changed.build();
        }
        if (entered.contains(key)) {
            throw new GemmGuardException(file + ": the function " + Text.quote(key.operator) + " calls itself");
        }
        entered.push(key);
        OnnxMl.GraphProto body = inlined(new Call(node, function).body());
        entered.pop();
        return changed.clearAttribute()
                .addAttribute(OnnxMl.AttributeProto.newBuilder()
                        .setName(BODY)
                        .setType(OnnxMl.AttributeProto.AttributeType.GRAPH)
                        .setG(body))
                .build();
    }

    /** Puts one caller's inputs and attributes into a function, and gives its other values names of their own. */
    private record Call(OnnxMl.NodeProto caller, OnnxMl.FunctionProto function) {
        OnnxMl.GraphProto body() {
            OnnxMl.GraphProto.Builder graph = OnnxMl.GraphProto.newBuilder().addAllNode(function.getNodeList());
            function.getOutputList().stream()
                    .limit(caller.getOutputCount())
                    .forEach(name -> graph.addOutputBuilder().setName(name));
            return bound(graph.build());
        }

        private String inner(String name) {
            return OnnxFile.nameOf(caller) + " > " + name;
        }

        private String value(String name) {
            int input = function.getInputList().indexOf(name);
            if (input >= 0) {
                return input < caller.getInputCount() ? caller.getInput(input) : "";
            }
            return name.isEmpty() ? "" : inner(name);
        }

        private List<String> values(List<String> names) {
            return names.stream().map(this::value).toList();
        }

        private OnnxMl.GraphProto bound(OnnxMl.GraphProto graph) {
            OnnxMl.GraphProto.Builder copy = graph.toBuilder()
                    .clearNode()
                    .addAllNode(graph.getNodeList().stream().map(this::bound).toList());
            copy.getInitializerBuilderList().forEach(tensor -> tensor.setName(value(tensor.getName())));
            copy.getOutputBuilderList().forEach(output -> output.setName(value(output.getName())));
            return copy.build();
        }

        private OnnxMl.NodeProto bound(OnnxMl.NodeProto node) {
            return node.toBuilder()
                    .setName(inner(OnnxFile.nameOf(node)))
                    .clearInput()
                    .addAllInput(values(node.getInputList()))
                    .clearOutput()
                    .addAllOutput(values(node.getOutputList()))
                    .clearAttribute()
                    .addAllAttribute(node.getAttributeList().stream()
                            .flatMap(attribute -> bound(attribute).stream())
                            .toList())
                    .build();
        }

        /** Empty where it refers to an attribute that has neither a value nor a default. */
        private Optional<OnnxMl.AttributeProto> bound(OnnxMl.AttributeProto attribute) {
            if (attribute.getRefAttrName().isEmpty()) {
                return Optional.of(
                        attribute.hasG()
                                ? attribute.toBuilder()
                                        .setG(bound(attribute.getG()))
                                        .build()
                                : attribute);
            }
            return Stream.concat(caller.getAttributeList().stream(), function.getAttributeProtoList().stream())
                    .filter(given -> given.getName().equals(attribute.getRefAttrName()))
                    .findFirst()
                    .map(given -> given.toBuilder().setName(attribute.getName()).build());
        }
    }
}
