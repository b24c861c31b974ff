package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The forms of a formula's steps that give a NaN or an infinity where the formula itself has none. */
final class Breakdowns {
    /** Each costs a run, and the first steps that break are the cause of the later ones. */
    private static final int MOST_STEPS = 12;

    private final Trials trials;
    private final List<FloatFormat> formats;

    Breakdowns(Trials trials, Recipe mode) {
        this.trials = trials;
        formats = Stream.of(mode.stepFormat(), mode.output(), FloatFormat.FP32, FloatFormat.FP16)
                .filter(FloatFormat::hasInfinity)
                .distinct()
                .toList();
    }

    /** Known forms come first, because they say more than a step that leaves its range. */
    Stream<Hypothesis> all() {
        return Stream.of(
                        mistakes(),
                        formats.stream().flatMap(this::forms),
                        guards(),
                        formats.stream().flatMap(this::ranges))
                .flatMap(each -> each);
    }

    private Stream<Hypothesis> mistakes() {
        return trials.steps.stream()
                .map(node -> node.op)
                .filter(Op.Mistake.class::isInstance)
                .map(Op.Mistake.class::cast)
                .distinct()
                .flatMap(mistake -> everywhere(
                        node -> node.op.equals(mistake), mistake.what(), mistake.advice(), node -> node.args.get(1)));
    }

    private Stream<Hypothesis> forms(FloatFormat format) {
        UnaryOperator<Node> exp = x -> x.exp().rounded(format);
        return Stream.of(
                        everywhere(
                                node -> WrittenSteps.applies(node, Fn.SUBTRACT)
                                        && node.args.stream().anyMatch(Breakdowns::isLogOfSum),
                                "the log of a softmax",
                                "Small probabilities round to zero. Subtract the log of the sum from the scores instead.",
                                node -> isLogOfSum(node.args.get(1))
                                        ? exp.apply(node).log()
                                        : exp.apply(node.negate()).log().negate()),
                        everywhere(
                                node -> WrittenSteps.applies(node, Fn.SOFTPLUS) || isThreshold(node),
                                "a softplus computed as log(1 + exp(x))",
                                "Use max(x, 0) + log1p(exp(-|x|)).",
                                node -> node.op instanceof Op.Where
                                        ? Moves.expand(node.args.get(2), node.sizes)
                                        : exp.apply(node.args.get(0)).apply(Fn.LOG1P)),
                        everywhere(
                                node -> WrittenSteps.applies(node, Fn.TANH),
                                "a tanh computed as (exp(2x) - 1) / (exp(2x) + 1)",
                                "Clamp the argument, or use the library's tanh.",
                                node -> share(exp.apply(node.args.get(0).times(2)))
                                        .times(2)
                                        .plus(-1)),
                        everywhere(
                                node -> WrittenSteps.applies(node, Fn.SIGMOID),
                                "a sigmoid computed as exp(x) / (1 + exp(x))",
                                "Use 1 / (1 + exp(-x)).",
                                node -> share(exp.apply(node.args.get(0)))))
                .flatMap(each -> each);
    }

    /** PyTorch's softplus passes large values through. */
    private static boolean isThreshold(Node node) {
        if (!(node.op instanceof Op.Where)) {
            return false;
        }
        Node below = WrittenSteps.source(node.args.get(2));
        return WrittenSteps.applies(
                WrittenSteps.applies(below, Fn.MULTIPLY) ? WrittenSteps.source(below.args.get(0)) : below, Fn.SOFTPLUS);
    }

    private static Node share(Node odds) {
        return odds.div(odds.plus(1));
    }

    /** With or without a maximum that is added back. */
    private static boolean isLogOfSum(Node node) {
        Node source = WrittenSteps.source(node);
        return (WrittenSteps.applies(source, Fn.ADD)
                        ? source.args.stream().map(WrittenSteps::source)
                        : Stream.of(source))
                .filter(log -> WrittenSteps.applies(log, Fn.LOG))
                .map(log -> WrittenSteps.source(log.args.get(0)))
                .anyMatch(sum ->
                        sum.op instanceof Op.Sum && WrittenSteps.applies(WrittenSteps.source(sum.args.get(0)), Fn.EXP));
    }

    private static boolean isEpsilon(Node node) {
        return node.number().filter(value -> value > 0 && value < Node.EPSILON).isPresent();
    }

    /** What the formula does to keep a NaN out, left undone. */
    private Stream<Hypothesis> guards() {
        Stream<Hypothesis> epsilons = each(
                node -> (WrittenSteps.applies(node, Fn.ADD) || WrittenSteps.applies(node, Fn.MAX))
                        && node.args.stream().anyMatch(Breakdowns::isEpsilon),
                "an epsilon that is left out",
                "Check that the kernel has it, in a type that does not round it to zero.",
                node -> Moves.expand(node.args.get(isEpsilon(node.args.get(0)) ? 1 : 0), node.sizes));
        Stream<Hypothesis> choices = each(
                node -> node.op instanceof Op.Where
                        && node.args.stream()
                                .anyMatch(arg -> trials.values(arg).find(value -> !Double.isFinite(value)) >= 0),
                "a choice made by multiplying with a mask",
                "Zero times a NaN or an infinity is NaN. Select the values instead.",
                node -> {
                    Node isFalse = node.args.get(0).not();
                    return isFalse.not().times(node.args.get(1)).plus(isFalse.times(node.args.get(2)));
                });
        return Stream.concat(epsilons, choices);
    }

    private Stream<Hypothesis> ranges(FloatFormat format) {
        Predicate<Node> isReal = node -> !node.isWhole && !node.op.onlyMoves();
        String advice = "Keep that value in a wider type, or scale it.";
        return Stream.concat(
                each(
                        isReal.and(node -> trials.values(node)
                                        .find(value -> Double.isFinite(value) && Double.isInfinite(format.round(value)))
                                >= 0),
                        "a value that overflows " + format,
                        advice,
                        node -> node.rounded(format)),
                each(
                        isReal.and(node ->
                                trials.values(node).find(value -> value != 0 && format.round(value) == 0) >= 0),
                        "a value that underflows to zero in " + format,
                        advice,
                        node -> node.rounded(format)));
    }

    private Stream<Hypothesis> each(Predicate<Node> wanted, String what, String advice, UnaryOperator<Node> change) {
        return trials.steps.stream()
                .filter(wanted)
                .limit(MOST_STEPS)
                .map(node -> trials.fault(List.of(node), what, advice, change));
    }

    private Stream<Hypothesis> everywhere(
            Predicate<Node> wanted, String what, String advice, UnaryOperator<Node> change) {
        List<Node> at = trials.steps.stream().filter(wanted).toList();
        return at.isEmpty() ? Stream.empty() : Stream.of(trials.fault(at, what, advice, change));
    }
}
