package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Miscast;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What goes wrong with whole numbers in a formula. These steps jump, so no ranking by gradients finds them. */
final class CodeSuspects {
    /** Pairs are formed from all the terms of a product at once, which must fit the heap. */
    private static final double MOST_TERMS = 1 << 22;

    private final Trials trials;

    CodeSuspects(Trials trials) {
        this.trials = trials;
    }

    Stream<Hypothesis> all() {
        return Stream.concat(miscasts(), saturations());
    }

    private Stream<Hypothesis> miscasts() {
        List<Node> at = trials.steps.stream()
                .filter(node -> WrittenSteps.applies(node, Fn.ROUND))
                .toList();
        return Stream.of(Miscast.values())
                .flatMap(cast -> fault(at, "codes " + cast.what, Miscast.ADVICE, node -> cast(node.args.get(0), cast)));
    }

    private static Node cast(Node value, Miscast cast) {
        Node raised = value.plus(cast.added);
        return cast.isTowardZero ? raised.truncated() : raised.apply(Fn.FLOOR);
    }

    private Stream<Hypothesis> saturations() {
        List<Node> at = trials.steps.stream()
                .filter(node -> node.op instanceof Op.Product
                        && node.args.stream()
                                .allMatch(arg -> trials.values(arg).find(value -> !Code.isByte(value)) < 0))
                .toList();
        boolean hasPairs =
                at.stream().allMatch(node -> Graph.terms(node) % 2 == 0 && Graph.multiplyAdds(node) <= MOST_TERMS);
        return Stream.concat(
                fault(at, "sums that saturate at int16", "Add in 32 bits.", CodeSuspects::saturated),
                fault(
                        hasPairs ? at : List.of(),
                        "pairs of products that saturate at int16",
                        "Without VNNI, x86 adds pairs in 16 bits. Widen first, or keep one operand to 7 bits.",
                        CodeSuspects::inPairs));
    }

    private static Node saturated(Node sum) {
        return sum.max(Node.of(Short.MIN_VALUE)).min(Node.of(Short.MAX_VALUE));
    }

    private static Node inPairs(Node product) {
        Node terms = Moves.unsqueeze(product.args.get(0), -2)
                .times(Moves.unsqueeze(Moves.transpose(product.args.get(1)), -3));
        Node pairs =
                Moves.reshape(terms, Sizes.followedBy(product.sizes, -1, 2)).sum();
        return Moves.reshape(Moves.squeeze(saturated(pairs), -1).sum(), product.sizes);
    }

    private Stream<Hypothesis> fault(List<Node> at, String what, String advice, UnaryOperator<Node> change) {
        return at.isEmpty() ? Stream.empty() : Stream.of(trials.fault(at, what, advice, change));
    }
}
