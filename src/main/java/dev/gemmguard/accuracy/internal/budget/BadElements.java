package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Where a failed result's bad elements lie. */
public final class BadElements {
    private static final int MAP_CELLS = 48;

    /** So many of the checked elements show which indices were checked along each axis. */
    private static final int SAMPLE = 1 << 16;

    private static final double NEARLY_ALL = 0.9;

    /** Fewer checked indices do not speak for a longer axis. */
    private static final int FEWEST_TO_SPAN = 32;

    public final BitSet indices;
    private final Window window;
    private final int checked;

    private BadElements(BitSet indices, Window window, int checked) {
        this.indices = indices;
        this.window = window;
        this.checked = checked;
    }

    /**
     * The elements over the limit on one element. Failing that, those that most raise the RMS or the bias, whose errors are over
     * the given scales or over the RMS limit. Failing that too, all that have an error.
     */
    public static BadElements of(
            Budget budget, Dense result, double leastScales, BitSet excused, boolean overflowIsBad) {
        double large = Math.min(budget.tolerance.get(Limit.RMS_HEADROOM), leastScales);
        for (double limit : new double[] {budget.maxLimit, large, 0}) {
            BitSet bad = Spread.where(result.size(), index -> isBad(budget, result, index, limit, overflowIsBad));
            bad.andNot(excused);
            if (!bad.isEmpty()) {
                return new BadElements(bad, budget.window, result.size());
            }
        }
        return new BadElements(excused, budget.window, result.size());
    }

    private static boolean isBad(Budget budget, Dense result, int index, double scales, boolean overflowIsBad) {
        double value = result.at(index);
        double error = Math.abs(value - budget.values[index]);
        if (budget.overflows(index, value)) {
            return overflowIsBad;
        }
        if (!Double.isFinite(error)) {
            return !budget.propagates(index, value);
        }
        if (budget.isExact) {
            return !budget.isExactly(index, result);
        }
        return budget.capsUsed(index, error) > 1 || error * budget.toUnits > scales * budget.scale(index);
    }

    public String location() {
        List<String> axes = window.of().axes();
        List<BitSet> bad = coordinates(indices.stream());
        List<BitSet> seen = coordinates(IntStream.of(Spread.indices(checked, SAMPLE)));
        List<String> places = IntStream.range(0, axes.size())
                .filter(axis -> axes.size() == 2 || !spans(bad.get(axis), seen.get(axis), axis))
                .mapToObj(
                        axis -> counted(axes.get(axis), bad.get(axis).cardinality()) + " " + Text.ranges(bad.get(axis)))
                .toList();
        return indices.cardinality() + " of " + checked + (checked < window.wholeSize() ? " rechecked" : "")
                + " elements " + (indices.cardinality() == 1 ? "is bad, " : "are bad, ")
                + (IntStream.range(0, axes.size()).allMatch(axis -> spans(bad.get(axis), seen.get(axis), axis))
                        ? "all over the result."
                        : "in " + String.join(" and ", places) + ".");
    }

    /** The name of an axis, in the plural where that is due. A single letter has none. */
    private static String counted(String axis, int count) {
        if (count == 1 || axis.length() == 1) {
            return axis;
        }
        return axis.replaceFirst("y$", "ie") + (axis.endsWith("ch") ? "es" : "s");
    }

    /** Per axis, the indices that some elements have. */
    private List<BitSet> coordinates(IntStream elements) {
        List<BitSet> sets =
                Stream.generate(BitSet::new).limit(window.of().axes().size()).toList();
        elements.mapToObj(window::coordinates)
                .forEach(at -> IntStream.range(0, at.length)
                        .forEach(axis -> sets.get(axis).set(at[axis])));
        return sets;
    }

    /** Whether nearly all that was checked along an axis is bad, and that reaches from one end to the other. */
    private boolean spans(BitSet bad, BitSet seen, int axis) {
        int size = window.of().resultSizes().get(axis);
        return bad.cardinality() > NEARLY_ALL * seen.cardinality()
                && seen.get(0)
                && seen.get(size - 1)
                && seen.cardinality() >= Math.min(size, FEWEST_TO_SPAN);
    }

    /** Rows of cells: 0 for no bad element, up to 9 for nothing else, and a space where nothing was checked exactly. */
    public List<String> map() {
        Size part = window.of().partSize();
        int rows = window.of().parts() * part.rows();
        int height = Math.min(MAP_CELLS, rows);
        int width = Math.min(MAP_CELLS, part.columns());
        long[][] all = new long[height][width];
        long[][] bad = new long[height][width];
        for (int index = 0; index < checked; index++) {
            int y = (int) (((long) window.part(index) * part.rows() + window.row(index)) * height / rows);
            int x = (int) ((long) window.column(index) * width / part.columns());
            all[y][x]++;
            bad[y][x] += indices.get(index) ? 1 : 0;
        }
        return IntStream.range(0, height)
                .mapToObj(y -> IntStream.range(0, width)
                        .mapToObj(
                                x -> all[y][x] == 0 ? " " : Long.toString((9 * bad[y][x] + all[y][x] - 1) / all[y][x]))
                        .collect(Collectors.joining()))
                .toList();
    }
}
