package dev.gemmguard.suite.internal.search;

import dev.gemmguard.accuracy.internal.formula.PlainForm;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Puts rows into a formula's usual inputs, and takes out again those on which no kernel can be judged. */
final class PageMaker {
    /** Rows or elements are replaced so many times before the page is split. */
    private static final int MENDS = 3;

    /**
     * One row of some inputs, by their indices.
     *
     * @param peak the place of its ruling element, or -1
     */
    record Row(EdgePage.Label label, Map<Integer, double[]> values, int peak) {}

    final FormulaShape shape;
    final PlainForm plain;
    final FloatFormat format;
    final int rows;
    final int length;
    private final boolean isElementwise;
    private final Optional<List<Dense>> usual;

    PageMaker(FormulaShape shape, PlainForm plain, FloatFormat format, List<Dense> normal) {
        this.shape = shape;
        this.plain = plain;
        this.format = format;
        rows = shape.size().rows();
        length = shape.size().columns();
        isElementwise = shape.isElementwise();
        usual = mended(normal).or(() -> mended(withoutSigns(normal)));
    }

    /** Normal values, or their magnitudes where the formula takes no others. */
    Optional<List<Dense>> usual() {
        return usual;
    }

    private List<Dense> withoutSigns(List<Dense> inputs) {
        List<Dense> positive = new ArrayList<>(inputs);
        for (int input : shape.varied()) {
            positive.set(
                    input, inputs.get(input).map(inputs.get(input).isWide(), value -> stored(input, Math.abs(value))));
        }
        return positive;
    }

    /** The nearest value that an input can take. */
    double stored(int input, double value) {
        boolean isMask = value == Double.NEGATIVE_INFINITY;
        return isMask ? value : shape.inputs().get(input).allowed().nearest(format.saturate(value), format);
    }

    /** The inputs with the rows in their first places, whether or not the formula works on them. */
    List<Dense> fill(List<Row> given) {
        List<Dense> base = usual.orElseThrow();
        double[][] all = base.stream().map(Dense::toDoubles).toArray(double[][]::new);
        for (int row = 0; row < given.size(); row++) {
            for (Map.Entry<Integer, double[]> own : given.get(row).values().entrySet()) {
                for (int place = 0; place < length; place++) {
                    all[own.getKey()][row * length + place] = stored(own.getKey(), own.getValue()[place]);
                }
            }
            // Every other confident prediction is a right one.
            if (given.get(row).peak() >= 0 && row % 2 == 0) {
                aimTargets(all, row, given.get(row).peak());
            }
        }
        return like(base, all);
    }

    private void aimTargets(double[][] all, int row, int place) {
        for (Node input : shape.inputs()) {
            if (input.op instanceof Op.Input own
                    && own.domain() == Domain.INDEX
                    && own.bound() == length
                    && input.count() == rows) {
                all[own.index()][row] = place;
            }
        }
    }

    private List<Dense> like(List<Dense> models, double[][] values) {
        return IntStream.range(0, models.size())
                .mapToObj(input -> Dense.wrap(
                                models.get(input).rows(), models.get(input).columns(), values[input])
                        .stored(models.get(input).isWide()))
                .toList();
    }

    /** Pages that hold those of the rows on which the formula works. There may be no more rows than an input has. */
    List<EdgePage> pages(List<Row> given) {
        List<Row> kept = given;
        for (int round = 0; round < MENDS && !kept.isEmpty(); round++) {
            List<Dense> inputs = fill(kept);
            if (isElementwise) {
                return mended(inputs).map(mended -> page(mended, given)).stream()
                        .toList();
            }
            List<BitSet> unfit = plain.unfit(inputs);
            if (unfit.stream().allMatch(BitSet::isEmpty)) {
                return List.of(page(inputs, kept));
            }
            List<Row> others = without(kept, rowsOf(unfit));
            // Where rows affect one another, an unfit result does not say whose fault it is.
            if (others.size() == kept.size() || (others.isEmpty() && kept.size() < rows)) {
                break;
            }
            kept = others;
        }
        if (kept.size() <= 1) {
            return List.of();
        }
        List<EdgePage> halves = new ArrayList<>(pages(kept.subList(0, kept.size() / 2)));
        halves.addAll(pages(kept.subList(kept.size() / 2, kept.size())));
        return halves;
    }

    private EdgePage page(List<Dense> inputs, List<Row> held) {
        return new EdgePage(inputs, rows, held.stream().map(Row::label).toList());
    }

    private static List<Row> without(List<Row> all, BitSet dropped) {
        return IntStream.range(0, all.size())
                .filter(row -> !dropped.get(row))
                .mapToObj(all::get)
                .toList();
    }

    /** The rows of the unfit elements, in those results that have the inputs' rows. None if all rows are unfit. */
    private BitSet rowsOf(List<BitSet> unfit) {
        BitSet found = new BitSet();
        for (int result = 0; result < unfit.size(); result++) {
            int count = shape.results().get(result).count();
            if (count % rows == 0 && unfit.get(result).cardinality() < count) {
                unfit.get(result).stream().forEach(index -> found.set(index / (count / rows)));
            }
        }
        return found;
    }

    /** In a function of each element, a fit element takes the place of each unfit one. */
    private Optional<List<Dense>> mended(List<Dense> given) {
        List<Dense> inputs = given;
        for (int round = 0; round < MENDS; round++) {
            BitSet unfit = new BitSet();
            plain.unfit(inputs).forEach(unfit::or);
            if (unfit.isEmpty()) {
                return Optional.of(inputs);
            }
            if (!isElementwise || unfit.cardinality() == rows * length) {
                break;
            }
            inputs = replaced(inputs, unfit);
        }
        return Optional.empty();
    }

    private List<Dense> replaced(List<Dense> inputs, BitSet unfit) {
        double[][] all = inputs.stream().map(Dense::toDoubles).toArray(double[][]::new);
        unfit.stream().forEach(index -> {
            int before = unfit.previousClearBit(index);
            int fit = before >= 0 ? before : unfit.nextClearBit(index);
            shape.varied().forEach(input -> all[input][index] = all[input][fit]);
        });
        return like(inputs, all);
    }
}
