package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * Something that a kernel may have done, with what it predicts on a sample. Most are never named, and spelling a mode is slow.
 *
 * @param ran the arithmetic, if it is a kind of arithmetic
 * @param detail the fault, or what follows the arithmetic's name
 * @param results the prediction, with no other error in it
 * @param runs the bits that whole kernels which do this would give; none where the prediction is all that is known
 * @param isRough whether only the shape of the predicted errors is known, and not their size
 */
record Hypothesis(
        Optional<Recipe> ran,
        String detail,
        String advice,
        Supplier<double[]> results,
        Supplier<List<double[]>> runs,
        boolean isRough) {
    private static final String DECLARE =
            "If that is intended, declare that mode. If not, look for a flag or default that lowers precision.";

    static Hypothesis fault(String what, String advice, Supplier<double[]> results) {
        return new Hypothesis(Optional.empty(), what, advice, results, List::of, false);
    }

    static Hypothesis arithmetic(Recipe ran, String how, Supplier<double[]> results) {
        return new Hypothesis(Optional.of(ran), how, DECLARE, results, List::of, false);
    }

    Hypothesis withRuns(Supplier<List<double[]>> whole) {
        return new Hypothesis(ran, detail, advice, results, whole, isRough);
    }

    Hypothesis rough() {
        return new Hypothesis(ran, detail, advice, results, runs, true);
    }

    /** The same, with a later step applied to all that it predicts. */
    Hypothesis then(UnaryOperator<double[]> step) {
        return new Hypothesis(
                ran,
                detail,
                advice,
                () -> step.apply(results.get()),
                () -> runs.get().stream().map(step).toList(),
                isRough);
    }

    boolean isArithmetic() {
        return ran.isPresent();
    }

    /** The mode that covers it. */
    Optional<Recipe> mode() {
        return ran.map(recipe -> recipe.isPreset() ? recipe : recipe.simplest());
    }

    /** Completes the sentence "It looks like ...". */
    String what() {
        return mode().map(Recipe::toString).orElse("") + detail;
    }
}
