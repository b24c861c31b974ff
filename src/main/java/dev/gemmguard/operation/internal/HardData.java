package dev.gemmguard.operation.internal;

import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** The seeded inputs of a formula. Most faults show on one kind of data only. */
public record HardData(List<Node> inputs) implements FormulaLayer.Data {
    public static final int ROWS = 32;

    private static final List<String> KINDS =
            List.of("normal", "positive", "tiny", "large", "offset", "near-equal", "heavy-tailed");

    /** On both sides of every vector width, and of the usual unrolled loops. */
    private static final List<Integer> LENGTHS =
            List.of(3, 5, 7, 9, 15, 17, 31, 33, 63, 64, 65, 127, 129, 255, 257, 1024, 4099);

    private static final List<Integer> LENGTHS_OF_HARD_KINDS = List.of(67, 1024);
    private static final int FURTHEST_POSITION = 1 << 17;

    /** One standard case. */
    public record Standard(String kind, int length) {}

    /** Normal values at every length, and each other kind at a short and a long one. Lengths are rounded up to the multiple. */
    public static List<Standard> standard(List<Integer> lengths, int multiple) {
        return KINDS.stream()
                .flatMap(kind -> (!lengths.isEmpty()
                                ? lengths
                                : kind.equals("normal") ? LENGTHS : LENGTHS_OF_HARD_KINDS)
                        .stream().map(length -> new Standard(kind, Parallel.ceilDiv(length, multiple) * multiple)))
                .distinct()
                .toList();
    }

    @Override
    public List<String> kinds() {
        return KINDS;
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        String sizes = inputs.stream().map(input -> Sizes.spell(input.sizes)).collect(Collectors.joining(":"));
        return inputs.stream()
                .map(input -> draw(input, kind, wide, index -> SeededOperands.random(sizes, seed, index)))
                .toList();
    }

    /** Inputs of other sizes than the first are weights, and stay normal. */
    private Dense draw(Node node, String kind, boolean wide, IntFunction<Random> generators) {
        Op.Input input = (Op.Input) node.op;
        Random random = generators.apply(input.index());
        Size size = Size.of(node.sizes);
        double[] shared = SeededOperands.draw("normal", List.of(size.columns()), true, true, generators.apply(-1))
                .toDoubles();
        Dense.Generator real = (row, column) -> switch (node.sizes.equals(inputs.get(0).sizes) ? kind : "normal") {
            case "positive" -> random.nextDouble();
            // From row to row, the mean square passes every usual epsilon.
            case "tiny" -> Math.scalb(random.nextGaussian(), -14 + row % 8);
            case "large" -> 100 * random.nextGaussian();
            case "offset" -> 1000 + random.nextGaussian();
            case "near-equal" -> 100 * shared[column] + 0.01 * random.nextGaussian();
            case "heavy-tailed" -> random.nextGaussian() / Math.max(0x1p-10, random.nextDouble());
            default -> random.nextGaussian();
        };
        return Dense.generate(size.rows(), size.columns(), wide, (row, column) -> switch (input.domain()) {
            case REAL -> real.at(row, column);
            case POSITIVE -> Math.max(0x1p-24, Math.abs(real.at(row, column)));
            case INDEX -> random.nextInt(input.bound());
            case POSITION -> kind.equals("normal") ? row * size.columns() + column : random.nextInt(FURTHEST_POSITION);
        });
    }
}
