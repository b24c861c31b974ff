package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Noise;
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
import java.util.function.DoublePredicate;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A result's values on a sample, with the arithmetic of comparing predictions to them. A slot is a position in the sample, and an
 * index one in the result. Values have an entry for every slot. Differences have one for each slot in use, and are relative to
 * the elements' sizes.
 */
public final class Observed {
    /** With this resolution, a NaN or an infinity that a prediction shares makes its odds five times better. */
    private static final double BROKEN_RESOLUTION = 0.25;

    public final Sample sample;

    private final Budget budget;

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
        this.budget = budget;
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

    /** How many results are separate evidence. Stalled sums all end at one value, and count once. Each zero and each NaN counts. */
    int distinctResults() {
        return broken.length
                + (int) (slots().filter(slot -> results[slot] == 0).count()
                        + slots().filter(slot -> results[slot] != 0)
                                .mapToDouble(
                                        slot -> Math.abs(Math.scalb(results[slot], -Math.getExponent(results[slot]))))
                                .distinct()
                                .count());
    }

    /** The direction in which drift and a wrong overall factor move all elements together. */
    public List<double[]> alongReference() {
        return Slope.basis(List.of(relative(references)));
    }

    /** The candidate that is nearest to the results. */
    double[] nearest(Stream<double[]> candidates) {
        return candidates.min(Comparator.comparingDouble(this::distanceTo)).orElseThrow();
    }

    /** For each slot in use, the number of its group, such as its row. */
    private int[] numbered(IntUnaryOperator key) {
        Map<Integer, Integer> numbers = new HashMap<>();
        return slots().map(
                        slot -> numbers.computeIfAbsent(key.applyAsInt(sample.indices[slot]), unused -> numbers.size()))
                .toArray();
    }

    Slope fit(double[] errors, double[] prediction, List<double[]> basis) {
        return Slope.fit(errors, prediction, basis, groupings);
    }

    /** The same for elements that differ only by a sign and a power of two, and so round alike. */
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

    /** The RMS distance from the results. */
    public double distanceTo(double[] values) {
        return distance(results, values);
    }

    /** The budget's scale, which is the typical error of an honest kernel, relative to the elements' sizes. */
    double typicalScale() {
        return typical(budget::scale);
    }

    /** The same for one part of that error. */
    double typicalNoise(ToDoubleFunction<Noise> part) {
        return typical(index -> part.applyAsDouble(budget.model.noise(index)));
    }

    /** The RMS of a figure relative to the elements' sizes. It is given in the oracle's unit, by an element's index. */
    double typical(IntToDoubleFunction figure) {
        return Math.sqrt(slots().map(slot -> sample.indices[slot])
                .mapToDouble(index -> Math.pow(figure.applyAsDouble(index) / budget.size(index), 2))
                .average()
                .orElse(0));
    }

    /** The slots in which none of the predictions has a value that passes the test. */
    static IntPredicate whereNone(List<double[]> predictions, DoublePredicate test) {
        return slot -> predictions.stream().noneMatch(values -> test.test(values[slot]));
    }

    boolean allFit(FloatFormat format) {
        return slots().allMatch(slot -> format.round(results[slot]) == results[slot]);
    }
}
