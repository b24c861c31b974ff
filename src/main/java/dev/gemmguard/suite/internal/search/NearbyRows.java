package dev.gemmguard.suite.internal.search;

import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** The search's next rows: changed copies of the row, or the number, whose error was the worst so far. */
final class NearbyRows {
    private static final EdgePage.Label LABEL =
            new EdgePage.Label(Edges.Group.SEARCH, "the search found from the worst case before it");

    /** Each round looks at a stretch that is this many bits narrower. */
    private static final int BITS_PER_ROUND = 3;

    private final PageMaker maker;
    private final Random random;

    NearbyRows(PageMaker maker, Random random) {
        this.maker = maker;
        this.random = random;
    }

    List<PageMaker.Row> around(Attempt attempt, int round) {
        Attempt.Worst worst = attempt.worst().orElseThrow();
        int row = worst.row(maker.rows).orElseGet(() -> random.nextInt(maker.rows));
        boolean isElementwise = maker.shape.isElementwise();
        List<PageMaker.Row> rows = new ArrayList<>();
        while (rows.size() < maker.rows) {
            Map<Integer, double[]> values = new HashMap<>();
            // One seed changes all inputs alike, which keeps what they have in common.
            long seed = random.nextLong();
            for (int input : maker.shape.varied()) {
                Dense given = attempt.inputs().get(input).values();
                double[] changed = isElementwise
                        ? neighbours(given.at(worst.index()), round)
                        : changed(given.row(row), new Random(seed));
                values.put(
                        input,
                        DoubleStream.of(changed)
                                .map(value -> reasonable(input, value))
                                .toArray());
            }
            rows.add(new PageMaker.Row(LABEL, values, -1));
        }
        return rows;
    }

    /** A mask stays one, and nothing else becomes infinite or subnormal. */
    private double reasonable(int input, double value) {
        double normal = value == 0 ? 0 : Math.copySign(Math.max(Math.abs(value), maker.format.minNormal()), value);
        return maker.shape.inputs().get(input).allowed().reflect(normal);
    }

    private double[] neighbours(double centre, int round) {
        return DoubleStream.generate(
                        () -> centre * (1 + Math.scalb(random.nextDouble() - 0.5, -BITS_PER_ROUND * round)))
                .limit(maker.length)
                .toArray();
    }

    private double[] changed(double[] row, Random own) {
        double factor = Math.pow(2, 2 * own.nextDouble() - 1);
        double size = DoubleStream.of(row)
                .filter(Double::isFinite)
                .map(Math::abs)
                .average()
                .orElse(0);
        double shift = size * own.nextGaussian();
        int turn = own.nextInt(row.length);
        IntToDoubleFunction change = switch (own.nextInt(5)) {
            case 0 -> at -> row[at] * factor;
            case 1 -> at -> row[at] + shift;
            case 2 -> at -> row[at] + size * own.nextGaussian() / 64;
            case 3 -> at -> row[(at + turn) % row.length];
            default -> at -> at == turn ? row[at] * 8 * factor : row[at];
        };
        return IntStream.range(0, row.length).mapToDouble(change).toArray();
    }
}
