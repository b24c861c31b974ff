package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.numbers.core.Norm;

/**
 * The least scale of each element in a row. An FFT, a scan or a chunked form errs in proportion to an element's neighbours, so
 * a result of sums that can cancel may have its row's typical error. A function of such a sum keeps its relative accuracy.
 */
final class RowScales {
    /** Three FFTs lose about 3 roundoffs of a row's RMS. The cap keeps a narrow format's roundings out of the typical error. */
    private static final double MOST_ROUNDOFFS = 16;

    private final Scales scales;
    private final int length;
    private final double roundoff;
    private final boolean applies;
    private final Map<Integer, Double> byRow = new ConcurrentHashMap<>();

    RowScales(Node root, Scales scales, Recipe mode) {
        this.scales = scales;
        length = root.length();
        roundoff = mode.stepFormat().unitRoundoff();
        Signs signs = new Signs();
        applies = !root.isWhole
                && Graph.order(List.of(root), node -> false, RowScales::factorsAndTerms).stream()
                        .anyMatch(node -> Graph.terms(node) > 1 && !node.isWhole && !signs.isNeverNegative(node));
    }

    /** The arguments in which a step is linear. */
    private static List<Node> factorsAndTerms(Node node) {
        if (node.op instanceof Op.Apply apply) {
            Fn function = apply.function();
            boolean isLinear =
                    List.of(Fn.ADD, Fn.SUBTRACT, Fn.NEGATE, Fn.MULTIPLY).contains(function);
            return isLinear ? node.args : node.args.subList(0, function == Fn.DIVIDE ? 1 : 0);
        } else if (node.op instanceof Op.Where) {
            return node.args.subList(1, 3);
        }
        return node.op.onlyMoves() && !(node.op instanceof Op.Largest) ? node.needs() : List.of();
    }

    double least(int index) {
        return applies ? byRow.computeIfAbsent(index / length, this::ofRow) : 0;
    }

    private double ofRow(int row) {
        int start = row * length;
        double[] finite = Arrays.stream(scales.values, start, start + length)
                .filter(Double::isFinite)
                .toArray();
        double size = finite.length == 0 ? 0 : Norm.L2.of(finite) / Math.sqrt(finite.length);
        return Math.min(
                Medians.of(Arrays.stream(scales.deviations, start, start + length)), MOST_ROUNDOFFS * roundoff * size);
    }
}
