package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Jumps that no real input has a part in, as in a table of position buckets. Equal values fall on the same side, so a kernel
 * has only a few choices there. Its result shows which it made, and it is then held to those.
 */
final class FixedJumps {
    /** Each costs one run of the formula. */
    private static final int MOST_CHOICES = 16;

    private static final int MOST_ROUNDS = 3;

    /** The elements of a step that have these arguments, and the value on the other side of their jump. */
    private record Choice(Node step, double a, double b, double other) {}

    private final Comparison given;
    private final Evaluation evaluation;
    private final Node root;
    private final Map<Choice, List<Integer>> choices = new LinkedHashMap<>();
    private final Map<Node, Dense> exact = new HashMap<>();

    /** The root is the result with its known mistakes, which the settled one keeps. */
    FixedJumps(Comparison given, Node root) {
        this.given = given;
        this.root = root;
        evaluation = given.evaluation;
    }

    /** The result with those jumps as constants, if it has any that are in doubt. */
    Optional<Node> settled() {
        List<Node> jumps = fixedJumps();
        if (jumps.isEmpty() || jumps.size() > MOST_CHOICES * MOST_CHOICES) {
            return Optional.empty();
        }
        jumps.forEach(this::findChoices);
        if (choices.isEmpty() || choices.size() > MOST_CHOICES) {
            return Optional.empty();
        }
        return Optional.of(with(bestFitting()));
    }

    /** One choice can look wrong until another is made, so they are tried again until none helps. */
    private Set<Choice> bestFitting() {
        Set<Choice> taken = Set.of();
        double best = distance(given.scales.values);
        List<Choice> all = List.copyOf(choices.keySet());
        for (int turn = 0, idle = 0; idle < all.size() && turn < MOST_ROUNDS * all.size(); turn++, idle++) {
            Set<Choice> tried = new HashSet<>(taken);
            Choice choice = all.get(turn % all.size());
            if (!tried.remove(choice)) {
                tried.add(choice);
            }
            double distance = distance(valuesOf(with(tried)));
            if (distance < best) {
                best = distance;
                taken = tried;
                idle = 0;
            }
        }
        return taken;
    }

    /** A sum's order could differ from element to element, so only functions of each element may lie before one. */
    private List<Node> fixedJumps() {
        List<Node> steps = Graph.steps(List.of(root));
        Set<Node> fixed = new HashSet<>();
        steps.stream()
                .filter(node -> node.op instanceof Op.Input
                        ? node.isWhole
                        : fixed.containsAll(node.needs()) && (node.isWhole || Graph.terms(node) == 0))
                .forEachOrdered(fixed::add);
        return steps.stream()
                .filter(node -> fixed.contains(node)
                        && node.op instanceof Op.Apply apply
                        && apply.function().kind == Fn.Kind.JUMPS
                        && !node.args.stream().allMatch(arg -> arg.isWhole))
                .toList();
    }

    private void findChoices(Node jump) {
        SecondLook look = evaluation.of(jump).secondLook;
        Step step = new Step(
                jump,
                Step.evaluate(Graph.steps(List.of(jump)), Map.of(), evaluation.inputs, evaluation.products::reference),
                evaluation.products::reference);
        double[] a = step.spread(0);
        double[] b = step.spread(jump.args.size() - 1);
        for (int index = 0; index < jump.count(); index++) {
            Tiles.Tile tile = look.tileOf(0, index);
            for (double[] moves : look.draws(Look.RARE, tile).moves()) {
                double other = step.result.at(index) + moves[index - tile.start()];
                if (Double.isFinite(other) && other != step.result.at(index)) {
                    choices.computeIfAbsent(new Choice(jump, a[index], b[index], other), unused -> new ArrayList<>())
                            .add(index);
                    exact.put(jump, step.result);
                }
            }
        }
    }

    private Node with(Set<Choice> taken) {
        return Graph.rewrite(List.of(root), (original, node) -> {
                    if (!exact.containsKey(original)) {
                        return node;
                    }
                    double[] values = Graph.of(exact, original).toDoubles();
                    choices.forEach((choice, places) -> {
                        if (choice.step().equals(original) && taken.contains(choice)) {
                            places.forEach(place -> values[place] = choice.other());
                        }
                    });
                    return Node.constant(node.sizes, Dense.wrap(1, values.length, values), true);
                })
                .get(0);
    }

    private double[] valuesOf(Node changed) {
        Schedule schedule = new Schedule(Graph.plain(List.of(changed)), Evaluation.TILE);
        Map<Node, Dense> shared = run(schedule.shared, Map.of());
        return schedule.tiles.all().stream()
                .map(tile -> Graph.of(run(List.of(tile.node()), shared), tile.node()))
                .flatMapToDouble(values -> Arrays.stream(values.asDoubles()))
                .toArray();
    }

    /** The other side of a jump may be an index that is out of range. */
    private Map<Node, Dense> run(List<Node> roots, Map<Node, Dense> known) {
        return Graph.evaluate(
                roots, known, (node, args) -> Step.on(node, args, evaluation.inputs, evaluation.products::reference));
    }

    private double distance(double[] values) {
        return IntStream.range(0, values.length)
                .filter(index -> Double.isFinite(given.error(index)))
                .mapToDouble(index -> Math.pow((given.value(index) - values[index]) / given.scales.unit, 2))
                .sum();
    }
}
