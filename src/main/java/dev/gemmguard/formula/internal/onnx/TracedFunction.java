package dev.gemmguard.formula.internal.onnx;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A function that was traced in Python, which sends it in ONNX's operators as JSON. */
public final class TracedFunction {
    /** Operators of its own: three primitives of formulas, and PyTorch's view of a storage. */
    static final String AGAIN = "gemmguard.Again";

    static final String DOUBT = "gemmguard.Doubt";

    static final String JUDGED = "gemmguard.Judged";
    static final String STRIDED = "gemmguard.Strided";

    private static final int OPSET = 24;

    private TracedFunction() {}

    public static Program read(String label, List<Program.Port> inputs, JsonNode instructions) {
        return new Program(
                label,
                OPSET,
                inputs,
                Map.of(),
                instructions
                        .valueStream()
                        .map(each -> new Program.Instruction(
                                each.path("name").asText(),
                                each.path("operator").asText(),
                                texts(each.path("inputs")),
                                texts(each.path("outputs")),
                                each.path("attributes")
                                        .propertyStream()
                                        .collect(Collectors.toMap(
                                                Map.Entry::getKey, entry -> attribute(entry.getValue())))))
                        .toList(),
                List.of());
    }

    private static List<String> texts(JsonNode list) {
        return list.valueStream().map(JsonNode::asText).toList();
    }

    private static Object attribute(JsonNode value) {
        return value.isTextual()
                ? value.asText()
                : (value.isArray() ? value.valueStream() : Stream.of(value))
                        .map(JsonNode::asDouble)
                        .toList();
    }
}
