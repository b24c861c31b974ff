package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A model with the results whose bits advice measures. Integers have none, so where a model gives nothing else, as a classifier
 * does with its labels, the last real values before them stand in.
 */
public record MeasuredOutputs(FileModel model, boolean standsIn, List<String> notes) {
    public static MeasuredOutputs of(FileModel model, List<Stored> inputs) {
        List<Node> outputs = model.bind(inputs).layer().nodes();
        List<String> whole = IntStream.range(0, outputs.size())
                .filter(at -> outputs.get(at).isWhole)
                .mapToObj(model.results()::get)
                .toList();
        if (whole.isEmpty()) {
            return new MeasuredOutputs(model, false, List.of());
        }
        String holds = whole.size() == 1
                ? "the output " + quoted(whole) + " holds integers"
                : "the outputs " + quoted(whole) + " hold integers";
        if (whole.size() < outputs.size()) {
            return new MeasuredOutputs(
                    model, false, List.of(holds + ", so the bits are those of the other outputs alone"));
        }
        List<String> real = lastRealValues(model, inputs);
        if (real.isEmpty()) {
            throw new GemmGuardException(model.program().label() + ": " + holds
                    + ", and no product of real numbers comes before them, so there are no bits to measure");
        }
        return new MeasuredOutputs(
                model.withResults(real),
                true,
                List.of(holds + ", so the bits are those of " + quoted(real)
                        + ", the last real numbers before them. Near a tie, any error can change an integer"));
    }

    /** A twin's results go by their places, so it needs stand-ins just where the model has them. */
    public FileModel alike(FileModel twin, List<Stored> inputs) {
        return standsIn ? of(twin, inputs).model() : twin;
    }

    /** A value with no product behind it, such as a threshold, would only dilute the error. */
    private static List<String> lastRealValues(FileModel model, List<Stored> inputs) {
        List<String> names = model.program().valuesBehind(model.results());
        List<Node> nodes = BoundProgram.nodes(model.program(), model.named(inputs), names);
        Map<Node, String> real = new HashMap<>();
        for (int at = 0; at < nodes.size(); at++) {
            if (!nodes.get(at).isWhole && nodes.get(at).count() > 0) {
                real.putIfAbsent(nodes.get(at), names.get(at));
            }
        }
        List<Node> outputs = model.results().stream()
                .map(name -> nodes.get(names.indexOf(name)))
                .toList();
        return Graph.order(outputs, real::containsKey, Node::needs).stream()
                .filter(node -> real.containsKey(node) && followsProduct(node))
                .map(node -> Graph.of(real, node))
                .toList();
    }

    private static boolean followsProduct(Node value) {
        return Graph.steps(List.of(value)).stream().anyMatch(step -> step.op instanceof Op.Product);
    }

    private static String quoted(List<String> names) {
        return names.stream().map(Text::quote).collect(Collectors.joining(", "));
    }
}
