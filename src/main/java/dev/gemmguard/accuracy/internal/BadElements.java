package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Where a failed result's bad elements lie. */
final class BadElements {
    private static final int MAP_CELLS = 48;

    final BitSet indices;
    private final Window window;
    private final int checked;

    private BadElements(BitSet indices, Window window, int checked) {
        this.indices = indices;
        this.window = window;
        this.checked = checked;
    }

    /** The elements over the limit for one element, or failing that, those that most raise the RMS or the bias. */
    static BadElements of(Budget budget, Dense result, Standing standing) {
        BitSet bad = new BitSet();
        for (double limit :
                new double[] {budget.maxLimit, Math.min(budget.tolerance.get(Limit.RMS_HEADROOM), standing.rms()), 0}) {
            bad = Spread.where(result.size(), index -> {
                double error = Math.abs(result.at(index) - budget.values[index]);
                return !Double.isFinite(error)
                        ? !budget.propagates(index, result.at(index))
                        : budget.capsUsed(index, error) > 1 || error * budget.toUnits > limit * budget.scale(index);
            });
            bad.andNot(standing.excused());
            if (!bad.isEmpty()) {
                break;
            }
        }
        return new BadElements(bad.isEmpty() ? standing.excused() : bad, budget.reference.window, result.size());
    }

    String location() {
        BitSet rows = new BitSet();
        BitSet columns = new BitSet();
        indices.stream().forEach(index -> {
            rows.set(window.row(index));
            columns.set(window.column(index));
        });
        String count = indices.cardinality() + " of " + checked
                + (checked < window.whole().elements() ? " rechecked" : "") + " elements "
                + (indices.cardinality() == 1 ? "is bad, " : "are bad, ");
        boolean everyRow = spans(rows, window.rows(), window.whole().rows());
        boolean everyColumn = spans(columns, window.columns(), window.whole().columns());
        return count
                + (everyRow && everyColumn
                        ? "all over the result."
                        : "in " + (rows.cardinality() == 1 ? "row " : "rows ") + Text.ranges(rows) + " and "
                                + (columns.cardinality() == 1 ? "column " : "columns ") + Text.ranges(columns) + ".");
    }

    /** Whether nearly all of the checked lines are bad, and those reach from one edge of the result to the other. */
    private static boolean spans(BitSet bad, int[] checkedLines, int size) {
        return bad.cardinality() > 0.9 * checkedLines.length
                && checkedLines[0] == 0
                && checkedLines[checkedLines.length - 1] == size - 1
                && checkedLines.length >= Math.min(size, 32);
    }

    /** Rows of cells: 0 for no bad element, up to 9 for nothing else, and a space where nothing was checked exactly. */
    List<String> map() {
        int height = Math.min(MAP_CELLS, window.whole().rows());
        int width = Math.min(MAP_CELLS, window.whole().columns());
        long[][] all = new long[height][width];
        long[][] bad = new long[height][width];
        for (int index = 0; index < checked; index++) {
            int y = (int) ((long) window.row(index) * height / window.whole().rows());
            int x = (int) ((long) window.column(index) * width / window.whole().columns());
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
