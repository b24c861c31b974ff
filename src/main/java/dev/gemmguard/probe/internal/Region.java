package dev.gemmguard.probe.internal;

import java.util.BitSet;
import java.util.Collection;

/** The elements that gave some answer, as the rows, columns and positions along k that they touch. */
final class Region {
    final BitSet rows = new BitSet();
    final BitSet columns = new BitSet();
    final BitSet positions = new BitSet();
    long elements;
    /** Whether the positions alone explain which elements are in the region. */
    boolean followsPositions;

    /** Slots never overlap, so a slot whose first position is here has been added whole. */
    void add(int row, int column, int[] slot) {
        rows.set(row);
        columns.set(column);
        elements++;
        if (!positions.get(slot[0])) {
            for (int position : slot) {
                positions.set(position);
            }
        }
    }

    static Region of(Collection<Answer> answers) {
        Region union = new Region();
        for (Answer answer : answers) {
            union.rows.or(answer.region().rows);
            union.columns.or(answer.region().columns);
            union.positions.or(answer.region().positions);
            union.elements += answer.region().elements;
        }
        return union;
    }

    /** The region of {@code some} answers, set against the {@code others} from the same experiments. */
    static Region of(Collection<Answer> some, Collection<Answer> others) {
        Region region = of(some);
        BitSet elsewhere = of(others).positions;
        int first = region.positions.nextSetBit(0);
        // One stretch in which nothing else was seen, or scattered positions that never gave another answer.
        boolean isStretch =
                first >= 0 && elsewhere.get(first, region.positions.length()).isEmpty();
        boolean isRepeated =
                region.elements >= 2L * region.positions.cardinality() && !region.positions.intersects(elsewhere);
        region.followsPositions = !others.isEmpty() && (isStretch || isRepeated);
        return region;
    }
}
