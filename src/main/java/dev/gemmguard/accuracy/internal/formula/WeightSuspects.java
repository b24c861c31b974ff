package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.List;
import java.util.stream.Stream;

/** A kernel that keeps a model's weights in a narrower format than the model has them in. */
final class WeightSuspects {
    private static final String ADVICE = "Load the weights in full, or judge against the ones that the kernel has.";

    /** One product's weight is rounded at that product, because the errors are not carried back to weights. */
    private record AtProduct(Node product, FloatFormat format) {
        Node change(Node step) {
            return step.on(
                    step.args.stream()
                            .map(arg -> showsWeight(arg) ? arg.rounded(format) : arg)
                            .toList(),
                    step.sizes);
        }
    }

    private final Trials trials;
    private final List<FloatFormat> narrow;
    private final double independent;

    WeightSuspects(Trials trials, List<FloatFormat> narrow, double independent) {
        this.trials = trials;
        this.narrow = narrow;
        this.independent = independent;
    }

    Stream<Hypothesis> all() {
        return Stream.concat(ofAllWeights(), ofOneWeight());
    }

    private static boolean isWeight(Node node) {
        return node.op.isFixed() && !node.isWhole && node.count() > 1;
    }

    private static boolean showsWeight(Node node) {
        boolean onlyShows = node.op instanceof Op.View || node.op.keepsValues();
        return onlyShows ? showsWeight(node.args.get(0)) : isWeight(node);
    }

    private Stream<Hypothesis> ofAllWeights() {
        List<Node> weights =
                trials.steps.stream().filter(WeightSuspects::isWeight).toList();
        if (weights.size() < 2) {
            return Stream.empty();
        }
        return narrow.stream()
                .map(format ->
                        trials.fault(weights, "weights stored in " + format, ADVICE, all -> all.rounded(format)));
    }

    private Stream<Hypothesis> ofOneWeight() {
        List<AtProduct> suspects = trials.steps.stream()
                .filter(node ->
                        node.op instanceof Op.Product && node.args.stream().anyMatch(WeightSuspects::showsWeight))
                .flatMap(product -> narrow.stream().map(format -> new AtProduct(product, format)))
                .toList();
        return trials.likeliest(
                        suspects,
                        each -> trials.agreement(each.product(), each::change).ofItsOwnSize(independent))
                .map(each -> trials.fault(
                        List.of(each.product()), "a weight stored in " + each.format(), ADVICE, each::change));
    }
}
