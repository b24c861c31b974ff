package dev.gemmguard.suite.internal.search;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.verdict.Judge;
import dev.gemmguard.accuracy.internal.verdict.WorstElement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;

/**
 * What came of one call of a kernel. Only the limits on single elements apply, because its inputs were chosen.
 *
 * @param way how it failed, without any particulars; empty if it did not
 * @param used the share of its limit that the worst element takes
 * @param results the kernel's; none if it threw or misbehaved
 * @param worst the result that has the worst element
 */
public record Attempt(
        List<Shaped> inputs, Outcome outcome, String way, double used, List<Dense> results, Optional<Worst> worst) {
    /** One result beside its reference, with the flat index of its worst element. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Worst(Computation result, Dense values, double[] reference, int index) {
        /** The row that the element belongs to, if the result has one for each of so many. */
        public Optional<Integer> row(int rows) {
            return values.size() % rows == 0 ? Optional.of(index / (values.size() / rows)) : Optional.empty();
        }
    }

    /** The message is the kernel's exception, or what it did to an input. */
    public static Attempt misbehaved(List<Shaped> inputs, String message) {
        return new Attempt(inputs, Outcome.FAILED, message, Double.POSITIVE_INFINITY, List.of(), Optional.empty());
    }

    /** Each result has its own mode. */
    public static Attempt judged(
            List<Shaped> shown,
            Computation computation,
            List<Dense> inputs,
            List<Dense> results,
            IntFunction<Recipe> modes,
            Function<Recipe, Tolerance> tolerances) {
        List<Oracle> oracles = Oracles.ofEach(computation, inputs);
        List<Computation> parts = computation.results();
        List<Attempt> each = new ArrayList<>();
        for (int at = 0; at < parts.size(); at++) {
            Recipe mode = modes.apply(at);
            Dense values = parts.get(at).judgedPart(results.get(at), inputs);
            WorstElement element = Judge.worstElement(
                    oracles.get(at), values, mode, tolerances.apply(mode).withoutCaps());
            Worst worst = new Worst(parts.get(at), values, oracles.get(at).values(mode), element.index());
            each.add(new Attempt(
                    shown, outcomeOf(element), wayOf(element), element.used(), results, Optional.of(worst)));
        }
        return Collections.max(each, Comparator.comparing(Attempt::outcome).thenComparingDouble(Attempt::used));
    }

    private static Outcome outcomeOf(WorstElement element) {
        if (!element.findings().isEmpty()) {
            return Outcome.FAILED;
        }
        return element.whyUndecided().isPresent() ? Outcome.UNDECIDED : Outcome.PASSED;
    }

    private static String wayOf(WorstElement element) {
        return element.findings().isEmpty()
                ? ""
                : element.findings().get(0).cause().toString();
    }

    public boolean hasFailed() {
        return outcome == Outcome.FAILED;
    }

    /** Sizes, places and lines in a message may differ. */
    public boolean failsLike(Attempt other) {
        return hasFailed() && withoutNumbers(way).equals(withoutNumbers(other.way));
    }

    private static String withoutNumbers(String text) {
        return text.replaceAll("-?\\d[\\d.eE-]*", "");
    }
}
