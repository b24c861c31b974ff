package dev.gemmguard.operation.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.InputRange;
import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.operation.internal.Axes;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A formula as an operation. Goldens know it by its name, and notice a changed formula by its reference. */
public final class FormulaLayer implements Computation {
    /** Where seeded inputs come from. */
    public interface Data {
        List<String> kinds();

        List<Dense> draw(String kind, long seed, boolean wide);
    }

    private final String name;
    private final List<Node> inputs;
    private final Map<String, Node> results;
    private final Data data;
    private final String resultName;
    private final List<Node> chained;
    private final Optional<BoundDecoder> decoder;
    private final Supplier<List<Node>> steps = Suppliers.memoize(() -> Graph.steps(nodes()));

    public FormulaLayer(String name, List<Node> inputs, Map<String, Node> results, Data data) {
        this(name, inputs, results, data, "", List.of(), Optional.empty());
        if (name.isBlank() || inputs.isEmpty() || results.isEmpty()) {
            throw new GemmGuardException("a formula needs a name, an input and a result");
        }
        results.values().forEach(result -> Sizes.count(result.sizes));
        steps.get().stream()
                .filter(node -> node.op instanceof Op.Input && !inputs.contains(node))
                .findFirst()
                .ifPresent(stranger -> {
                    throw new GemmGuardException(name + " uses " + stranger + ", which is an input of another formula");
                });
    }

    private FormulaLayer(
            String name,
            List<Node> inputs,
            Map<String, Node> results,
            Data data,
            String resultName,
            List<Node> chained,
            Optional<BoundDecoder> decoder) {
        this.decoder = decoder;
        this.name = name;
        this.inputs = List.copyOf(inputs);
        this.results = new LinkedHashMap<>(results);
        this.data = data;
        this.resultName = resultName;
        this.chained = chained;
    }

    /** On the standard data. Results without names are numbered from 1. */
    public static FormulaLayer of(String name, List<Node> inputs, List<Node> results) {
        Map<String, Node> named = new LinkedHashMap<>();
        for (Node result : results) {
            if (named.put(result.label().isEmpty() ? "result-" + (named.size() + 1) : result.label(), result) != null) {
                throw new GemmGuardException("two results of " + name + " are called " + result);
            }
        }
        return new FormulaLayer(name, inputs, named, new HardData(List.copyOf(inputs)));
    }

    /** The same, with each result judged against the kernel's own values of the results before it. */
    public FormulaLayer chained() {
        List<Node> ends = nodes();
        Map<Node, Node> given = new HashMap<>();
        List<Node> asInputs = new ArrayList<>();
        results.forEach((called, node) -> {
            asInputs.add(new Node(
                    new Op.Input(inputs.size() + asInputs.size(), called, Domain.REAL, 0),
                    List.of(),
                    node.sizes,
                    node.isWhole));
            // The kernel may have gone on with the value as it was before it was stored, which costs one rounding.
            given.put(node, asInputs.get(asInputs.size() - 1).times(1).mayBeStored());
        });
        Map<Node, Node> own = new HashMap<>();
        Graph.rewrite(ends, (original, node) -> {
            own.put(original, node);
            return given.getOrDefault(original, node);
        });
        Map<String, Node> cut = new LinkedHashMap<>();
        results.forEach((called, node) -> cut.put(called, Graph.of(own, node)));
        return List.copyOf(cut.values()).equals(ends)
                ? this
                : new FormulaLayer(name, inputs, cut, data, "", asInputs, decoder);
    }

    /** The same, with only some elements of one result judged. */
    public FormulaLayer where(String result, Node condition) {
        Map<String, Node> changed = new LinkedHashMap<>(results);
        changed.computeIfPresent(result, (unused, node) -> node.judgedWhere(condition));
        return new FormulaLayer(name, inputs, changed, data, resultName, chained, decoder);
    }

    FormulaLayer ofDecoder(BoundDecoder source) {
        return new FormulaLayer(name, inputs, results, data, resultName, chained, Optional.of(source));
    }

    /** Present if it is a language model. */
    public Optional<BoundDecoder> decoder() {
        return decoder;
    }

    @Override
    public Dense judgedPart(Dense result, List<Dense> given) {
        Optional<Node> condition = nodes().get(0).judgedPart();
        if (condition.isEmpty()) {
            return result;
        }
        Dense isJudged = Graph.of(
                Step.evaluate(List.of(condition.get()), Map.of(), given, Matrices.Multiply.NEVER), condition.get());
        if (isJudged.find(holds -> holds != 0) < 0) {
            throw new GemmGuardException("the condition of where selects no element of "
                    + (resultName.isEmpty() ? name : resultName) + ", so nothing would be checked");
        }
        return Dense.generate(
                result.rows(),
                result.columns(),
                result.isWide(),
                (row, column) -> isJudged.at(row * result.columns() + column) != 0 ? result.get(row, column) : 0);
    }

    public FormulaLayer withResults(List<Node> others) {
        Map<String, Node> numbered = new LinkedHashMap<>();
        others.forEach(node -> numbered.put("result-" + (numbered.size() + 1), node));
        return new FormulaLayer(name, inputs, numbered, data);
    }

    /** With one result in place of its own, which may read the kernel's results as they do. */
    public FormulaLayer withResult(Node other) {
        return new FormulaLayer(name, inputs, Map.of("result", other), data, resultName, chained, Optional.empty());
    }

    public List<Node> inputNodes() {
        return inputs;
    }

    public List<Node> nodes() {
        return List.copyOf(results.values());
    }

    @Override
    public List<Computation> results() {
        return results.size() == 1
                ? List.of(this)
                : results.entrySet().stream()
                        .<Computation>map(result -> new FormulaLayer(
                                name,
                                inputs,
                                Map.of(result.getKey(), result.getValue()),
                                data,
                                result.getKey(),
                                chained,
                                decoder))
                        .toList();
    }

    @Override
    public String resultName() {
        return resultName;
    }

    @Override
    public boolean readsResults() {
        return !chained.isEmpty();
    }

    @Override
    public List<Slot> inputs() {
        return inputs.stream()
                .map(input -> new Slot(input.toString(), atLeastOne(input.sizes)))
                .toList();
    }

    private static List<Integer> atLeastOne(List<Integer> sizes) {
        return sizes.isEmpty() ? List.of(1) : sizes;
    }

    @Override
    public List<Integer> resultSizes() {
        return results.size() == 1
                ? atLeastOne(nodes().get(0).sizes)
                : List.of(nodes().stream().map(Node::count).reduce(0, Math::addExact));
    }

    @Override
    public List<String> axes() {
        return Axes.named(resultSizes().size(), List.of("row", "element"));
    }

    @Override
    public int depth() {
        return steps.get().stream().mapToInt(Graph::terms).reduce(1, Math::max);
    }

    @Override
    public double multiplyAdds() {
        return steps.get().stream().mapToDouble(Graph::multiplyAdds).sum();
    }

    @Override
    public long elements() {
        Stream<Node> held = steps.get().stream().filter(node -> node.args.isEmpty() && !(node.op instanceof Op.Weight));
        return Stream.concat(held, nodes().stream()).mapToLong(Node::count).sum();
    }

    @Override
    public List<String> kinds() {
        return data.kinds();
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        return data.draw(kind, seed, wide);
    }

    @Override
    public FloatFormat seededIn(Recipe mode) {
        return SeededOperands.formatOfTensors(mode);
    }

    @Override
    public List<Dense> draw(String kind, long seed, FloatFormat format) {
        List<Dense> drawn = draw(kind, seed, format == FloatFormat.FP64);
        return IntStream.range(0, drawn.size())
                .mapToObj(input -> inputs.get(input).isWhole
                        ? drawn.get(input)
                        : inRange(inputs.get(input), SeededOperands.storedIn(format, drawn.get(input)), format))
                .toList();
    }

    private static Dense inRange(Node input, Dense values, FloatFormat format) {
        InputRange range = input.allowed();
        return range.equals(InputRange.ALL)
                ? values
                : values.map(values.isWide(), value -> range.nearest(value, format));
    }

    @Override
    public boolean hasEdges() {
        return data instanceof HardData && chained.isEmpty() && elements() <= Edges.MOST_ELEMENTS;
    }

    @Override
    public String toString() {
        return name;
    }
}
