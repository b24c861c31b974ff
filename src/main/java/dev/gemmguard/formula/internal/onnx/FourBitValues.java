package dev.gemmguard.formula.internal.onnx;

import ai.onnx.proto.OnnxMl;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Follows values of 4 bits through a graph. They are held in bytes, so the nodes to which their width matters get a mark. */
final class FourBitValues {
    static final String MARK = "gemmguard.codes";

    /** Their results have types of their own. Any other operator that takes such a value only moves it. */
    private static final Set<String> READERS = Set.of("Cast", "DequantizeLinear", "Shape", "Size");

    private final Map<String, FourBitType> types = new HashMap<>();

    private FourBitValues() {}

    static OnnxMl.GraphProto marked(OnnxMl.GraphProto graph) {
        return new FourBitValues().follow(graph);
    }

    /** The type of the codes that a marked node makes or gathers. */
    static Optional<FourBitType> typeOfCodes(OperatorCall call) {
        return FourBitType.numbered(call.integer(MARK, 0));
    }

    private OnnxMl.GraphProto follow(OnnxMl.GraphProto graph) {
        graph.getInputList()
                .forEach(input -> note(
                        input.getName(),
                        FourBitType.numbered(input.getType().getTensorType().getElemType())));
        graph.getInitializerList()
                .forEach(tensor -> note(tensor.getName(), FourBitType.numbered(tensor.getDataType())));
        OnnxMl.GraphProto.Builder marked = graph.toBuilder();
        marked.getNodeBuilderList().forEach(this::follow);
        return marked.build();
    }

    private void follow(OnnxMl.NodeProto.Builder node) {
        Optional<FourBitType> ofResults = markAndType(node);
        node.getOutputList().forEach(output -> note(output, ofResults));
        for (OnnxMl.AttributeProto.Builder attribute : node.getAttributeBuilderList()) {
            if (attribute.hasG()) {
                OnnxMl.GraphProto part = follow(attribute.getG());
                attribute.setG(part);
                for (int at = 0; at < Math.min(node.getOutputCount(), part.getOutputCount()); at++) {
                    note(node.getOutput(at), typeOf(part.getOutput(at).getName()));
                }
            }
        }
    }

    /** Returns the type of the node's results. */
    private Optional<FourBitType> markAndType(OnnxMl.NodeProto.Builder node) {
        return switch (node.getOpType()) {
            case "QuantizeLinear" -> mark(node, ofInput(node, 2).or(() -> stated(node)));
            case "CastLike" -> mark(node, ofInput(node, 1));
            case "GatherBlockQuantized" -> {
                mark(node, ofInput(node, 0));
                yield Optional.empty();
            }
            default ->
                READERS.contains(node.getOpType())
                        ? Optional.empty()
                        : stated(node).or(() -> ofInput(node, 0));
        };
    }

    /** By a constant's tensor, or by the type that is asked for. */
    private static Optional<FourBitType> stated(OnnxMl.NodeProto.Builder node) {
        return node.getAttributeList().stream()
                .filter(attribute -> attribute.hasT() || attribute.getName().equals("output_dtype"))
                .flatMap(attribute ->
                        FourBitType.numbered(attribute.hasT() ? attribute.getT().getDataType() : attribute.getI())
                                .stream())
                .findFirst();
    }

    private static Optional<FourBitType> mark(OnnxMl.NodeProto.Builder node, Optional<FourBitType> type) {
        type.ifPresent(narrow -> node.addAttributeBuilder()
                .setName(MARK)
                .setType(OnnxMl.AttributeProto.AttributeType.INT)
                .setI(narrow.number));
        return type;
    }

    private Optional<FourBitType> ofInput(OnnxMl.NodeProto.Builder node, int input) {
        return input < node.getInputCount() ? typeOf(node.getInput(input)) : Optional.empty();
    }

    private Optional<FourBitType> typeOf(String value) {
        return Optional.ofNullable(types.get(value));
    }

    /** Two branches may use one name for values of different types. */
    private void note(String value, Optional<FourBitType> type) {
        type.ifPresentOrElse(narrow -> types.put(value, narrow), () -> types.remove(value));
    }
}
