package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;

/** One instruction's inputs and attributes, as its operator reads them. */
final class Call {
    final Binding binding;
    final Program.Instruction instruction;
    private final Map<Node, ElementType> resultTypes = new HashMap<>();

    Call(Binding binding, Program.Instruction instruction) {
        this.binding = binding;
        this.instruction = instruction;
    }

    int opset() {
        return binding.program.opset();
    }

    boolean has(int input) {
        return input < instruction.inputs().size()
                && !instruction.inputs().get(input).isEmpty();
    }

    Optional<Node> optional(int input) {
        return has(input) ? Optional.of(binding.value(instruction.inputs().get(input))) : Optional.empty();
    }

    Node input(int input) {
        return optional(input).orElseThrow(() -> new GemmGuardException("it lacks input " + (input + 1)));
    }

    Node x() {
        return input(0);
    }

    List<Node> inputs() {
        return instruction.inputs().stream()
                .filter(name -> !name.isEmpty())
                .map(binding::value)
                .toList();
    }

    ElementType type(int input) {
        return binding.typeOf(input(input));
    }

    /** The format in which an operator stores what it computes on the way, unless that is left to the mode. */
    Optional<FloatFormat> storesIn() {
        return type("stored_in")
                .flatMap(ElementType::format)
                .or(() -> optional(0)
                        .map(binding::typeOf)
                        .flatMap(ElementType::format)
                        .filter(format -> format.width() == 16));
    }

    /** Marks a result whose type is not the first input's. */
    Node as(ElementType type, Node result) {
        resultTypes.put(result, type);
        return result;
    }

    Program.Value typed(Node result) {
        return new Program.Value(result, resultTypes.containsKey(result) ? Graph.of(resultTypes, result) : type(0));
    }

    <T> Optional<T> attribute(String name, Class<T> type) {
        return Optional.ofNullable(instruction.attributes().get(name)).map(type::cast);
    }

    Optional<List<Double>> numbers(String name) {
        return attribute(name, List.class).map(Call::doubles);
    }

    private static List<Double> doubles(List<?> numbers) {
        return numbers.stream().map(number -> ((Number) number).doubleValue()).toList();
    }

    /** ONNX's attributes are float32 and so are their defaults, which shows in a model of float64. */
    double number(String name, double usual) {
        return given(name).orElseGet(() -> isWideOnnx() ? (float) usual : usual);
    }

    Optional<Double> given(String name) {
        return numbers(name).map(list -> list.get(0));
    }

    int integer(String name, int usual) {
        return given(name).map(Double::intValue).orElse(usual);
    }

    /** Whether it is a node of a file, and not of traced code, that works on float64. */
    boolean isWideOnnx() {
        return !instruction.isTraced() && has(0) && type(0) == ElementType.F64;
    }

    boolean flag(String name) {
        return integer(name, 0) != 0;
    }

    String text(String name, String usual) {
        return attribute(name, String.class).orElse(usual);
    }

    Optional<ElementType> type(String name) {
        return Optional.of(integer(name, 0))
                .filter(number -> number != 0)
                .map(number -> OnnxTensors.type(number, "its result"));
    }

    /** For an attribute that names the type which some steps compute in. */
    Node computedIn(String name, Node x, UnaryOperator<Node> steps) {
        return type(name).map(type -> computedIn(type, x, steps)).orElseGet(() -> steps.apply(x));
    }

    /** The argument and each step may round to the type, unless every mode rounds as coarsely anyway. */
    Node computedIn(ElementType type, Node x, UnaryOperator<Node> steps) {
        FloatFormat format = type.format().orElseThrow(IllegalArgumentException::new);
        if (format.holds(type(0) == ElementType.F64 ? FloatFormat.FP64 : FloatFormat.FP32)) {
            return steps.apply(x);
        }
        Node start = x.mayRound(format);
        return Graph.rewrite(
                        List.of(steps.apply(start)),
                        node -> node.equals(start) || binding.isValue(node),
                        (original, node) -> node.isWhole || node.op.onlyMoves() ? node : node.mayRound(format))
                .get(0);
    }

    /** A number past an int's range, as the end of a slice may be, becomes the nearest int. */
    Optional<List<Integer>> integers(String name) {
        return numbers(name).map(list -> list.stream().map(Double::intValue).toList());
    }

    List<Integer> integers(String name, int count, int usual) {
        return integers(name).orElse(Collections.nCopies(count, usual));
    }

    double[] values(Node node) {
        return binding.fold(node).asDoubles();
    }

    List<Integer> integers(Node node) {
        return DoubleStream.of(values(node)).mapToObj(value -> (int) value).toList();
    }

    /** What older opsets give as an attribute, and newer ones as an input. */
    Optional<List<Integer>> integers(String name, int input) {
        return integers(name).or(() -> optional(input).map(this::integers));
    }

    void require(boolean isCovered, String what) {
        if (!isCovered) {
            throw new GemmGuardException(what + " is not covered");
        }
    }
}
