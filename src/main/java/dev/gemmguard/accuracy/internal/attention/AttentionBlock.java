package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.accuracy.internal.reference.Panel;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Some queries of one head: their results, and the variance of an honest kernel's error. An error e in a score moves the
 * result o by p e (V - o), where p is that key's weight; docs/method.md gives the model.
 */
public final class AttentionBlock {

    private static final int QUERIES_PER_TASK = 32;

    /** A row for each query: the weights, their squares, their variances from the scores' errors, and their whole variances. */
    private record Weights(Panel plain, Panel squared, Panel ofScores, Panel variances) implements AutoCloseable {
        @Override
        public void close() {
            Stream.of(plain, squared, ofScores, variances).forEach(Panel::close);
        }
    }

    private final AttentionOracle oracle;
    private final AttentionOracle.Pass pass;
    private final Attention layer;
    private final Recipe mode;
    private final Panel.Source source;
    private final int part;
    private final double sink;
    private final int[] queries;
    private final int[] keys;
    private final boolean[] padding;

    /** For each format that a padding query's masked scores may be stored in, the weights that this leaves. */
    private final Map<FloatFormat, double[][]> absorbed = new EnumMap<>(FloatFormat.class);

    /** The keys whose values are not all finite, and for each query those of them that it sees. */
    private final int[] spoiled;

    private final BitSet[] spoiledSeen;
    private final Dense v;
    private final SoftmaxRow.Totals[] totalsOfRows;

    public AttentionBlock(
            AttentionOracle oracle, AttentionOracle.Pass pass, Panel.Source source, int part, int[] queries) {
        this.oracle = oracle;
        this.pass = pass;
        this.part = part;
        this.queries = queries;
        layer = oracle.layer;
        mode = pass.mode();
        sink = layer.sink(oracle.inputs, part);
        this.source = source;
        keys = IntStream.range(
                        0,
                        Math.max(1, layer.visible(queries[queries.length - 1]).end()))
                .toArray();
        padding = new boolean[queries.length];
        Stream.of(
                        mode.storage(),
                        mode.output(),
                        AttentionOracle.storedScores(mode).orElse(mode.storage()))
                .filter(format -> format.width() >= 16)
                .forEach(format -> absorbed.put(format, new double[queries.length][]));
        v = oracle.rows(2, layer.keyPart(part), keys)
                .selectColumns(oracle.window().columns());
        spoiled = oracle.hasFiniteValues
                ? new int[0]
                : IntStream.of(keys)
                        .filter(key -> !DoubleStream.of(v.row(key)).allMatch(Double::isFinite))
                        .toArray();
        spoiledSeen = new BitSet[queries.length];
        totalsOfRows = new SoftmaxRow.Totals[queries.length];
    }

    private Panel load(Dense matrix, RowMap map) {
        Panel panel = source.panel(matrix.rows(), matrix.columns());
        double[] values = new double[matrix.columns()];
        for (int row = 0; row < matrix.rows(); row++) {
            matrix.copyRow(row, 0, values.length, values);
            map.apply(values);
            panel.write(row, values);
        }
        return panel;
    }

    /** What gives the squares of an operand's losses to rounding, if it has any. */
    private Optional<RowMap> losses(Dense operand, Input input, double scale) {
        return Optional.of(new Residual(input, pass.truncation()))
                .filter(residual -> residual.changes(operand))
                .map(residual -> row -> RowMap.square(residual.replace(row), scale));
    }

    private Panel times(Dense a, RowMap mapA, Dense b, RowMap mapB) {
        try (Panel left = load(a, mapA);
                Panel right = load(b, mapB)) {
            return left.times(right);
        }
    }

    private Weights weights() {
        Dense q = oracle.rows(0, part, queries);
        Dense k = oracle.rows(1, layer.keyPart(part), keys).transposed();
        Weights weights = new Weights(
                times(q, RowMap.NONE, k, RowMap.NONE),
                source.panel(queries.length, keys.length),
                times(q, RowMap.SQUARE, k, RowMap.SQUARE),
                source.panel(queries.length, keys.length));
        List<Panel> ofInputs = Stream.concat(
                        losses(q, mode.a(), 1).map(lost -> times(q, lost, k, RowMap.SQUARE)).stream(),
                        losses(k, mode.b(), 1).map(lost -> times(q, RowMap.SQUARE, k, lost)).stream())
                .toList();
        Parallel.tiles(queries.length, 1, QUERIES_PER_TASK, 1, (first, count, unusedColumn, unusedColumns) -> {
            SoftmaxRow softmax = new SoftmaxRow(layer, keys.length, sink, mode, pass.truncation());
            IntStream.range(first, first + count).forEach(row -> softmax(row, softmax, weights, ofInputs));
        });
        ofInputs.forEach(Panel::close);
        return weights;
    }

    /** The weights take the place of a row's products, and their variances that of its sums of squares. */
    private void softmax(int row, SoftmaxRow softmax, Weights weights, List<Panel> ofInputs) {
        Arrays.fill(softmax.ofScoresAndWeights, 0);
        for (Panel ofInput : ofInputs) {
            ofInput.read(row, softmax.weights);
            RowSums.addOne(softmax.ofScoresAndWeights, 1, softmax.weights);
        }
        weights.plain().read(row, softmax.weights);
        weights.ofScores().read(row, softmax.ofScores);
        mask(row, softmax.added);
        spoiledSeen[row] = Spread.where(
                spoiled.length,
                at -> softmax.added[spoiled[at]] > (padding[row] ? Double.NEGATIVE_INFINITY : Attention.MASKED_OUT));
        if (padding[row]) {
            absorb(row, softmax.weights, softmax.added);
        }
        totalsOfRows[row] = softmax.compute();
        weights.plain().write(row, softmax.weights);
        weights.ofScores().write(row, softmax.ofScores);
        weights.variances().write(row, softmax.ofScoresAndWeights);
        RowMap.SQUARE.apply(softmax.weights);
        weights.squared().write(row, softmax.weights);
    }

    private void mask(int row, double[] added) {
        Attention.KeyRange visible = layer.visible(queries[row]);
        if (layer.mask().isPresent()) {
            Arrays.setAll(added, layer.masking(oracle.inputs, part, queries[row]));
            double largest =
                    Arrays.stream(added, visible.first(), visible.end()).max().orElse(0);
            // A sink takes all the weight from masked keys, which leaves one right answer.
            padding[row] =
                    Double.isFinite(largest) && largest <= Attention.MASKED_OUT && sink == Double.NEGATIVE_INFINITY;
        } else {
            Arrays.fill(added, visible.first(), visible.end(), 0);
        }
        Arrays.fill(added, 0, visible.first(), Double.NEGATIVE_INFINITY);
        Arrays.fill(added, visible.end(), added.length, Double.NEGATIVE_INFINITY);
    }

    /**
     * A large mask takes the scores' low bits with it. Where it takes them all, that is an answer of its own, and the exact
     * answer needs no room for it.
     */
    private void absorb(int row, double[] products, double[] added) {
        double largest = DoubleStream.of(added).max().orElseThrow();
        Function<FloatFormat, double[]> stored = format -> IntStream.of(keys)
                .mapToDouble(key -> {
                    double mask = Math.max(-format.max(), added[key]);
                    return added[key] == Double.NEGATIVE_INFINITY
                            ? added[key]
                            : format.round(format.round(Scoring.capped(products[key] * layer.factor(), layer.cap()))
                                    + format.round(mask));
                })
                .toArray();
        absorbed.forEach((format, rows) -> rows[row] = OnlineSoftmax.weights(stored.apply(format)));
        double[] widest = stored.apply(mode.storage());
        if (IntStream.of(keys).allMatch(key -> widest[key] == mode.storage().round(added[key]))) {
            Arrays.setAll(added, key -> added[key] - largest);
        }
    }

    private double[] timesValues(double[][] weights) {
        try (Panel left = source.panel(queries.length, keys.length)) {
            IntStream.range(0, queries.length)
                    .forEach(row -> left.write(row, padding[row] ? weights[row] : new double[keys.length]));
            return timesValues(left, RowMap.NONE);
        }
    }

    /** A value that is not finite reaches only the queries that see its key. */
    private double[] spoil(double[] results) {
        for (int row = 0; row < queries.length; row++) {
            for (int at : spoiledSeen[row].stream().toArray()) {
                for (int channel = 0; channel < v.columns(); channel++) {
                    double value = v.get(spoiled[at], channel);
                    results[row * v.columns() + channel] += Double.isFinite(value) ? 0 : value;
                }
            }
        }
        return results;
    }

    private double[] timesValues(Panel left, RowMap map) {
        int width = v.columns();
        double[] all = new double[queries.length * width];
        double[] values = new double[width];
        RowMap finite = row -> {
            RowMap.FINITE.apply(row);
            map.apply(row);
        };
        try (Panel right = load(v, spoiled.length == 0 ? map : finite);
                Panel product = left.times(right)) {
            for (int row = 0; row < queries.length; row++) {
                product.read(row, values);
                System.arraycopy(values, 0, all, row * width, width);
            }
        }
        return all;
    }

    public void writeTo(int start) {
        double toUnits = 1 / oracle.unit();
        RowMap squared = row -> RowMap.square(row, toUnits);
        try (Weights weights = weights()) {
            double[] spread = timesValues(weights.variances(), squared);
            losses(v, mode.b(), toUnits)
                    .ifPresent(lost -> RowSums.addOne(spread, 1, timesValues(weights.squared(), lost)));
            double[] results = spoil(timesValues(weights.plain(), RowMap.NONE));
            write(
                    start,
                    results,
                    timesValues(weights.squared(), squared),
                    spread,
                    timesValues(weights.ofScores(), row -> RowMap.scale(row, toUnits)));
            if (IntStream.range(0, queries.length).anyMatch(row -> padding[row])) {
                writePadding(
                        start,
                        Stream.concat(
                                        Stream.of(results),
                                        absorbed.values().stream().map(rows -> spoil(timesValues(rows))))
                                .toList());
            }
        }
    }

    /** Padding has no one reference. Its answers are the exact one, those of absorbed scores, and zeros. */
    private void writePadding(int start, List<double[]> answers) {
        int width = v.columns();
        for (int row = 0; row < queries.length; row++) {
            if (padding[row]) {
                int from = row * width;
                pass.padding()
                        .put(
                                start / width + row,
                                Stream.concat(
                                                answers.stream()
                                                        .map(all -> Arrays.copyOfRange(all, from, from + width)),
                                                Stream.of(new double[width]))
                                        .toList());
                Arrays.fill(pass.values(), start + from, start + from + width, Double.NaN);
            }
        }
    }

    /** The spread and the centre are the sums over the keys from which that of p² var(e) (V - o)² follows. */
    private void write(int start, double[] results, double[] squares, double[] spread, double[] centre) {
        double toUnits = 1 / oracle.unit();
        int width = results.length / queries.length;
        for (int row = 0; row < queries.length; row++) {
            SoftmaxRow.Totals totals = totalsOfRows[row];
            ErrorModel sums = new ErrorModel(
                    AttentionOracle.running(mode), totals.keys() + 4, pass.truncation(), mode.isWide(), oracle.unit());
            if (totals.seesNoKey()) {
                synchronized (pass.unseeing()) {
                    pass.unseeing().set(start / width + row);
                }
            }
            for (int at = row * width; at < (row + 1) * width; at++) {
                double o = results[at] * toUnits;
                double coherence = squares[at] > 0
                        ? Math.min(1, Math.abs(o) / Math.sqrt(squares[at] / totals.concentration()))
                        : 0;
                Noise adding =
                        sums.noise(o, squares[at] + o * o, sums.usualInputVariance(squares[at] + o * o), coherence);
                pass.values()[start + at] = results[at];
                pass.squares()[start + at] = squares[at];
                pass.variances()[start + at] =
                        Math.max(0, spread[at] - 2 * o * centre[at] + o * o * totals.scoreVariance()) + adding.sums();
                pass.drifts()[start + at] = adding.drift();
            }
        }
    }
}
