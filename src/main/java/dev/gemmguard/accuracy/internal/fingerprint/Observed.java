package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A result's values on a sample, with the arithmetic of comparing predictions to them. Differences are relative to the elements' sizes. */
public final class Observed {
    /** An overflow that a prediction shares is worth about two bits. */
    private static final double BROKEN_RESOLUTION = 0.25;

    public final Sample sample;

    /** The sample's slots that are in use: live, finite, and no repeat of another up to sign and a power of two. */
    private final int[] slots;

    /** The live slots whose result is NaN or infinite. */
    private final int[] broken;

    private final double[] resolutions;
    private final double[] weights;
    private final List<int[]> groupings;
    private final double[] results;
    private final double[] references;

    public Observed(Budget budget, Dense result, Sample sample) {
        this.sample = sample;
        results = IntStream.of(sample.indices).mapToDouble(result::at).toArray();
        references = IntStream.of(sample.indices)
                .mapToDouble(index -> budget.values[index])
                .toArray();
        Set<List<Double>> seen = new HashSet<>();
        slots = IntStream.range(0, results.length)
                .filter(slot -> budget.isLive(sample.indices[slot])
                        && Double.isFinite(results[slot])
                        && seen.add(signature(slot)))
                .toArray();
        weights = IntStream.of(slots)
                .mapToDouble(slot -> budget.toUnits / budget.size(sample.indices[slot]))
                .toArray();
        broken = IntStream.range(0, results.length)
                .filter(slot -> budget.isLive(sample.indices[slot]) && !Double.isFinite(results[slot]))
                .toArray();
        resolutions = DoubleStream.concat(
                        IntStream.range(0, slots.length)
                                .mapToDouble(used -> weights[used]
                                        * halfStep(
                                                budget.mode,
                                                results[slots[used]],
                                                budget.size(sample.indices[slots[used]]) * budget.unit)),
                        IntStream.of(broken).mapToDouble(slot -> BROKEN_RESOLUTION))
                .toArray();
        int columns = budget.window.columns().length;
        groupings = List.of(numbered(index -> index / columns), numbered(index -> index % columns));
    }

    /** Half a last place of the result, or of a sum of the element's size. */
    private static double halfStep(Recipe mode, double result, double size) {
        return Math.max(
                Math.scalb(1.0, mode.result().exponentOf(result) - mode.result().bits()),
                Math.scalb(size, -mode.accumulator().bits() - 1));
    }

    /** How far some values are from the results, in the slots in use and then in the broken ones. */
    double[] misses(double[] values, List<double[]> ignored) {
        return DoubleStream.concat(
                        DoubleStream.of(Slope.without(difference(results, values), ignored))
                                .map(miss -> Double.isNaN(miss) ? Double.POSITIVE_INFINITY : Math.abs(miss)),
                        IntStream.of(broken)
                                .mapToDouble(slot -> Double.compare(values[slot], results[slot]) == 0 ? 0 : 1))
                .toArray();
    }

    /** For each of the {@link #misses}, the smallest that the result's format can show. */
    double[] resolutions() {
        return resolutions;
    }

    /** Sums that stall all end at one value, and are no more evidence than one of them. Zeros and NaNs are each their own. */
    int distinctResults() {
        return broken.length
                + (int) (slots().filter(slot -> results[slot] == 0).count()
                        + slots().filter(slot -> results[slot] != 0)
                                .mapToDouble(
                                        slot -> Math.abs(Math.scalb(results[slot], -Math.getExponent(results[slot]))))
                                .distinct()
                                .count());
    }

    /** The direction in which drift and a wrong scale move all elements together. */
    public List<double[]> alongReference() {
        return Slope.basis(List.of(relative(references)));
    }

    /** The candidate that is nearest to the results. */
    double[] nearest(Stream<double[]> candidates) {
        return candidates
                .min(Comparator.comparingDouble(values -> distance(results, values)))
                .orElseThrow();
    }

    private int[] numbered(IntUnaryOperator key) {
        Map<Integer, Integer> numbers = new HashMap<>();
        return slots().map(
                        slot -> numbers.computeIfAbsent(key.applyAsInt(sample.indices[slot]), unused -> numbers.size()))
                .toArray();
    }

    Slope fit(double[] errors, double[] prediction, List<double[]> basis) {
        return Slope.fit(errors, prediction, basis, groupings);
    }

    private List<Double> signature(int slot) {
        double scale = Math.copySign(FloatFormat.powerOfTwo(-Math.getExponent(references[slot])), references[slot]);
        return List.of(references[slot] * scale, results[slot] * scale);
    }

    public int count() {
        return slots.length;
    }

    public double[] results() {
        return results;
    }

    public double[] references() {
        return references;
    }

    IntStream slots() {
        return IntStream.of(slots);
    }

    double[] difference(double[] values, double[] from) {
        double[] difference = new double[slots.length];
        for (int used = 0; used < slots.length; used++) {
            difference[used] = (values[slots[used]] - from[slots[used]]) * weights[used];
        }
        return difference;
    }

    public double[] relative(double[] values) {
        return difference(values, new double[values.length]);
    }

    /** The RMS of a difference; infinite if it holds a NaN. */
    public double distance(double[] values, double[] from) {
        double distance = Slope.length(difference(values, from)) / Math.sqrt(count());
        return Double.isNaN(distance) ? Double.POSITIVE_INFINITY : distance;
    }

    /** The RMS of a figure that is in the oracle's unit, given the element's index. */
    double typical(Budget budget, IntToDoubleFunction figure) {
        return Math.sqrt(slots().map(slot -> sample.indices[slot])
                .mapToDouble(index -> Math.pow(figure.applyAsDouble(index) / budget.size(index), 2))
                .average()
                .orElse(0));
    }

    boolean allFit(FloatFormat format) {
        return slots().allMatch(slot -> format.round(results[slot]) == results[slot]);
    }
}
