package dev.gemmguard.interop;

import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.OnnxNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** The seeded choices behind one random node. */
final class Dice {
    private static final int NEWEST_OPSET = 23;

    private final String operator;
    private final Random random;

    Dice(String operator, int seed) {
        this.operator = operator;
        random = new Random(new SplittableRandom(((long) operator.hashCode() << Integer.SIZE) + seed).nextLong());
    }

    /** Of any opset from the given one on. */
    OnnxNode node(int since) {
        return new OnnxNode(operator, between(since, NEWEST_OPSET));
    }

    /** Both ends count. */
    int between(int least, int most) {
        return least + random.nextInt(most - least + 1);
    }

    int bit() {
        return between(0, 1);
    }

    boolean coin() {
        return random.nextBoolean();
    }

    @SafeVarargs
    final <T> T oneOf(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    String word(String words) {
        return oneOf(words.split(" ", -1));
    }

    /** ONNX Runtime has most operators in float32, so that comes up most. */
    ElementType real() {
        return ElementType.valueOf(word("F32 F32 F32 F64 F16"));
    }

    ElementType number() {
        return coin() ? real() : ElementType.valueOf(word("I32 I32 I32 I64 I64 I8 U8 I16 U16 U32"));
    }

    List<Integer> list(int count, int least, int most) {
        return IntStream.range(0, count).mapToObj(at -> between(least, most)).toList();
    }

    List<Integer> sizes() {
        return list(between(1, 4), 1, 5);
    }

    /** Sizes that broadcast to the given ones. */
    List<Integer> within(List<Integer> sizes) {
        return sizes.stream()
                .skip(between(0, sizes.size()))
                .map(size -> between(0, 2) == 0 ? 1 : size)
                .toList();
    }

    int axis(int rank) {
        return between(-rank, rank - 1);
    }

    List<Integer> order(int rank) {
        List<Integer> axes = new ArrayList<>(IntStream.range(0, rank).boxed().toList());
        Collections.shuffle(axes, random);
        return axes;
    }

    /** One or more, each once. */
    List<Integer> axes(int rank) {
        return order(rank).stream()
                .limit(between(1, rank))
                .map(axis -> axis - rank * bit())
                .toList();
    }

    static Stored integers(List<Integer> values) {
        return OnnxNode.vector(
                ElementType.I64, values.stream().mapToDouble(value -> value).toArray());
    }

    static Stored filled(ElementType type, List<Integer> sizes, DoubleSupplier value) {
        int count = sizes.stream().reduce(1, Math::multiplyExact);
        return OnnxNode.tensor(
                type, sizes, DoubleStream.generate(value).limit(count).toArray());
    }

    Stored wholes(ElementType type, List<Integer> sizes, int least, int most) {
        return filled(type, sizes, () -> between(least, most));
    }

    Stored positive(ElementType type, List<Integer> sizes) {
        return filled(type, sizes, () -> type.isWhole() ? between(1, 9) : 0.1 + random.nextDouble());
    }

    /** Integers are small. A quarter of the real tensors hold halves, for ties, zeros and the edges of roundings. */
    Stored tensor(ElementType type, List<Integer> sizes) {
        if (type.isWhole()) {
            return wholes(
                    type,
                    sizes,
                    type == ElementType.BOOL || type.name().startsWith("U") ? 0 : -9,
                    type == ElementType.BOOL ? 1 : 9);
        }
        return filled(type, sizes, between(0, 3) == 0 ? () -> between(-6, 6) / 2.0 : () -> 2 * random.nextGaussian());
    }

    /** Integers of up to 32 bits fill their whole range, and real numbers may be infinite or NaN. */
    Stored extreme(ElementType type, List<Integer> sizes) {
        if (type == ElementType.BOOL || coin()) {
            return tensor(type, sizes);
        }
        return filled(
                type,
                sizes,
                () -> type.isWhole()
                        ? random.nextInt()
                        : between(0, 5) > 0
                                ? 8 * random.nextGaussian()
                                : oneOf(0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY));
    }
}
