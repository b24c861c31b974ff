package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Turns a program into nodes, for inputs whose values are known, because sizes may depend on them. */
public final class Binding {
    private static final String ABOUT_OPTIMISERS =
            ". If an optimiser wrote this file, the original graph can judge its output:"
                    + " give the original model with the optimised run's output";

    final Program program;
    private final List<Dense> inputs = new ArrayList<>();
    private final List<Node> inputNodes = new ArrayList<>();
    private final Map<String, Node> values = new HashMap<>();
    private final Map<Node, ElementType> types = new HashMap<>();
    private final Map<Node, Dense> folded = new HashMap<>();
    private final Map<String, List<Integer>> emptyInputs = new LinkedHashMap<>();

    private boolean hasDoubles;

    public Binding(Program program) {
        this.program = program;
    }

    /** The sizes are the tensor's own, where the program's differ only by dimensions of 1. */
    public void give(Program.Port port, Shaped given) {
        if (given.values().size() == 0) {
            emptyInputs.put(port.name(), given.sizes());
            define(port.name(), Program.Value.of(given.sizes(), given.values(), port.type()));
            return;
        }
        List<Integer> sizes =
                port.sizes().map(stated -> fit(port, stated, given.sizes())).orElse(given.sizes());
        if (port.type().isWhole() && given.values().find(value -> value != Math.rint(value)) >= 0) {
            throw new GemmGuardException(
                    program.label() + ": the input " + Text.quote(port.name()) + " takes whole numbers");
        }
        Node node =
                Node.input(inputs.size(), port.name(), port.type().isWhole() ? Domain.INDEX : Domain.REAL, 0, sizes);
        Dense values = Shaped.of(sizes, given.values()).values();
        inputs.add(port.type()
                .format()
                .filter(format -> !format.holds(values.isWide() ? FloatFormat.FP64 : FloatFormat.FP32))
                .map(format -> values.map(false, format::round))
                .orElse(values));
        inputNodes.add(node);
        define(port.name(), new Program.Value(node, port.type()));
    }

    private List<Integer> fit(Program.Port port, List<Integer> stated, List<Integer> given) {
        List<Integer> ranked = Moves.upTo(stated.size()).stream()
                .map(axis -> Sizes.fromEnd(given, stated.size() - axis))
                .toList();
        return Stream.of(ranked, stated)
                .filter(sizes -> !sizes.contains(-1)
                        && Sizes.squeezed(sizes).equals(Sizes.squeezed(given))
                        && Moves.upTo(stated.size()).stream()
                                .allMatch(axis ->
                                        stated.get(axis) < 0 || stated.get(axis).equals(sizes.get(axis))))
                .findFirst()
                .orElseThrow(() -> new GemmGuardException(program.label() + ": the input " + Text.quote(port.name())
                        + " is " + Sizes.spell(stated).replace("-1", "?") + ", but got " + Sizes.spell(given)));
    }

    public List<Dense> inputs() {
        return List.copyOf(inputs);
    }

    public List<Node> inputNodes() {
        return List.copyOf(inputNodes);
    }

    /** An input may be empty, as a cache is at first, but something must be left to measure. */
    public void requireElements() {
        if (inputs.isEmpty()) {
            throw new GemmGuardException(program.label() + ": "
                    + aboutEmptyInputs().orElse("it is given no input") + ", so there is nothing to measure");
        }
    }

    /** The same for a result. */
    public void requireElements(String name, Node result) {
        if (result.count() == 0) {
            throw new GemmGuardException(program.label() + ": the result " + Text.quote(name) + " ("
                    + Sizes.spell(result.sizes) + ") holds no elements, so there is nothing to measure"
                    + aboutEmptyInputs().map(cause -> "; " + cause).orElse(""));
        }
    }

    private Optional<String> aboutEmptyInputs() {
        return emptyInputs.entrySet().stream()
                .findFirst()
                .map(first -> "the input " + Text.quote(first.getKey()) + " (" + Sizes.spell(first.getValue())
                        + ") holds no elements"
                        + (emptyInputs.size() > 1 ? " (nor " + (emptyInputs.size() - 1) + " more)" : ""));
    }

    private boolean readsEmpty(Program.Instruction instruction) {
        return instruction.reads().map(values::get).anyMatch(node -> node != null && node.count() == 0);
    }

    private void define(String name, Program.Value value) {
        values.put(name, value.node());
        types.put(value.node(), value.type());
        hasDoubles |= value.type() == ElementType.F64;
    }

    /** The named values, in the order given. */
    public Map<String, Node> compute(List<String> wanted) {
        List<Node> nodes = compute(program, wanted);
        Map<String, Node> named = new LinkedHashMap<>();
        IntStream.range(0, nodes.size()).forEach(at -> named.put(wanted.get(at), nodes.get(at)));
        return named;
    }

    /** Of the program, or of a branch in it. */
    List<Node> compute(Program part, List<String> wanted) {
        List<Program.Instruction> needed = part.behind(wanted);
        List<Program.Instruction> unknown =
                needed.stream().filter(each -> !Operators.covers(each)).toList();
        if (!unknown.isEmpty()) {
            throw new GemmGuardException(program.label() + ": "
                    + unknown.stream()
                            .collect(Collectors.toMap(
                                    Program.Instruction::operator,
                                    Program.Instruction::name,
                                    (first, later) -> first,
                                    LinkedHashMap::new))
                            .entrySet()
                            .stream()
                            .map(each -> "the operator " + Text.quote(each.getKey()) + " of the node "
                                    + Text.quote(each.getValue()) + " is not covered")
                            .collect(Collectors.joining("; "))
                    + (unknown.get(0).isTraced() ? "" : ABOUT_OPTIMISERS));
        }
        part.constants().forEach((name, value) -> {
            if (!values.containsKey(name) || !part.equals(program)) {
                define(name, value);
            }
        });
        needed.forEach(this::run);
        return wanted.stream().map(this::value).toList();
    }

    /** The outputs of a branch or of a function's body, as the call's own. */
    List<Node> outputsOf(Program part, OperatorCall call) {
        return compute(part, part.outputs()).stream()
                .map(result -> call.as(typeOf(result), result))
                .toList();
    }

    private void run(Program.Instruction instruction) {
        try {
            Attributes.requireUnderstood(instruction);
            OperatorCall call = new OperatorCall(this, instruction);
            List<Node> results = Operators.apply(call);
            boolean onlyMoves = Operators.onlyMoves(instruction);
            for (int at = 0; at < instruction.outputs().size(); at++) {
                if (!instruction.outputs().get(at).isEmpty()) {
                    call.require(
                            at < results.size(),
                            "its output " + Text.quote(instruction.outputs().get(at)));
                    Program.Value result = Integers.inRange(call, call.typed(results.get(at)));
                    Node stored = stored(
                            new Program.Value(
                                    call.storesIn()
                                            .map(format -> storingInside(result.node(), format))
                                            .orElse(result.node()),
                                    result.type()),
                            onlyMoves);
                    define(
                            instruction.outputs().get(at),
                            new Program.Value(stored.name(instruction.name(), types::containsKey), result.type()));
                }
            }
        } catch (GemmGuardException
                | IndexOutOfBoundsException
                | ArithmeticException
                | IllegalArgumentException
                | ClassCastException e) {
            throw new GemmGuardException(
                    program.label() + ": the node " + Text.quote(instruction.name()) + " (" + instruction.operator()
                            + "): "
                            + (e instanceof GemmGuardException
                                    ? e.getMessage()
                                    : "its inputs and attributes do not fit together")
                            + (readsEmpty(instruction)
                                    ? aboutEmptyInputs()
                                            .map(cause -> "; " + cause)
                                            .orElse("")
                                    : ""),
                    e);
        }
    }

    /** Where unfused code stores a value inside an operator, it does so in that operator's type. */
    private Node storingInside(Node result, FloatFormat format) {
        return Graph.rewrite(
                        List.of(result),
                        types::containsKey,
                        (original, node) -> node.op.equals(Op.MayRound.AS_RESULTS)
                                ? node.args.get(0).mayRound(format)
                                : node)
                .get(0);
    }

    /** A graph's own types are declared roundings. A moved constant is moved once, here. */
    private Node stored(Program.Value result, boolean onlyMoves) {
        Node node = result.node();
        if (types.containsKey(node)) {
            return typeOf(node) == result.type()
                    ? node
                    : stored(new Program.Value(node.then(new Op.Reshape()), result.type()), onlyMoves);
        }
        if (node.op instanceof Op.View
                && node.args.get(0).op instanceof Op.Constant
                && node.count() <= node.args.get(0).count()) {
            return Node.constant(node.sizes, fold(node), node.isWhole);
        }

        return result.type()
                .format()
                .map(format -> onlyMoves || format.holds(hasDoubles ? FloatFormat.FP64 : FloatFormat.FP32)
                        ? node.real()
                        : node.mayRound(format))
                .orElse(node);
    }

    Node value(String name) {
        return Optional.ofNullable(values.get(name))
                .orElseThrow(() -> new GemmGuardException("nothing gives the value " + Text.quote(name)));
    }

    /** Whether it is an input, a constant or an instruction's result, and no step inside one. */
    boolean isValue(Node node) {
        return types.containsKey(node);
    }

    ElementType typeOf(Node value) {
        return Graph.of(types, value);
    }

    /** The exact values of a size or an index. */
    Dense fold(Node node) {
        Graph.order(List.of(node), folded::containsKey, Node::needs).stream()
                .filter(step -> !folded.containsKey(step) && !step.args.isEmpty() && !step.op.keepsValues())
                .max(Comparator.comparingInt(Node::count))
                .ifPresent(largest -> Memory.require(
                        (long) Double.BYTES * largest.count(), "a tensor of " + Sizes.spell(largest.sizes)));
        Dense exact = Graph.of(Step.evaluate(List.of(node), folded, inputs, Matrices.Multiply.NEVER), node);
        folded.put(node, exact);
        return exact;
    }
}
