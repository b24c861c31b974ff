package dev.gemmguard.probe.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.product.ConvGeometry;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * An operation as one plain product whose operands can be set freely. The parts are stacked by rows and share one B. Of a
 * convolution's output pixels, only those are used whose input pixels do not overlap.
 */
final class View {
    private final Lowering lowering;
    private final int[] rows;
    private final int[] positions;

    View(Lowering lowering) {
        this.lowering = lowering;
        Dims part = lowering.shape();
        if (lowering instanceof ConvGeometry) {
            IntFunction<IntStream> inside =
                    row -> IntStream.range(0, part.k()).filter(tap -> lowering.indexInA(0, row, tap) >= 0);
            int fullest = IntStream.range(0, part.m())
                    .boxed()
                    .max(Comparator.comparingLong(row -> inside.apply(row).count()))
                    .orElseThrow();
            positions = inside.apply(fullest).toArray();
            if (positions.length == 0) {
                throw new GemmGuardException(lowering + ": no output reads the image, so there is nothing to probe");
            }
            rows = disjointRows(part.m());
        } else {
            rows = IntStream.range(0, part.m()).toArray();
            positions = IntStream.range(0, part.k()).toArray();
        }
    }

    private int[] disjointRows(int count) {
        BitSet taken = new BitSet();
        IntStream.Builder chosen = IntStream.builder();
        for (int pixel = 0; pixel < count; pixel++) {
            int row = pixel;
            if (Arrays.stream(positions)
                    .map(tap -> lowering.indexInA(0, row, tap))
                    .allMatch(index -> index >= 0 && !taken.get(index))) {
                Arrays.stream(positions).forEach(tap -> taken.set(lowering.indexInA(0, row, tap)));
                chosen.add(row);
            }
        }
        return chosen.build().toArray();
    }

    Lowering lowering() {
        return lowering;
    }

    Dims shape() {
        return new Dims(lowering.parts() * rows.length, lowering.shape().n(), positions.length);
    }

    Dense raiseA(Dense a) {
        if (lowering.isPlain()) {
            return a;
        }
        Size size = Size.of(lowering.sizesOfA());
        double[] values = new double[size.elements()];
        for (int index = 0; index < a.size(); index++) {
            int row = index / a.columns();
            values[lowering.indexInA(row / rows.length, rows[row % rows.length], positions[index % a.columns()])] =
                    a.at(index);
        }
        return Dense.wrap(size.rows(), size.columns(), values).stored(a.isWide());
    }

    Dense raiseB(Dense b) {
        if (lowering.isPlain()) {
            return b;
        }
        Size size = Size.of(lowering.sizesOfB());
        double[] values = new double[size.elements()];
        for (int part = 0; part < lowering.parts(); part++) {
            for (int index = 0; index < b.size(); index++) {
                values[lowering.indexInB(part, positions[index / b.columns()], index % b.columns())] = b.at(index);
            }
        }
        return Dense.wrap(size.rows(), size.columns(), values).stored(b.isWide());
    }

    Dense lowerC(Dense c) {
        return lowering.isPlain()
                ? c
                : Dense.generate(
                        shape().m(),
                        shape().n(),
                        c.isWide(),
                        (row, column) -> c.at(lowering.indexInC(row / rows.length, rows[row % rows.length], column)));
    }

    /** The place in the operation's own terms, leaving out any dimension that the region spans. */
    String locate(Region region, BitSet testedPositions) {
        BitSet parts = new BitSet();
        BitSet ownRows = new BitSet();
        BitSet ownPositions = new BitSet();
        region.rows.stream().forEach(row -> {
            parts.set(row / rows.length);
            ownRows.set(rows[row % rows.length]);
        });
        region.positions.stream().forEach(position -> ownPositions.set(positions[position]));
        List<String> places = new ArrayList<>();
        if (parts.cardinality() < lowering.parts()) {
            places.add(lowering.partName(0).replace("0", Text.ranges(parts)));
        }
        // Each element tests one place along k, so a stretch of k is met by only some rows and columns, and the
        // reverse.
        boolean someRows = ownRows.cardinality() < rows.length;
        boolean someColumns = region.columns.cardinality() < shape().n();
        boolean somePositions = region.positions.cardinality() < testedPositions.cardinality();
        String rowsText = "rows " + Text.ranges(ownRows);
        String columnsText = "columns " + Text.ranges(region.columns);
        if (region.followsPositions) {
            places.add("k = " + ownPositions.nextSetBit(0) + " to " + (ownPositions.length() - 1)
                    + (ownPositions.cardinality() < ownPositions.length() - ownPositions.nextSetBit(0)
                            ? " (" + ownPositions.cardinality() + " positions seen)"
                            : ""));
        } else {
            if (someRows) {
                places.add(rowsText);
            }
            if (someColumns) {
                places.add(columnsText);
            }
            if (somePositions && places.isEmpty()) {
                places.add("k = " + Text.ranges(ownPositions));
            }
        }
        return places.isEmpty() ? "all over the product" : "in " + String.join(", ", places);
    }

    List<String> limits() {
        List<String> limits = new ArrayList<>();
        if (rows.length < lowering.shape().m()) {
            limits.add("covered " + rows.length + " of " + lowering.shape().m()
                    + " output pixels: those whose inputs do not overlap");
        }
        if (positions.length < lowering.shape().k()) {
            limits.add("covered " + positions.length + " of " + lowering.shape().k()
                    + " kernel taps: the others lie in the padding");
        }
        return limits;
    }
}
