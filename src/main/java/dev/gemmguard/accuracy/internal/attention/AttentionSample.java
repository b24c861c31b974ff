package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Some elements of attention, computed one query at a time in any arithmetic. */
final class AttentionSample extends Sample {
    static final List<Integer> TILES = List.of(16, 32, 64, 128, 256);
    static final double LOG2_E = 1 / Math.log(2);

    /** What FP8 kernels scale their largest weight to. */
    private static final List<Double> FP8_TOPS = List.of(1.0, 256.0, 448.0);

    private static final int FEW_QUERIES = 64;
    private static final int VERY_FEW_QUERIES = 8;

    /** One query, with the slots that hold its channels. */
    private record Query(int part, int token, List<Integer> slots) {}

    /** How a kernel reads its operands: the mode that rounds V, what becomes of the rows of Q and K, and each part's keys. */
    record Loading(Recipe mode, RowMap ofQueries, RowMap ofKeys, IntUnaryOperator keyPart) {}

    final AttentionOracle oracle;
    final Attention layer;
    final Scoring exactScoring;

    private final List<Query> queries;
    private final Map<Integer, Dense> transposedKeys = new ConcurrentHashMap<>();
    private final Map<List<?>, Map<Query, double[]>> products = new ConcurrentHashMap<>();
    private final Map<List<?>, double[]> columns = new ConcurrentHashMap<>();

    AttentionSample(AttentionOracle oracle, int[] indices) {
        super(indices);
        this.oracle = oracle;
        layer = oracle.layer;
        exactScoring = Scoring.exact(layer);
        queries = queriesOf(oracle.window(), indices);
    }

    private static List<Query> queriesOf(Window window, int[] indices) {
        Map<Integer, Query> byRow = new TreeMap<>();
        for (int slot = 0; slot < indices.length; slot++) {
            int index = indices[slot];
            byRow.computeIfAbsent(
                            index / window.columns().length,
                            unused -> new Query(window.part(index), window.row(index), new ArrayList<>()))
                    .slots()
                    .add(slot);
        }
        return List.copyOf(byRow.values());
    }

    Loading loading(Recipe mode) {
        return new Loading(mode, rounding(mode.a(), mode), rounding(mode.b(), mode), layer::keyPart);
    }

    private static RowMap rounding(Input input, Recipe mode) {
        return row -> System.arraycopy(input.keep(row, mode.rounding()), 0, row, 0, row.length);
    }

    /** Q and K are each rounded by the mode, multiplied by a factor, and rounded again. */
    Loading prescaled(Recipe mode, Input again, double ofQueries, double ofKeys) {
        return new Loading(
                mode,
                prescaling(mode, mode.a(), ofQueries, again),
                prescaling(mode, mode.b(), ofKeys, again),
                layer::keyPart);
    }

    /** The factor is divided out at the end, so that only the second rounding remains of it. */
    private static RowMap prescaling(Recipe mode, Input first, double factor, Input again) {
        return row -> {
            rounding(first, mode).apply(row);
            RowMap.scale(row, factor);
            rounding(again, mode).apply(row);
            RowMap.scale(row, 1 / factor);
        };
    }

    /** Each query's products with all its keys. Queries that share their keys are multiplied together. */
    private Map<Query, double[]> products(Loading loading) {
        Map<Integer, List<Query>> byKeyPart = queries.stream()
                .collect(Collectors.groupingBy(query -> loading.keyPart().applyAsInt(query.part())));
        Map<Query, double[]> all = new ConcurrentHashMap<>();
        byKeyPart.entrySet().parallelStream()
                .forEach(sharing -> multiply(loading, sharing.getValue(), sharing.getKey(), all));
        return all;
    }

    private void multiply(Loading loading, List<Query> sharing, int keyPart, Map<Query, double[]> into) {
        int[] rows = sharing.stream()
                .mapToInt(query -> query.part() * layer.queries() + query.token())
                .toArray();
        double[] dots = Float64Product.blocked(
                oracle.inputs.get(0).selectRows(rows), loading.ofQueries(), keys(keyPart), loading.ofKeys());
        for (int row = 0; row < rows.length; row++) {
            into.put(sharing.get(row), Arrays.copyOfRange(dots, row * layer.keys(), (row + 1) * layer.keys()));
        }
    }

    private Dense keys(int part) {
        return transposedKeys.computeIfAbsent(
                part,
                unused -> oracle.rows(1, part, IntStream.range(0, layer.keys()).toArray())
                        .transposed());
    }

    /** What is not finite lies under a mask, or else reaches only elements that have no error to measure. */
    private double[] column(Recipe mode, int part, int channel) {
        return columns.computeIfAbsent(List.of(mode.b(), mode.rounding(), part, channel), unused -> {
            Dense v = oracle.inputs.get(2);
            double[] values = new double[layer.keys()];
            Arrays.setAll(values, key -> v.get(part * layer.keys() + key, channel));
            double[] kept = mode.b().keep(values, mode.rounding());
            RowMap.FINITE.apply(kept);
            return kept;
        });
    }

    double[] compute(Recipe mode, Scoring scoring, Weighing weighing) {
        return compute(mode, UnaryOperator.identity(), scoring, weighing);
    }

    /** The same, for a kernel that does something to each query's products before it scales them. */
    double[] compute(Recipe mode, UnaryOperator<double[]> ofProducts, Scoring scoring, Weighing weighing) {
        Loading loading = loading(mode);
        Map<Query, double[]> dots =
                products.computeIfAbsent(List.of(mode.a(), mode.b(), mode.rounding()), unused -> products(loading));
        return compute(loading, query -> ofProducts.apply(Objects.requireNonNull(dots.get(query))), scoring, weighing);
    }

    /** With nothing but the loading changed. */
    double[] compute(Loading loading) {
        Map<Query, double[]> dots = products(loading);
        return compute(loading, query -> Objects.requireNonNull(dots.get(query)), exactScoring, OnlineSoftmax.EXACT);
    }

    private double[] compute(Loading loading, Function<Query, double[]> dots, Scoring scoring, Weighing weighing) {
        double[] results = new double[indices.length];
        queries.parallelStream().forEach(query -> {
            double[] scores = scoring.scores(oracle, query.part(), query.token(), dots.apply(query));
            ToDoubleFunction<double[]> weightedSum = weighing.weigh(scores);
            int keyPart = loading.keyPart().applyAsInt(query.part());
            for (int slot : query.slots()) {
                results[slot] = weightedSum.applyAsDouble(
                        column(loading.mode(), keyPart, oracle.window().column(indices[slot])));
            }
        });
        return results;
    }

    /** The format that a mode's scores have: the one that it stores them in, or else that of its sums. */
    static FloatFormat ofScores(Recipe mode) {
        return AttentionOracle.storedScores(mode).orElse(mode.accumulator().format());
    }

    @Override
    public double[] computeIdeal(Recipe mode) {
        return compute(mode, exactScoring, OnlineSoftmax.EXACT);
    }

    /** The weights have the operands' format, even in a guess that leaves Q unrounded. */
    static Input ofWeights(Recipe mode) {
        return mode.a().bits() < mode.base().a().bits() ? mode.a() : mode.base().a();
    }

    /** The honest walks over tiles of one size, with the weights rounded. FP8 kernels scale them up first, or most would be lost. */
    static List<OnlineSoftmax> walks(Recipe mode, int tile) {
        Input weights = ofWeights(mode);
        DoubleUnaryOperator rounding = weight -> weights.keep(weight, mode.rounding());
        List<OnlineSoftmax> walks = new ArrayList<>();
        for (double top : weights.format().width() == 8 ? FP8_TOPS : List.of(1.0)) {
            if (top > weights.format().max()) {
                continue;
            }
            walks.add(OnlineSoftmax.of(tile, false).rounding(rounding, top));
            if (tile != OnlineSoftmax.ALL_KEYS) {
                walks.add(OnlineSoftmax.of(tile, true).rounding(rounding, top));
            }
        }
        return walks;
    }

    /** Those of every size of tile. Where the weights stay in float32, the tiles make no difference that could be seen. */
    List<OnlineSoftmax> walks(Recipe mode) {
        if (ofWeights(mode).bits() >= FloatFormat.FP32.bits()) {
            return List.of();
        }
        List<OnlineSoftmax> walks = new ArrayList<>(walks(mode, OnlineSoftmax.ALL_KEYS));
        TILES.stream().filter(tile -> tile < layer.keys()).forEach(tile -> walks.addAll(walks(mode, tile)));
        return walks;
    }

    /** Each time at which a kernel may add the sink. It decides which maximum the weights are rounded against. */
    List<OnlineSoftmax.Sink> sinkTimes() {
        return layer.extras().hasSinks() ? List.of(OnlineSoftmax.Sink.values()) : List.of(OnlineSoftmax.Sink.AS_A_KEY);
    }

    /** All that an honest kernel may take. A fault is given no walk that is not among them, or it would fit honest results best. */
    List<OnlineSoftmax> walksWithSink(Recipe mode) {
        return sinkTimes().stream()
                .flatMap(time -> walks(mode).stream().map(walk -> walk.adding(time)))
                .toList();
    }

    /** Only for FP8 weights. With 16-bit ones, the output's rounding is as large, and would remain. */
    @Override
    public List<double[]> roundingsBetween(Recipe mode) {
        if (ofWeights(mode).format().width() > 8) {
            return List.of();
        }
        return walksWithSink(mode).stream()
                .map(walk -> compute(mode, exactScoring, walk))
                .toList();
    }

    @Override
    public List<double[]> computeRuns(Recipe operands, Recipe sums) {
        List<double[]> runs = new ArrayList<>(chains(operands, sums));
        for (OnlineSoftmax walk : walksWithSink(operands)) {
            runs.add(compute(operands, exactScoring.storedIn(ofScores(sums)), walk));
        }
        // A kernel that is given wider values may scale Q before it rounds it at all.
        if (layer.factor() != 0 && new Residual(ofWeights(operands), false).changes(oracle.inputs.get(0))) {
            Recipe withExactQueries = operands.withInputs(Input.EXACT, operands.b());
            runs.add(compute(prescaled(withExactQueries, ofWeights(operands), layer.factor(), 1)));
            runs.add(compute(prescaled(withExactQueries, ofWeights(operands), layer.factor() * LOG2_E, 1)));
        }
        return runs.stream()
                .map(run -> DoubleStream.of(run).map(sums.output()::round).toArray())
                .toList();
    }

    /** The results of plain kernels, which add in one chain. */
    List<double[]> chains(Recipe operands, Recipe sums) {
        Scoring scoring = exactScoring.storedIn(ofScores(sums));
        return ChainedSoftmax.all(operands, sums.accumulator().format()).stream()
                .map(chain -> compute(operands, scoring, chain))
                .toList();
    }

    /** For each element, what {@link PartialSums#squares} gives, in the oracle's unit. */
    double[] partialSums() {
        double[] squares = new double[indices.length];
        for (Query query : queries) {
            PartialSums sums = new PartialSums(oracle, query.part(), query.token());
            for (int slot : query.slots()) {
                double[] values = column(
                                Presets.FP64,
                                layer.keyPart(query.part()),
                                oracle.window().column(indices[slot]))
                        .clone();
                RowMap.scale(values, 1 / oracle.unit());
                squares[slot] = sums.squares(values);
            }
        }
        return squares;
    }

    @Override
    public boolean roundsIntermediates() {
        return true;
    }

    /** All channels of a query share its scores' errors. Where the values have one sign, they share its weights' roundings too. */
    @Override
    public boolean hasFewCauses(Recipe mode) {
        boolean narrowScores = ofScores(mode).bits() < FloatFormat.FP32.bits();
        boolean narrowWeights = mode.a().bits() < FloatFormat.FP32.bits();
        return (queries.size() < FEW_QUERIES && narrowScores)
                || (queries.size() < VERY_FEW_QUERIES && narrowWeights && isOffset(ideal(mode)));
    }

    private static boolean isOffset(double[] results) {
        return 2 * Math.pow(RowSums.total(results), 2) > results.length * RowSums.dot(results, results);
    }

    @Override
    public List<Hypothesis> subtleFaults(Recipe mode) {
        return new AttentionFaults(this, mode).subtle();
    }

    @Override
    public List<Hypothesis> faults(Recipe mode) {
        return new AttentionFaults(this, mode).gross();
    }
}
