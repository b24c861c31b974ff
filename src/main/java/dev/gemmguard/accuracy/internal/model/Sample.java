package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** A few elements of a result, which can be computed in any arithmetic and with any fault. */
public abstract class Sample {

    public final int[] indices;
    private final Map<List<?>, double[]> ideals = new ConcurrentHashMap<>();

    private final Map<List<Recipe>, List<double[]>> runs = new ConcurrentHashMap<>();

    protected Sample(int[] indices) {
        this.indices = indices;
    }

    /** With the mode's rounding of the operands, and no other error. */
    public final double[] ideal(Recipe mode) {
        return ideals.computeIfAbsent(List.of(mode.a(), mode.b(), mode.rounding()), unused -> computeIdeal(mode));
    }

    public abstract double[] computeIdeal(Recipe mode);

    /** What honest kernels of the mode return, one for each way of adding. */
    public final List<double[]> honest(Recipe mode) {
        return runs(mode, mode);
    }

    /** Whole kernels that round the operands as one mode does, and then add and store as another. */
    public final List<double[]> runs(Recipe operands, Recipe sums) {
        // Computed outside the map, whose lock would hold up the threads that share the work.
        List<double[]> known = runs.get(List.of(operands, sums));
        if (known == null) {
            known = computeRuns(operands, sums);
            runs.put(List.of(operands, sums), known);
        }
        return known;
    }

    public abstract List<double[]> computeRuns(Recipe operands, Recipe sums);

    /** Honest roundings between the products, each without any other error. One that fits is taken out of the errors. */
    public List<double[]> roundingsBetween(Recipe mode) {
        return List.of();
    }

    /** An operand's array read in the other order. */
    public List<Hypothesis> layouts(Recipe mode) {
        return List.of();
    }

    /** Sums that are narrower than the mode's. They are slow to compute. */
    public List<Hypothesis> narrowSums(Recipe mode) {
        return List.of();
    }

    /** Whether the format of the operands also holds values between two products. */
    public boolean roundsIntermediates() {
        return false;
    }

    /** Whether a few honest roundings make most of the sample's errors, which can then follow a prediction by chance. */
    public boolean hasFewCauses(Recipe mode) {
        return false;
    }

    /** Faults that can be small enough to hide inside a budget, in a kernel that rounds its operands as the mode does. */
    public List<Hypothesis> subtleFaults(Recipe mode) {
        return List.of();
    }

    /** What goes wrong with codes, scales and FP8 sums; none where the mode and the operands have no such things. */
    public List<Hypothesis> quantisationFaults(Recipe mode) {
        return List.of();
    }

    /** What else may explain a failure. */
    public List<Hypothesis> faults(Recipe mode) {
        return List.of();
    }

    /** Whether {@link #ideal} can take a mode that quantises, so that a failure may be put down to one. */
    public boolean canBeQuantised() {
        return false;
    }

    /**
     * The causes of a failure, where the operation has its own in place of the usual formats and {@link #faults}. It gets the
     * results, so that it can rule most out without computing them.
     */
    public Optional<OwnCauses> causes(Recipe mode, double[] results) {
        return Optional.empty();
    }

    /** Forms that can give a NaN or an infinity where the reference has none, the likeliest first. */
    public List<Hypothesis> breakdowns(Recipe mode, double[] results) {
        return List.of();
    }

    /** Sentences that show the inputs in an element's row. */
    public List<String> inputsAt(int index) {
        return List.of();
    }

    /** What keeps {@link #causes} from being tried. */
    public Optional<String> whyNoCauses() {
        return Optional.empty();
    }

    /** As {@link #ideal}, with subnormal operands and results flushed to zero. */
    public double[] flushed(Recipe mode) {
        return ideal(mode);
    }
}
