package dev.gemmguard.probe.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The experiments of each call. Ordinary values stay within FP8's range, and the most telling come first, for tiny shapes. */
final class Experiments {
    /** The large term of a sum is 2^14, made of two factors that E4M3 can hold. */
    static final double LARGE = 0x1p14;
    /** Lost or changed by every input format up to TF32, yet 8000 of them add up exactly in float32. */
    static final double DENSE_VALUE = 1 + 0x1p-8 + 0x1p-11;

    /** That of the first rung of a ladder. */
    static final double LARGEST_SMALL_FACTOR = 384;

    static final int LONGEST_SUM = 8000;
    /** From this k on, the terms of a near cancellation lie in different tensor-core blocks, and in one split of k. */
    static final int STRIDED_FROM = 192;

    /** The roundings that version 1's values tell apart. A new format must not join them: exported probes would go stale. */
    private static final List<InputRule> TOLD_APART = Stream.concat(
                    IntStream.of(24, 11, 8, 4, 3).mapToObj(bits -> new InputRule(bits, Rounding.NEAREST_EVEN, null)),
                    IntStream.of(11, 8)
                            .mapToObj(bits -> new InputRule(bits, Rounding.NEAREST_EVEN, Rounding.NEAREST_EVEN)))
            .toList();

    private static final List<List<Double>> ONE = List.of(List.of(1.0));
    private static final List<List<Double>> FULL = fullSignificands();
    private static final List<List<Double>> WIDE = new Random(53)
            .doubles(32, 1, 2)
            .mapToObj(value -> List.of(Double.longBitsToDouble(Double.doubleToLongBits(value) | 1)))
            .toList();
    private static final List<List<Double>> TIES = IntStream.concat(
                    IntStream.of(11, 20, 8, 4, 3), IntStream.rangeClosed(2, 23))
            .distinct()
            .mapToObj(bits -> List.of(1 + Math.scalb(1.0, -bits)))
            .toList();
    private static final List<List<Double>> EXTREMES = Stream.of(
                    0x1.02p-20, 0x1p-130, 0x1p20, 0x1p-124, 0x1p100, 0x1p-100)
            .map(List::of)
            .toList();

    private Experiments() {}

    /** Empty where k is too small for the call. */
    static Optional<Trial> trial(ProbeCall call, Dims shape, long seed) {
        int k = shape.k();
        boolean variesA = switch (call) {
            case BITS_A, TIES_A, DENSE_A, RANGE_A, WIDE_A -> true;
            case BITS_B, TIES_B, DENSE_B, RANGE_B, WIDE_B -> false;
            default -> shape.m() >= shape.n();
        };
        Trial.Slots slots = slots(call, k);
        return slots.count() == 0
                ? Optional.empty()
                : Optional.of(new Trial(call, shape, variesA, slots, varied(call), fixed(call), seed));
    }

    private static Trial.Slots slots(ProbeCall call, int k) {
        int stretches = Parallel.ceilDiv(k, LONGEST_SUM);
        return switch (call) {
            case DENSE_A, DENSE_B, WIDE_DENSE ->
                new Trial.Slots(
                        stretches,
                        s -> IntStream.range((int) ((long) s * k / stretches), (int) ((s + 1L) * k / stretches))
                                .toArray());
            case SUM_NEAR -> new Trial.Slots(k / 2, s -> new int[] {2 * s, 2 * s + 1});
            case SUM_FAR -> new Trial.Slots(k / 2, s -> new int[] {s, s + (k + 1) / 2});
            case CANCEL_FAR ->
                new Trial.Slots(k < 3 ? 0 : Math.max(1, k / 6), s -> alternate(s, 2 * s, 2 * s + 1, k - 1 - s));
            case CANCEL_NEAR ->
                k < STRIDED_FROM
                        ? new Trial.Slots(k / 3, s -> alternate(s + 1, 3 * s, 3 * s + 1, 3 * s + 2))
                        : new Trial.Slots(
                                k / 48 * 16,
                                s -> alternate(s, s / 16 * 32 + s, s / 16 * 32 + s + 16, s / 16 * 32 + s + 32));
            default -> new Trial.Slots(k, s -> new int[] {s});
        };
    }

    /** Whichever pair a kernel adds first, one of the two arrangements rounds the small term. */
    private static int[] alternate(int slot, int first, int second, int third) {
        return slot % 2 == 0 ? new int[] {first, second, third} : new int[] {second, first, third};
    }

    private static List<List<Double>> varied(ProbeCall call) {
        return switch (call) {
            case BITS_A, BITS_B, PRODUCT -> FULL;
            case TIES_A, TIES_B -> TIES;
            case DENSE_A, DENSE_B -> List.of(List.of(DENSE_VALUE));
            case RANGE_A, RANGE_B -> EXTREMES;
            case SUM_NEAR -> ladder(false, 24, 12, 11, 8, 14, 23, 25);
            case SUM_FAR -> ladder(false, 12, 24, 14, 11, 8, 25, 23);
            case CANCEL_FAR, CANCEL_NEAR -> ladder(true, 20, 10, 9, 22, 12, 13, 23);
            case WIDE_A, WIDE_B -> WIDE;
            case WIDE_DENSE -> List.of(List.of(1 + 0x1p-30, 1.0));
        };
    }

    private static List<List<Double>> fixed(ProbeCall call) {
        return switch (call) {
            case PRODUCT -> FULL.subList(1, 4);
            case RANGE_A, RANGE_B -> List.of(List.of(0x1p8), List.of(0x1p-6));
            case SUM_NEAR, SUM_FAR, CANCEL_FAR, CANCEL_NEAR -> List.of(List.of(0x1p7, 0.5, 0x1p7));
            case WIDE_DENSE -> List.of(List.of(1.0, 1 + 0x1p-29));
            default -> ONE;
        };
    }

    /** Small terms of 1.5 times 2^-p of the large one: three quarters of a last place tells rounding from truncation. */
    private static List<List<Double>> ladder(boolean cancels, int... first) {
        return IntStream.concat(IntStream.of(first), IntStream.rangeClosed(7, 27))
                .distinct()
                .mapToObj(p -> List.of(0x1p7, Math.scalb(1.5, 15 - p), -0x1p7).subList(0, cancels ? 3 : 2))
                .toList();
    }

    /** The p of an answer from a ladder. */
    static int rung(Answer answer) {
        return Math.getExponent(LARGE) - Math.getExponent(answer.term(1));
    }

    /** Values that each known input format changes in a way of its own. Their varied exponents expose shared scales. */
    private static List<List<Double>> fullSignificands() {
        Random random = new Random(24);
        List<List<Double>> values = new ArrayList<>();
        while (values.size() < 61) {
            double value = ((1 << 23) | random.nextInt(1 << 23) | 1) * 0x1p-23;
            boolean distinct = TOLD_APART.stream()
                            .mapToDouble(rule -> rule.apply(value))
                            .distinct()
                            .count()
                    == TOLD_APART.size();
            if (distinct
                    && (values.size() > 1
                            || (values.isEmpty()
                                    ? tellsAlone(value)
                                    : tellsAsFactor(values.get(0).get(0), value)))) {
                values.add(List.of(Math.scalb(value, (values.size() * 3 + 3) % 7 - 3)));
            }
        }
        return List.copyOf(values);
    }

    /** The first value is all that a one-element result sees, so it must show rounding up. */
    private static boolean tellsAlone(double value) {
        return IntStream.of(3, 8, 11).allMatch(bits -> Rounding.NEAREST_EVEN.toBits(value, bits) > value);
    }

    /** The first product must differ between narrow inputs and a narrow output alone. */
    private static boolean tellsAsFactor(double first, double second) {
        return Stream.of(FloatFormat.BF16, FloatFormat.TF32)
                .allMatch(format ->
                        format.round(first * second) != format.round(format.round(first) * format.round(second)));
    }
}
