package dev.gemmguard.accuracy.internal.reference;

import java.util.BitSet;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Picks indices evenly, without falling into step with a matrix's rows or tiles. */
public final class Spread {
    private Spread() {}

    /** At most {@code count} of the indices below {@code size}: the first, the last, and one from each stretch between. */
    public static int[] indices(int size, int count) {
        if (size <= count) {
            return IntStream.range(0, size).toArray();
        }
        if (count == 1) {
            return new int[] {size - 1};
        }
        Random random = new Random(size);
        int[] chosen = new int[count];
        for (int slot = 1; slot < count - 1; slot++) {
            int from = (int) ((long) slot * size / count);
            chosen[slot] = from + random.nextInt((int) ((slot + 1L) * size / count) - from);
        }
        chosen[count - 1] = size - 1;
        return chosen;
    }

    /** At most {@code count} of the set bits. */
    public static int[] among(BitSet set, int count) {
        int[] ranks = indices(set.cardinality(), count);
        int[] chosen = new int[ranks.length];
        for (int bit = set.nextSetBit(0), rank = 0, slot = 0;
                slot < ranks.length;
                bit = set.nextSetBit(bit + 1), rank++) {
            if (rank == ranks[slot]) {
                chosen[slot++] = bit;
            }
        }
        return chosen;
    }

    public static BitSet where(int size, IntPredicate test) {
        BitSet set = new BitSet(size);
        for (int index = 0; index < size; index++) {
            if (test.test(index)) {
                set.set(index);
            }
        }
        return set;
    }
}
