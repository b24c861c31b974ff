package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/** Writes a mode's quantising and its cache into a formula, as steps. */
final class ModeSteps {
    private final Recipe mode;
    private final BiFunction<Node, Input, Node> keep;
    private final Map<List<Object>, Node> kept = new HashMap<>();

    private ModeSteps(Recipe mode, BiFunction<Node, Input, Node> keep) {
        this.mode = mode;
        this.keep = keep;
    }

    /** As steps that a kernel may take. They leave the reference alone, and are noise in the draws. */
    static List<Node> allowed(List<Node> roots, Recipe mode) {
        return new ModeSteps(
                        mode,
                        (node, input) -> input.scheme()
                                .map(scheme -> node.then(new Op.MayQuantise(scheme)))
                                .orElseGet(() -> node.mayRound(input.format())))
                .in(roots);
    }

    /** One run, with all the mode's roundings of operands and of stored values really made. Its sums are exact. */
    static Node run(Node root, Recipe mode) {
        Recipe rest = rest(mode);
        Node quantised = new ModeSteps(
                        mode,
                        (node, input) -> input.scheme()
                                .map(scheme -> node.then(new Op.Quantised(scheme)))
                                .orElseGet(() -> node.rounded(input.format())))
                .in(Graph.plain(List.of(root)))
                .get(0);
        boolean roundsOperands =
                !rest.a().format().holds(mode.storage()) || !rest.b().format().holds(mode.storage());
        return Graph.rewrite(List.of(quantised), (original, node) -> {
                    if (node.op instanceof Op.MayRound may
                            && !may.format().apply(mode).holds(mode.storage())) {
                        return node.args.get(0).rounded(may.format().apply(mode));
                    }
                    boolean isRounded = roundsOperands && node.op instanceof Op.Product && !node.isWhole;
                    return isRounded ? Reruns.inMode(node, rest, operand -> !operand.equals(node)) : node;
                })
                .get(0);
    }

    /** What is left of the mode once its quantising is in the formula. */
    static Recipe rest(Recipe mode) {
        UnaryOperator<Input> plain = input -> input.isQuantised() ? Input.of(mode.storage()) : input;
        return mode.quantises() && !mode.isInteger()
                ? mode.withInputs(plain.apply(mode.a()), plain.apply(mode.b()))
                : mode;
    }

    /** In a language model, only the products with weights are quantised. */
    private List<Node> in(List<Node> roots) {
        List<Node> steps = Graph.steps(roots);
        if (!mode.quantises() && steps.stream().noneMatch(node -> node.op instanceof Op.MayKeep)) {
            return roots;
        }
        boolean hasWeights = steps.stream().anyMatch(node -> node.op instanceof Op.Weight);
        if (hasWeights && mode.b().isQuantised()) {
            throw new GemmGuardException(
                    mode
                            + " quantises the weights. Give the quantised checkpoint instead, and declare only the activations, with +a=");
        }
        return Graph.rewrite(roots, (original, node) -> {
            if (node.op instanceof Op.MayKeep may) {
                return keptAs(node.args.get(0), may.kept().apply(mode));
            }
            boolean isQuantised = mode.quantises()
                    && node.op instanceof Op.Product
                    && !node.isWhole
                    && (!hasWeights || node.args.get(1).op instanceof Op.Weight);
            return isQuantised ? withQuantisedOperands(node) : node;
        });
    }

    /** Both are quantised along the sum. */
    private Node withQuantisedOperands(Node product) {
        Node a = product.args.get(0);
        Node b = product.args.get(1);
        return product.on(
                List.of(
                        mode.a().isQuantised() ? keptAs(a.real(), mode.a()) : a,
                        mode.b().isQuantised() ? Moves.transpose(keptAs(Moves.transpose(b.real()), mode.b())) : b),
                product.sizes);
    }

    private Node keptAs(Node node, Input input) {
        return input.equals(Input.EXACT)
                ? node
                : kept.computeIfAbsent(List.of(node, input), unused -> keep.apply(node, input));
    }
}
