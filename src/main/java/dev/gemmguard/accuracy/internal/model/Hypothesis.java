package dev.gemmguard.accuracy.internal.model;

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
 * @param particulars what follows a fault's name, and differs from case to case
 * @param results the prediction, with no other error in it
 * @param runs the bits that whole kernels which do this would give; none where the prediction is all that is known
 * @param isRough whether only the shape of the predicted errors is known, and not their size
 * @param step the step of a formula that it is about, if it is about one
 * @param leastShare how much of the squared error it must explain to be named
 */
public record Hypothesis(
        Optional<Recipe> ran,
        String detail,
        String particulars,
        String advice,
        Supplier<double[]> results,
        Supplier<List<double[]>> runs,
        boolean isRough,
        Optional<String> step,
        double leastShare) {
    /** A prediction that knows every rounding reproduces a result if it explains this much. */
    public static final double REPRODUCED = 0.91;

    private static final String DECLARE =
            "If that is intended, declare that mode. If not, look for a flag or default that lowers precision.";

    public static Hypothesis fault(String what, String advice, Supplier<double[]> results) {
        return fault(what, "", advice, results);
    }

    public static Hypothesis fault(String what, String particulars, String advice, Supplier<double[]> results) {
        return new Hypothesis(
                Optional.empty(), what, particulars, advice, results, List::of, false, Optional.empty(), REPRODUCED);
    }

    public static Hypothesis arithmetic(Recipe ran, String how, Supplier<double[]> results) {
        return new Hypothesis(
                Optional.of(ran), how, "", DECLARE, results, List::of, false, Optional.empty(), REPRODUCED);
    }

    public Hypothesis withRuns(Supplier<List<double[]>> whole) {
        return new Hypothesis(ran, detail, particulars, advice, results, whole, isRough, step, leastShare);
    }

    public Hypothesis rough() {
        return new Hypothesis(ran, detail, particulars, advice, results, runs, true, step, leastShare);
    }

    public Hypothesis at(Optional<String> place, double share) {
        return new Hypothesis(ran, detail, particulars, advice, results, runs, isRough, place, share);
    }

    /** The same, with a later step applied to all that it predicts. */
    public Hypothesis then(UnaryOperator<double[]> later) {
        return new Hypothesis(
                ran,
                detail,
                particulars,
                advice,
                () -> later.apply(results.get()),
                () -> runs.get().stream().map(later).toList(),
                isRough,
                step,
                leastShare);
    }

    public boolean isArithmetic() {
        return ran.isPresent();
    }

    /** The mode that covers it. */
    public Optional<Recipe> mode() {
        return ran.map(recipe -> recipe.isPreset() ? recipe : recipe.simplest());
    }

    /** Completes the sentence "It looks like ...". */
    public String what() {
        return topic() + particulars;
    }

    public String topic() {
        return mode().map(Recipe::toString).orElse("") + detail;
    }
}
