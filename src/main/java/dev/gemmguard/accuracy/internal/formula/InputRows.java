package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** The inputs that lie in the same row as an element of a result, in words. */
final class InputRows {
    private static final int MOST_INPUTS = 3;
    private static final int SHOWN_VALUES = 6;
    private static final int DIGITS = 6;

    private InputRows() {}

    /** An input has such a row if it has as many rows as the result, or one for each of its elements. */
    static List<String> at(Node root, int index, List<Dense> inputs) {
        List<String> lines = new ArrayList<>();
        for (Node node : Graph.steps(List.of(root))) {
            if (node.op instanceof Op.Input input && node.rank() > 0 && !node.isWhole && lines.size() < MOST_INPUTS) {
                List<Integer> rows = Sizes.squeezed(Sizes.withoutLast(node.sizes, 1));
                if (rows.equals(Sizes.squeezed(root.sizes))) {
                    lines.add(row(node, inputs.get(input.index()), index, 0));
                } else if (rows.equals(Sizes.squeezed(Sizes.withoutLast(root.sizes, 1)))
                        && (!rows.isEmpty() || node.length() == root.length())) {
                    int column = node.length() == root.length() ? index % root.length() : 0;
                    lines.add(row(node, inputs.get(input.index()), index / root.length(), column));
                }
            }
        }
        return lines;
    }

    private static String row(Node input, Dense all, int row, int column) {
        double[] values = IntStream.range(0, input.length())
                .mapToDouble(at -> all.at(row * input.length() + at))
                .toArray();
        DoubleSummaryStatistics finite =
                DoubleStream.of(values).filter(Double::isFinite).summaryStatistics();
        int from = Math.max(0, Math.min(column, values.length - SHOWN_VALUES));
        int to = Math.min(values.length, from + SHOWN_VALUES);
        long others = values.length - finite.getCount();
        return "In the first such row, " + input + "[" + place(input, row) + from + ":" + to + "] is "
                + IntStream.range(from, to)
                        .mapToObj(at -> Text.digits(values[at], DIGITS))
                        .collect(Collectors.joining(", "))
                + (finite.getCount() == 0
                        ? ""
                        : "; the row runs from " + Text.digits(finite.getMin(), DIGITS) + " to "
                                + Text.digits(finite.getMax(), DIGITS))
                + (others == 0 ? "." : "; NaN or infinite: " + others + " of " + values.length + ".");
    }

    private static String place(Node input, int row) {
        Deque<String> indices = new ArrayDeque<>();
        int rest = row;
        for (int axis = input.rank() - 2; axis >= 0; axis--) {
            indices.push(rest % input.size(axis) + ", ");
            rest /= input.size(axis);
        }
        return String.join("", indices);
    }
}
