package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A few elements of a result, which can be computed in any arithmetic and with any fault. */
abstract class Sample {
    /**
     * Something that a kernel may have done, and the results that it gives. Most are never named, and spelling a mode is slow.
     *
     * @param ran the arithmetic, if it is a kind of arithmetic
     * @param detail the fault, or what follows the arithmetic's name
     */
    record Hypothesis(Optional<Recipe> ran, String detail, String advice, Supplier<double[]> results) {
        static Hypothesis fault(String what, String advice, Supplier<double[]> results) {
            return new Hypothesis(Optional.empty(), what, advice, results);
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

    final int[] indices;
    private final Map<List<?>, double[]> ideals = new ConcurrentHashMap<>();

    private final Map<Recipe, List<double[]>> honest = new ConcurrentHashMap<>();

    Sample(int[] indices) {
        this.indices = indices;
    }

    /** With the mode's rounding of the operands, and no other error. */
    final double[] ideal(Recipe mode) {
        return ideals.computeIfAbsent(List.of(mode.a(), mode.b(), mode.rounding()), unused -> computeIdeal(mode));
    }

    abstract double[] computeIdeal(Recipe mode);

    /** What honest kernels of the mode return, one for each way of adding. */
    final List<double[]> honest(Recipe mode) {
        return honest.computeIfAbsent(mode, this::computeHonest);
    }

    abstract List<double[]> computeHonest(Recipe mode);

    /** Whether the format of the operands also holds values between two products. */
    boolean roundsIntermediates() {
        return false;
    }

    /** Whether a few honest roundings make most of the sample's errors, which can then follow a prediction by chance. */
    boolean hasFewCauses(Recipe mode) {
        return false;
    }

    /** Faults that can be small enough to hide inside a budget, in a kernel that rounds its operands as the mode does. */
    List<Hypothesis> subtleFaults(Recipe mode) {
        return List.of();
    }

    /** What goes wrong with codes, scales and FP8 sums; none where the mode and the operands have no such things. */
    List<Hypothesis> quantisationFaults(Recipe mode) {
        return List.of();
    }

    /** What else may explain a failure. */
    List<Hypothesis> faults(Recipe mode) {
        return List.of();
    }

    /** As {@link #ideal}, with subnormal operands and results flushed to zero. */
    double[] flushed(Recipe mode) {
        return ideal(mode);
    }
}
