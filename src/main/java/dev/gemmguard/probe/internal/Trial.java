package dev.gemmguard.probe.internal;

import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One call of the kernel. Positions along k are grouped into slots, and the operands' zeros are placed so that each
 * element of the result meets exactly one slot. A <em>line</em> is a row of A or a column of B, whichever is varied; the
 * other operand's lines share out the slots, and the varied lines take turns within each share.
 */
final class Trial {
    /** Garbage gives endless different answers, of which a few are enough. */
    private static final int MOST_ANSWERS = 16;

    /** The positions of each slot; slots never overlap. */
    record Slots(int count, IntFunction<int[]> positions) {}

    final ProbeCall call;
    private final Dims shape;
    private final boolean variesA;
    private final List<List<Double>> varied;
    private final List<List<Double>> fixed;
    private final int[][] slots;
    private final int shares;
    private final int[] firstSlots;
    private final double[] signs;

    Trial(
            ProbeCall call,
            Dims shape,
            boolean variesA,
            Slots slots,
            List<List<Double>> varied,
            List<List<Double>> fixed,
            long seed) {
        this.call = call;
        this.shape = shape;
        this.variesA = variesA;
        this.varied = varied;
        this.fixed = fixed;
        this.slots =
                IntStream.range(0, slots.count()).mapToObj(slots.positions()).toArray(int[][]::new);
        shares = Math.min(others(), slots.count());
        firstSlots = IntStream.rangeClosed(0, shares)
                .map(share -> (int) ((long) share * slots.count() / shares))
                .toArray();
        // Random signs test negative values, and tie exported products to their export.
        Random random =
                new Random(seed * 0x9E37_79B9_7F4A_7C15L + call.toString().hashCode());
        signs = IntStream.range(0, lines() + others())
                .mapToDouble(line -> random.nextInt(1 << 20) % 2 == 0 ? 1 : -1)
                .toArray();
    }

    private int lines() {
        return variesA ? shape.m() : shape.n();
    }

    private int others() {
        return variesA ? shape.n() : shape.m();
    }

    private int firstSlot(int share) {
        return firstSlots[share];
    }

    private int slot(int line, int share) {
        int size = firstSlot(share + 1) - firstSlot(share);
        if (size == 1) {
            return firstSlot(share);
        }
        // With too few lines for the share, each call starts at another place.
        return firstSlot(share)
                + (size <= lines() ? line % size : (int) (((long) line * size + call.phase() * size / 2) / lines()));
    }

    private int variant(int line, int share) {
        return (call.variesByLineOnly() ? line : line + share) % varied.size();
    }

    Dense a(boolean wide) {
        return operand(true, wide);
    }

    Dense b(boolean wide) {
        return operand(false, wide);
    }

    private Dense operand(boolean isA, boolean wide) {
        int count = isA ? shape.m() : shape.n();
        double[] values = new double[count * shape.k()];
        for (int line = 0; line < count; line++) {
            if (isA == variesA) {
                for (int share = 0; share < shares; share++) {
                    place(values, isA, line, slot(line, share), varied.get(variant(line, share)), signs[line]);
                }
            } else {
                for (int slot = firstSlot(line % shares); slot < firstSlot(line % shares + 1); slot++) {
                    place(values, isA, line, slot, fixed.get(line % fixed.size()), signs[lines() + line]);
                }
            }
        }
        Dense operand = isA ? Dense.wrap(count, shape.k(), values) : Dense.wrap(shape.k(), count, values);
        return wide ? operand : operand.stored(false);
    }

    private void place(double[] values, boolean isA, int line, int slot, List<Double> pattern, double sign) {
        int[] positions = slots[slot];
        for (int term = 0, turn = 0;
                term < positions.length;
                term++, turn = turn + 1 == pattern.size() ? 0 : turn + 1) {
            values[isA ? line * shape.k() + positions[term] : positions[term] * shape.n() + line] =
                    sign * pattern.get(turn);
        }
    }

    List<Answer> read(Dense result) {
        Dense byOther = variesA ? result.transposed() : result;
        List<List<Answer>> byExperiment = Stream.<List<Answer>>generate(ArrayList::new)
                .limit((long) varied.size() * fixed.size())
                .toList();
        for (int other = 0; other < others(); other++) {
            int share = other % shares;
            int turn = other % fixed.size();
            for (int line = 0; line < lines(); line++) {
                int row = variesA ? line : other;
                int column = variesA ? other : line;
                int variant = variant(line, share);
                int[] positions = slots[slot(line, share)];
                double observed = byOther.at(other * lines() + line) * signs[line] * signs[lines() + other] + 0.0;
                answer(
                                byExperiment.get(variant * fixed.size() + turn),
                                varied.get(variant),
                                fixed.get(turn),
                                positions.length,
                                observed)
                        .region()
                        .add(row, column, positions);
            }
        }
        return byExperiment.stream().flatMap(List::stream).toList();
    }

    private static Answer answer(
            List<Answer> known, List<Double> varied, List<Double> fixed, int terms, double observed) {
        for (int index = 0; index < known.size(); index++) {
            Answer answer = known.get(index);
            if (answer.terms() == terms && Double.compare(answer.observed(), observed) == 0) {
                return answer;
            }
        }
        if (known.size() >= MOST_ANSWERS && !Double.isNaN(observed)) {
            return answer(known, varied, fixed, terms, Double.NaN);
        }
        known.add(new Answer(varied, fixed, terms, observed, new Region()));
        return known.get(known.size() - 1);
    }
}
