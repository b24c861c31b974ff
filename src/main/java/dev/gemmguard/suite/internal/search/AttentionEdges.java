package dev.gemmguard.suite.internal.search;

import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * The inputs that attention is tried on. The first channels of K mark some keys, so each query can choose a shape for its
 * scores. Those values are powers of two, which no format rounds.
 */
final class AttentionEdges implements EdgeInputs {
    private static final int Q = 0;
    private static final int K = 1;
    private static final int V = 2;
    private static final int MASK = 3;

    private static final double MARK = 16;

    /** What each of K's first channels marks. */
    private enum Marked {
        ALL,
        FIRST,
        LAST,
        TAIL,
        SECOND_HALF;

        boolean has(int key, int keys) {
            return switch (this) {
                case ALL -> true;
                case FIRST -> key == 0;
                case LAST -> key == keys - 1;
                case TAIL -> key == keys - 2;
                case SECOND_HALF -> key >= keys / 2;
            };
        }
    }

    /** A query that adds about so much to the scores of the marked keys. Without a score it is all zero. */
    private record Query(Edges.Group group, String words, Marked keys, double score) {}

    private static final List<Query> QUERIES = List.of(
            new Query(Edges.Group.FAR_BELOW_ZERO, "has all its scores far below zero", Marked.ALL, -128),
            new Query(Edges.Group.FAR_BELOW_ZERO, "has all its scores far below zero", Marked.ALL, -1024),
            new Query(Edges.Group.ONE_SIGN, "has all its scores far above zero", Marked.ALL, 1024),
            new Query(Edges.Group.ZERO, "is all zero", Marked.ALL, 0),
            new Query(Edges.Group.DOMINANT, "is ruled by the first key", Marked.FIRST, 1024),
            new Query(Edges.Group.DOMINANT, "is ruled by the last key", Marked.LAST, 1024),
            new Query(Edges.Group.DOMINANT, "is ruled by a key in the tail", Marked.TAIL, 1024),
            new Query(Edges.Group.DOMINANT, "is confident of the last key", Marked.LAST, 16),
            new Query(Edges.Group.ONE_SIGN, "has far higher scores in its second half", Marked.SECOND_HALF, 128),
            new Query(Edges.Group.ONE_SIGN, "has far lower scores in its second half", Marked.SECOND_HALF, -128));

    private final Attention layer;
    private final Recipe mode;
    private final List<Dense> usual;
    private final Edges edges;

    AttentionEdges(Attention layer, Recipe mode, List<Dense> usual, Edges edges) {
        this.layer = layer;
        this.mode = mode;
        this.usual = usual;
        this.edges = edges;
    }

    @Override
    public Optional<List<Dense>> usual() {
        return Optional.of(usual);
    }

    @Override
    public int length() {
        return layer.keys();
    }

    @Override
    public Iterator<EdgePage> pages() {
        List<EdgePage> pages = new ArrayList<>();
        if (layer.size() > Marked.values().length && layer.factor() > 0) {
            List<Query> queries =
                    QUERIES.stream().filter(query -> edges.has(query.group())).toList();
            Chunks.of(queries, usual.get(Q).rows()).forEach(some -> pages.add(ofQueries(some)));
        }
        if (edges.has(Edges.Group.TIED)) {
            pages.add(with(
                    K,
                    (row, column) -> usual.get(K).get(0, column),
                    Edges.Group.TIED,
                    "meets keys that are all alike"));
        }
        if (edges.has(Edges.Group.CONSTANT)) {
            pages.add(with(
                    V,
                    (row, column) -> column % 3 - 1,
                    Edges.Group.CONSTANT,
                    "meets values that are constant or zero"));
        }
        if (edges.has(Edges.Group.MASKED)
                && layer.mask().isPresent()
                && usual.get(MASK).columns() > 1) {
            int keys = layer.keys();
            pages.add(masked("sees only the second half of the keys", key -> key >= keys / 2));
            pages.add(masked("sees only the last key", key -> key == keys - 1));
            pages.add(masked("sees only the first key", key -> key == 0));
        }
        return pages.iterator();
    }

    private EdgePage ofQueries(List<Query> queries) {
        int marks = Marked.values().length;
        List<Dense> inputs = new ArrayList<>(usual);
        inputs.set(K, like(K, (row, column) -> {
            if (column >= marks) {
                return usual.get(K).get(row, column);
            }
            return Marked.values()[column].has(row % layer.keys(), layer.keys()) ? MARK : 0;
        }));
        inputs.set(Q, like(Q, (row, column) -> {
            Query query = queries.get(row % queries.size());
            if (column >= marks) {
                return query.score() == 0 ? 0 : usual.get(Q).get(row, column);
            }
            return Marked.values()[column] == query.keys() && query.score() != 0 ? channel(query.score()) : 0;
        }));
        int rows = usual.get(Q).rows();
        List<EdgePage.Label> labels = IntStream.range(0, rows)
                .mapToObj(row -> queries.get(row % queries.size()))
                .map(query -> new EdgePage.Label(query.group(), query.words()))
                .toList();
        return new EdgePage(inputs, rows, labels);
    }

    /** Scores that are stored in few bits must keep some for their differences, and Q must fit its format. */
    private double channel(double score) {
        int scoreBits = mode.scores()
                .or(() -> mode.steps().format())
                .orElse(mode.accumulator().format())
                .bits();
        double size = Math.min(Math.abs(score), Math.scalb(1.0, scoreBits - 4)) / (MARK * layer.factor());
        return Math.copySign(
                Math.scalb(
                        1.0, Math.getExponent(Math.min(size, mode.a().format().max() / 4))),
                score);
    }

    private EdgePage masked(String words, IntPredicate isSeen) {
        boolean isBoolean = layer.mask().orElseThrow().isBoolean();
        double seen = isBoolean ? 1 : 0;
        double hidden = isBoolean ? 0 : Double.NEGATIVE_INFINITY;
        return with(MASK, (row, key) -> isSeen.test(key) ? seen : hidden, Edges.Group.MASKED, words);
    }

    private EdgePage with(int input, Dense.Generator values, Edges.Group group, String words) {
        List<Dense> inputs = new ArrayList<>(usual);
        inputs.set(input, like(input, values));
        return EdgePage.of(inputs, new EdgePage.Label(group, words));
    }

    private Dense like(int input, Dense.Generator values) {
        Dense model = usual.get(input);
        return Dense.generate(model.rows(), model.columns(), model.isWide(), values);
    }
}
