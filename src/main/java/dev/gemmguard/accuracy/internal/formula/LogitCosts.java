package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Map;

/** What a cheaper mode or a quantised twin does to a language model's logits, from one emulated run of each. */
public final class LogitCosts {
    /** The error is that of all the logits together, relative to their size. */
    public record Cost(double error, Predictions predictions) {}

    private final FormulaLayer layer;
    private final List<Dense> inputs;
    private final Node root;
    private final double[] exact;

    public LogitCosts(FormulaLayer layer, List<Dense> inputs) {
        this.layer = layer;
        this.inputs = inputs;
        root = layer.nodes().get(0);
        Memory.require(
                new Schedule(Graph.plain(List.of(root)), Evaluation.TILE).heapBytes(1)
                        + 4L * Double.BYTES * root.count(),
                layer.toString());
        exact = run(root).asDoubles();
        if (!StepValues.areFinite(exact)) {
            throw new GemmGuardException(
                    layer + " gives NaN or infinity on these tokens, so no mode has an error to measure");
        }
    }

    private Dense run(Node node) {
        return Graph.of(Step.evaluate(List.of(node), Map.of(), inputs, Products.of(layer)::reference), node);
    }

    public Cost of(Recipe mode) {
        return of(ModeSteps.run(root, mode));
    }

    /** Of other logits for the same tokens. */
    public Cost of(Node other) {
        Dense run = run(other);
        double[] errors = run.toDoubles();
        RowSums.addOne(errors, -1, exact);
        double error = Math.sqrt(RowSums.dot(errors, errors) / RowSums.dot(exact, exact));
        return new Cost(
                Double.isNaN(error) ? Double.POSITIVE_INFINITY : error, Predictions.of(exact, run, root.length()));
    }
}
