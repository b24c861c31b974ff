package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** One instruction's inputs and attributes, as its operator reads them. */
final class OperatorCall {
    final Binding binding;
    final Program.Instruction instruction;
    private final List<Optional<Program.Value>> operands;
    private final BitSet read = new BitSet();
    private final Map<Node, ElementType> resultTypes = new HashMap<>();

    OperatorCall(Binding binding, Program.Instruction instruction) {
        this(
                binding,
                instruction,
                instruction.inputs().stream()
                        .map(name -> Optional.of(name)
                                .filter(given -> !given.isEmpty())
                                .map(binding::value)
                                .map(node -> new Program.Value(node, binding.typeOf(node))))
                        .toList());
    }

    private OperatorCall(Binding binding, Program.Instruction instruction, List<Optional<Program.Value>> operands) {
        this.binding = binding;
        this.instruction = instruction;
        this.operands = operands;
    }

    /** What one of the standard's operators makes of other inputs, with this call's attributes. */
    Node standard(String operator, List<Node> inputs) {
        return standard(operator, instruction.attributes(), inputs);
    }

    Node standard(String operator, Map<String, Object> attributes, List<Node> inputs) {
        ElementType type = type(0).isWhole() ? ElementType.F32 : type(0);
        return Operators.named(operator)
                .apply(new OperatorCall(
                        binding,
                        new Program.Instruction(instruction.name(), operator, List.of(), List.of("result"), attributes),
                        inputs.stream()
                                .map(node -> Optional.of(new Program.Value(node, type)))
                                .toList()))
                .get(0);
    }

    int opset() {
        return binding.program.opset();
    }

    boolean has(int input) {
        return input < operands.size() && operands.get(input).isPresent();
    }

    Optional<Node> optional(int input) {
        read.set(input);
        return has(input) ? operands.get(input).map(Program.Value::node) : Optional.empty();
    }

    Node input(int input) {
        return optional(input).orElseThrow(() -> lacking(input));
    }

    private static GemmGuardException lacking(int input) {
        return new GemmGuardException("it lacks input " + (input + 1));
    }

    Node x() {
        return input(0);
    }

    List<Node> inputs() {
        return inputs(0, operands.size());
    }

    /** Those that are given, from one place up to but excluding another. */
    List<Node> inputs(int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(this::optional)
                .flatMap(Optional::stream)
                .toList();
    }

    /** An input that the operator's formula never looked at might change the result. */
    void requireAllRead() {
        for (int input = 0; input < operands.size(); input++) {
            require(
                    !has(input) || read.get(input),
                    "its input " + (input + 1) + ", "
                            + Text.quote(instruction.inputs().get(input)) + ",");
        }
    }

    ElementType type(int input) {
        if (!has(input)) {
            throw lacking(input);
        }
        return operands.get(input).orElseThrow().type();
    }

    /** The format in which an operator stores what it computes on the way, unless that is left to the mode. */
    Optional<FloatFormat> storesIn() {
        return type("stored_in")
                .flatMap(ElementType::format)
                .or(() -> operands.stream()
                        .limit(1)
                        .flatMap(Optional::stream)
                        .findFirst()
                        .map(Program.Value::type)
                        .flatMap(ElementType::format)
                        .filter(format -> format.width() == 16));
    }

    /** For a value that unfused code would store. */
    Node stored(Node x) {
        return storesIn().map(x::mayRound).orElse(x);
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
        return attribute(name, List.class).map(OperatorCall::doubles);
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

    int integer(String name) {
        return given(name)
                .map(Double::intValue)
                .orElseThrow(() -> new GemmGuardException("it lacks the attribute " + Text.quote(name)));
    }

    /** For an attribute that is understood only at one value. */
    void requireUsual(String name, double usual) {
        require(
                given(name).orElse(usual) == usual,
                "the attribute " + Text.quote(name) + " at any value but " + Text.digits(usual, 6));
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

    /** The sizes of a tensor to be made. They are checked before they are cut to an int's range. */
    List<Integer> sizes(Node node) {
        Sizes.requireWithinLimit(values(node));
        return integers(node);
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
