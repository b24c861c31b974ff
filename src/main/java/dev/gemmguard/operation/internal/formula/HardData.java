package dev.gemmguard.operation.internal.formula;

import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.HardValues;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The seeded inputs of a formula. Most faults show on one kind of data only. */
public record HardData(List<Node> inputs) implements FormulaLayer.Data {
    public static final int ROWS = 32;

    public static final List<String> KINDS =
            List.of("normal", "positive", "tiny", "large", "offset", "near-equal", "heavy-tailed");

    /** On both sides of every vector width, and of the usual unrolled loops. */
    private static final List<Integer> LENGTHS =
            List.of(3, 5, 7, 9, 15, 17, 31, 33, 63, 64, 65, 127, 129, 255, 257, 1024, 4099);

    private static final List<Integer> LENGTHS_OF_HARD_KINDS = List.of(67, 1024);

    /** The longest has whole blocks of 128 or 256, and a tail. */
    private static final List<Integer> LENGTHS_OF_EDGES = List.of(1, 2, 7, 67, 259);

    private static final int FURTHEST_POSITION = 1 << 17;

    /** One standard case. */
    public record Standard(String kind, int length) {}

    /** Normal values at every length, each other kind at a short and a long one, and edges. Lengths are rounded up to the multiple. */
    public static List<Standard> standard(List<Integer> lengths, int multiple) {
        return Stream.concat(KINDS.stream(), Stream.of(Edges.KIND))
                .flatMap(kind -> (lengths.isEmpty() ? usualLengths(kind) : lengths)
                        .stream().map(length -> new Standard(kind, Parallel.ceilDiv(length, multiple) * multiple)))
                .distinct()
                .toList();
    }

    private static List<Integer> usualLengths(String kind) {
        return switch (kind) {
            case "normal" -> LENGTHS;
            case Edges.KIND -> LENGTHS_OF_EDGES;
            default -> LENGTHS_OF_HARD_KINDS;
        };
    }

    /** The one length of edges at which thresholds, the sweep and the search are tried too. */
    public static int thoroughLength(List<Standard> cases) {
        return cases.stream()
                .filter(each -> each.kind().equals(Edges.KIND))
                .map(Standard::length)
                .min(Comparator.comparingInt(length -> Math.abs(length - LENGTHS_OF_HARD_KINDS.get(0))))
                .orElse(0);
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

    /** Normal values, with as many finite edge rows as the first input has room for. */
    public List<Dense> drawEdges(Edges edges, long seed) {
        List<EdgeRows.Row> kinds =
                EdgeRows.finite().stream().filter(row -> edges.has(row.group())).toList();
        List<Dense> drawn = new ArrayList<>();
        for (Dense normal : draw("normal", seed, true)) {
            Node input = inputs.get(drawn.size());
            int special = input.sizes.equals(inputs.get(0).sizes) ? kinds.size() : 0;
            drawn.add(Dense.generate(
                    normal.rows(),
                    normal.columns(),
                    true,
                    (row, place) -> row < special
                            ? inDomain(
                                    input, kinds.get(row).values().at(place, normal.columns(), normal.get(row, place)))
                            : normal.get(row, place)));
        }
        return drawn;
    }

    /** What a real input gets in place of any drawn value. */
    public static double inDomain(Node input, double value) {
        boolean isPositive = ((Op.Input) input.op).domain() == Domain.POSITIVE;
        return input.allowed().reflect(isPositive ? Math.max(0x1p-24, Math.abs(value)) : value);
    }

    /** Inputs of other sizes than the first are weights, and stay normal. */
    private Dense draw(Node node, String kind, boolean wide, IntFunction<Random> generators) {
        Op.Input input = (Op.Input) node.op;
        Random random = generators.apply(input.index());
        Size size = Size.of(node.sizes);
        String ownKind = node.sizes.equals(inputs.get(0).sizes) ? kind : "normal";
        Dense.Generator real = HardValues.of(ownKind, size.columns(), random, generators.apply(-1));
        return Dense.generate(size.rows(), size.columns(), wide, (row, column) -> switch (input.domain()) {
            case REAL, POSITIVE -> inDomain(node, real.at(row, column));
            case INDEX -> random.nextInt(input.bound());
            case POSITION -> kind.equals("normal") ? row * size.columns() + column : random.nextInt(FURTHEST_POSITION);
        });
    }
}
