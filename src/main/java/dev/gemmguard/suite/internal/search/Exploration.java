package dev.gemmguard.suite.internal.search;

import dev.gemmguard.accuracy.internal.formula.PlainForm;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Calls a kernel on an operation's edges until one fails, and then searches from the worst of them. */
public final class Exploration {
    private static final int SEARCH_ROUNDS = 4;

    /** A search picks the largest of many honest errors, so it fails an element only this far over its limit. */
    private static final double ROOM_OF_SEARCH = 4;

    /**
     * The attempt that stands for the case: the one that failed, or else one that was undecided, or else the first.
     *
     * @param isUsual whether that is the first, whose inputs were not chosen and so can be held to every limit
     * @param used the largest share of its limit that any element took
     * @param advice which edge it was, and how to leave that out
     * @param summary what was tried, if all of it passed
     */
    public record Found(
            Attempt attempt,
            boolean isUsual,
            double used,
            List<String> advice,
            List<String> summary,
            Optional<WorstUlps> ulps) {}

    private final EdgeInputs inputs;
    private final Computation computation;
    private final InputTrial trial;
    private final FloatFormat output;
    private final Set<Edges.Group> tried = EnumSet.noneOf(Edges.Group.class);
    private final List<WorstUlps> ulps = new ArrayList<>();
    private int calls;

    private Exploration(EdgeInputs inputs, Computation computation, InputTrial trial, Recipe mode) {
        this.inputs = inputs;
        this.computation = computation;
        this.trial = trial;
        output = mode.output();
    }

    /**
     * Empty if the operation has no meaning at its sizes.
     *
     * @param format that of the kernel's inputs
     * @param mayVary which of a formula's inputs the kernel can be given other values of
     */
    public static Optional<Found> run(
            Computation computation,
            List<Dense> normal,
            Recipe mode,
            FloatFormat format,
            Predicate<Node> mayVary,
            Edges edges,
            InputTrial trial) {
        EdgeInputs inputs = computation instanceof FormulaLayer formula
                ? new FormulaEdges(
                        new PageMaker(FormulaShape.of(formula, mayVary), new PlainForm(formula, mode), format, normal),
                        edges)
                : new AttentionEdges((Attention) computation, mode, normal, edges);
        Exploration exploration = new Exploration(inputs, computation, trial, mode);
        return inputs.usual().flatMap(exploration::call).map(exploration::from);
    }

    private Optional<Attempt> call(List<Dense> values) {
        Optional<Attempt> attempt = trial.run(IntStream.range(0, values.size())
                .mapToObj(input -> Shaped.of(computation.inputs().get(input).sizes(), values.get(input)))
                .toList());
        calls += attempt.isPresent() ? 1 : 0;
        attempt.filter(each -> each.worst().isPresent())
                .ifPresent(
                        each -> inputs.onlyArgument().ifPresent(input -> ulps.add(WorstUlps.of(each, input, output))));
        return attempt;
    }

    private Found from(Attempt usual) {
        if (usual.hasFailed()) {
            List<String> advice = inputs.length() < Edges.SHORTEST_USUAL
                    ? List.of(
                            "If the kernel never gets rows this short, name \"" + Edges.Group.SHORT + "\" in without.")
                    : List.of();
            return new Found(usual, true, usual.used(), advice, List.of(), Optional.empty());
        }
        Attempt worst = usual;
        Optional<Found> undecided = Optional.empty();
        Iterator<EdgePage> pages = inputs.pages();
        for (int round = 0;
                round <= SEARCH_ROUNDS;
                pages = inputs.near(worst, round++).iterator()) {
            while (pages.hasNext()) {
                EdgePage page = pages.next();
                Optional<Attempt> made = call(page.inputs());
                if (made.isEmpty()) {
                    continue;
                }
                Attempt attempt = made.get();
                page.labels().forEach(label -> tried.add(label.group()));
                if (attempt.hasFailed() && (round == 0 || attempt.used() > ROOM_OF_SEARCH)) {
                    return stoppedAt(page, attempt);
                }
                if (attempt.outcome() == Outcome.UNDECIDED && undecided.isEmpty()) {
                    undecided = Optional.of(stoppedAt(page, attempt));
                }
                worst = attempt.used() > worst.used() ? attempt : worst;
            }
        }
        return undecided.orElse(
                new Found(usual, true, Math.min(1, worst.used()), List.of(), List.of(summary(worst)), worstUlps()));
    }

    private Optional<WorstUlps> worstUlps() {
        return ulps.stream().max(Comparator.comparingDouble(WorstUlps::ulps));
    }

    private String summary(Attempt worst) {
        return "the figures are those of normal values. In " + Text.count(calls, "call") + " with edges ("
                + tried.stream().map(Edges.Group::toString).collect(Collectors.joining(", "))
                + "), the worst element took " + Text.percent(worst.used()) + " of its limit";
    }

    private Found stoppedAt(EdgePage page, Attempt attempt) {
        Optional<EdgePage.Label> label =
                rowOf(page, attempt).filter(row -> row < page.labels().size()).map(page.labels()::get);
        String groups = label.map(List::of).orElse(page.labels()).stream()
                .map(each -> '"' + each.group().toString() + '"')
                .distinct()
                .collect(Collectors.joining(", "));
        String line = label.map(each -> "It happens on a row that " + each.words() + ". ")
                        .orElse("") + "If the kernel never gets such inputs, state their range, or name " + groups
                + " in without.";
        return new Found(attempt, false, attempt.used(), List.of(line), List.of(), worstUlps());
    }

    /** An exception has no place, so each row is then tried alone. */
    private Optional<Integer> rowOf(EdgePage page, Attempt attempt) {
        if (attempt.worst().isPresent() || page.rows() == 1) {
            return attempt.hasFailed()
                    ? attempt.worst().map(worst -> worst.row(page.rows())).orElse(Optional.of(0))
                    : Optional.empty();
        }
        return IntStream.range(0, page.labels().size())
                .filter(row -> inputs.repeating(page.inputs(), row)
                        .flatMap(this::call)
                        .filter(alone -> alone.failsLike(attempt))
                        .isPresent())
                .boxed()
                .findFirst();
    }
}
