package dev.gemmguard.suite.internal.shrink;

import dev.gemmguard.internal.Shrinking;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.suite.internal.search.InputTrial;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Unwritten;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** Finds a small input on which a kernel fails in the same way, within a second. */
public final class Shrinker {
    /** No attempt starts after this, less the time of the slowest one so far. */
    private static final Duration TIME = Duration.ofMillis(900);

    /** An example must be at least so far over its limit, or as far as the failure was, so that it is no mere rounding. */
    private static final double CLEARLY_OVER = 4;

    private final InputTrial trial;
    private final List<Literals.Variable> variables;
    private final List<Boolean> isWhole;
    private final long deadline = System.nanoTime() + TIME.toNanos();
    private long slowest;

    private Shrinker(InputTrial trial, List<Literals.Variable> variables) {
        this.trial = trial;
        this.variables = variables;
        isWhole = variables.stream().map(Literals.Variable::isWhole).toList();
    }

    /**
     * The input as code, and a comment with what came back. Empty if no single element is over its limit, or if the input stays
     * too large to print.
     *
     * @param trial it must refuse the inputs on which the operation has no meaning
     */
    public static Optional<String> example(
            Attempt failure, InputTrial trial, List<Literals.Variable> variables, Literals language) {
        if (!failure.hasFailed()) {
            return Optional.empty();
        }
        Attempt smallest = new Shrinker(trial, variables).shrink(failure);
        return language.declare(variables, smallest.inputs())
                .map(lines -> String.join("\n", lines) + "\n" + language.comment(outcome(smallest)));
    }

    /** Rounder values may let more be cut, so a second pass follows any that has changed something. */
    private Attempt shrink(Attempt failure) {
        BiFunction<Attempt, Simplification, Optional<Attempt>> attempt = (from, step) -> {
            List<Shaped> inputs = step.of(from);
            return inputs.equals(from.inputs())
                    ? Optional.empty()
                    : timed(inputs)
                            .filter(next ->
                                    next.failsLike(failure) && next.used() >= Math.min(CLEARLY_OVER, failure.used()));
        };
        Attempt once = Shrinking.shrink(failure, this::steps, attempt, this::hasTime);
        return once.equals(failure) ? once : Shrinking.shrink(once, this::steps, attempt, this::hasTime);
    }

    private Stream<Simplification> steps(Attempt failure) {
        boolean isAttention = failure.worst()
                .filter(worst -> worst.result() instanceof Attention)
                .isPresent();
        return Stream.concat(
                isAttention ? AttentionCut.all(failure) : new RowCuts(isWhole).of(failure),
                RounderValues.all(
                        failure,
                        variables.stream().map(Literals.Variable::format).toList(),
                        isWhole));
    }

    private Optional<Attempt> timed(List<Shaped> inputs) {
        long start = System.nanoTime();
        Optional<Attempt> attempt = trial.run(inputs);
        slowest = Math.max(slowest, System.nanoTime() - start);
        return attempt;
    }

    private boolean hasTime() {
        return System.nanoTime() + slowest < deadline;
    }

    private static String outcome(Attempt failure) {
        if (failure.worst().isEmpty()) {
            return failure.way();
        }
        Attempt.Worst worst = failure.worst().get();
        boolean isWide = worst.values().isWide();
        double value = worst.values().at(worst.index());
        String name = worst.result().resultName().isEmpty()
                ? "the result"
                : worst.result().resultName();
        String sizes = worst.result() instanceof Attention ? " of " + worst.result() : "";
        return "Element " + worst.index() + " of " + name + sizes + " is "
                + (Unwritten.is(value) ? "never written" : Literals.shortest(value, isWide)) + ", and should be "
                + Literals.shortest(worst.reference()[worst.index()], isWide) + ".";
    }
}
