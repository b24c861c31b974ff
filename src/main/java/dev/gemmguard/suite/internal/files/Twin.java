package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.formula.Costs;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.suite.internal.advice.ModePlan;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A model's quantised twin, read as a plan. Its layers are found by the names of values that both models have. */
public final class Twin {
    private static final String QUANTISED = "quantised";

    private Twin() {}

    public static ModePlan measure(
            FileModel model, FileModel twin, List<Stored> inputs, double bits, Consumer<String> starting) {
        // Exporters name outputs as they please, so those go by their places.
        List<String> outputNames =
                model.results().stream().limit(twin.results().size()).toList();
        Map<String, String> common = CommonValues.of(model, twin, inputs);
        BoundProgram own = model.withResults(Stream.concat(outputNames.stream(), common.keySet().stream())
                        .toList())
                .bind(inputs);
        BoundProgram other = twin.withResults(
                        Stream.concat(twin.results().stream().limit(outputNames.size()), common.values().stream())
                                .toList())
                .bind(inputs);
        List<Node> ownValues = Graph.plain(own.layer().nodes());
        List<Node> outputs = ownValues.subList(0, outputNames.size());
        if (!own.layer().inputs().equals(other.layer().inputs())) {
            throw new GemmGuardException(
                    model.name() + " and " + twin.name() + " must take the same inputs, in the same order");
        }
        Costs costs = new Costs(own.layer().withResults(outputs), own.inputs());
        Map<Node, Node> counterparts = new HashMap<>();
        List<Node> twinValues = Graph.plain(other.layer().nodes());
        IntStream.range(0, ownValues.size())
                .filter(at -> twinValues.get(at).sizes.equals(ownValues.get(at).sizes))
                .forEach(at -> counterparts.put(twinValues.get(at), ownValues.get(at)));
        if (!counterparts.keySet().containsAll(twinValues.subList(0, outputs.size()))) {
            throw new GemmGuardException(model.name() + " and " + twin.name() + " must have outputs of the same sizes");
        }
        // Each stretch of the twin, on the float model's values before it.
        Map<Node, Node> stretches = new LinkedHashMap<>();
        Set<Node> ownSteps = Set.copyOf(Graph.steps(outputs));
        Graph.rewrite(twinValues, (original, node) -> {
            Node counterpart = counterparts.get(original);
            if (counterpart != null && ownSteps.contains(counterpart) && isQuantised(within(node, ownSteps))) {
                stretches.put(counterpart, node);
            }
            return counterpart != null ? counterpart : node;
        });
        double total = own.layer().multiplyAdds();
        List<ModePlan.Step> steps = List.copyOf(stretches.entrySet()).parallelStream()
                .map(stretch -> {
                    starting.accept(stretch.getKey().toString());
                    double error = costs.of(Graph.rewrite(
                            outputs,
                            (original, node) -> original.equals(stretch.getKey()) ? stretch.getValue() : node));
                    return new ModePlan.Step(
                            stretch.getKey().toString(),
                            QUANTISED,
                            true,
                            within(stretch.getValue(), ownSteps).stream()
                                            .mapToDouble(Graph::multiplyAdds)
                                            .sum()
                                    / total,
                            Map.of(QUANTISED, ModePlan.bitsOf(error)));
                })
                .toList();
        double squares = steps.stream()
                .mapToDouble(step -> Math.pow(4, -step.shown().getValue()))
                .sum();
        return new ModePlan(
                twin.name(),
                bits,
                steps,
                ModePlan.bitsOf(Math.sqrt(squares)),
                ModePlan.bitsOf(costs.of(twinValues.subList(0, outputs.size()))),
                List.of(
                        "bits are those of the outputs against " + model.name()
                                + "'s on these inputs, with both models computed exactly",
                        costliest(steps, twin)));
    }

    private static String costliest(List<ModePlan.Step> steps, FileModel twin) {
        if (steps.isEmpty()) {
            return twin.name() + " has no layer with quantised weights, so no layer's cost is listed";
        }
        return steps.stream()
                .sorted(Comparator.comparingDouble(step -> step.shown().getValue()))
                .limit(3)
                .map(ModePlan.Step::name)
                .collect(Collectors.joining(", ", "these cost most: ", ""));
    }

    private static List<Node> within(Node end, Set<Node> before) {
        return Graph.order(List.of(end), before::contains, Node::needs).stream()
                .filter(node -> !before.contains(node))
                .toList();
    }

    /** Whether it scales codes, as a product or an embedding does. */
    private static boolean isQuantised(List<Node> stretch) {
        return stretch.stream()
                        .anyMatch(node -> node.isWhole
                                && (node.op instanceof Op.Product
                                        || (node.op instanceof Op.Constant && node.rank() > 1)))
                && !stretch.get(stretch.size() - 1).isWhole;
    }
}
