package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Order;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Some elements of attention, computed one query at a time in any arithmetic. */
final class AttentionSample extends Sample {
    static final List<Integer> TILES = List.of(16, 32, 64, 128, 256);
    static final double LOG2_E = 1 / Math.log(2);

    private static final int FEW_QUERIES = 64;
    private static final int VERY_FEW_QUERIES = 8;

    /** One query, with the slots that hold its channels. */
    record Query(int part, int token, List<Integer> slots) {}

    /** Turns a query's masked scores into its result for any column of V. */
    interface Weighing {
        ToDoubleFunction<double[]> weigh(double[] scores);

        static Weighing by(UnaryOperator<double[]> weights) {
            return scores -> {
                double[] own = weights.apply(scores);
                return values -> RowSums.dot(values, own);
            };
        }
    }

    /** Changes a query's products before the softmax; the usual one scales and masks them. */
    interface Scoring {
        double[] scores(Query query, double[] products);
    }

    /** How Q and K are read: the mode that rounds them, what each is multiplied by first, and each part's keys. */
    record Reading(Recipe mode, RowMap ofQueries, RowMap ofKeys, IntUnaryOperator keyPart) {}

    final AttentionOracle oracle;
    final Attention layer;

    private final List<Query> queries;
    private final Map<Integer, Dense> transposedKeys = new ConcurrentHashMap<>();
    private final Map<List<?>, Map<Query, double[]>> products = new ConcurrentHashMap<>();
    private final Map<List<?>, double[]> columns = new ConcurrentHashMap<>();

    AttentionSample(AttentionOracle oracle, int[] indices) {
        super(indices);
        this.oracle = oracle;
        layer = oracle.layer;
        Window window = oracle.window();
        queries = IntStream.range(0, indices.length)
                .boxed()
                .collect(Collectors.groupingBy(
                        slot -> indices[slot] / window.columns().length, TreeMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(slots -> new Query(window.part(indices[slots.get(0)]), window.row(indices[slots.get(0)]), slots))
                .toList();
    }

    Reading reading(Recipe mode) {
        return new Reading(mode, rounding(mode.a(), mode), rounding(mode.b(), mode), layer::keyPart);
    }

    private static RowMap rounding(Input input, Recipe mode) {
        return row -> System.arraycopy(input.keep(row, mode.rounding()), 0, row, 0, row.length);
    }

    /** Q and K each multiplied by a factor, rounded, and divided by it again. They may have been rounded before. */
    Reading prescaled(Recipe mode, Input format, double ofQueries, double ofKeys) {
        BiFunction<Input, Double, RowMap> map = (input, factor) -> row -> {
            rounding(input, mode).apply(row);
            RowMap.scale(row, factor);
            rounding(format, mode).apply(row);
            RowMap.scale(row, 1 / factor);
        };
        return new Reading(mode, map.apply(mode.a(), ofQueries), map.apply(mode.b(), ofKeys), layer::keyPart);
    }

    private Map<Query, double[]> products(Reading reading) {
        Map<Query, double[]> all = new ConcurrentHashMap<>();
        queries.stream()
                .collect(Collectors.groupingBy(query -> reading.keyPart().applyAsInt(query.part())))
                .entrySet()
                .parallelStream()
                .forEach(sharing -> {
                    List<Query> own = sharing.getValue();
                    Dense q = oracle.inputs
                            .get(0)
                            .selectRows(own.stream()
                                    .mapToInt(query -> query.part() * layer.queries() + query.token())
                                    .toArray());
                    double[] dots =
                            Float64Product.blocked(q, reading.ofQueries(), keys(sharing.getKey()), reading.ofKeys());
                    for (int row = 0; row < own.size(); row++) {
                        all.put(own.get(row), Arrays.copyOfRange(dots, row * layer.keys(), (row + 1) * layer.keys()));
                    }
                });
        return all;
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
        Reading reading = reading(mode);
        return compute(
                reading,
                products.computeIfAbsent(List.of(mode.a(), mode.b(), mode.rounding()), unused -> products(reading)),
                scoring,
                weighing);
    }

    double[] compute(Reading reading) {
        return compute(reading, products(reading), usual(), OnlineSoftmax.EXACT);
    }

    private double[] compute(Reading reading, Map<Query, double[]> dots, Scoring scoring, Weighing weighing) {
        double[] results = new double[indices.length];
        queries.parallelStream().forEach(query -> {
            ToDoubleFunction<double[]> weigh =
                    weighing.weigh(scoring.scores(query, Objects.requireNonNull(dots.get(query))));
            int part = reading.keyPart().applyAsInt(query.part());
            for (int slot : query.slots()) {
                results[slot] = weigh.applyAsDouble(
                        column(reading.mode(), part, oracle.window().column(indices[slot])));
            }
        });
        return results;
    }

    Scoring scoring(double factor, IntUnaryOperator visible, DoubleUnaryOperator ofMask, DoubleUnaryOperator stored) {
        return (query, dots) -> {
            IntToDoubleFunction mask = layer.masking(oracle.inputs, query.part(), query.token());
            int seen = visible.applyAsInt(query.token());
            double[] scores = new double[dots.length];
            for (int key = 0; key < scores.length; key++) {
                double added = key < seen ? ofMask.applyAsDouble(mask.applyAsDouble(key)) : Double.NEGATIVE_INFINITY;
                double score = stored.applyAsDouble(dots[key] * factor);
                scores[key] = added <= Attention.MASKED_OUT && !Double.isFinite(score)
                        ? Double.NEGATIVE_INFINITY
                        : score + added;
            }
            return scores;
        };
    }

    int visible(int token) {
        return layer.visible(token, layer.causal());
    }

    Scoring storing(FloatFormat format) {
        return scoring(layer.factor(), this::visible, added -> added, format::round);
    }

    Scoring usual() {
        return storing(FloatFormat.FP64);
    }

    @Override
    public double[] computeIdeal(Recipe mode) {
        return compute(mode, usual(), OnlineSoftmax.EXACT);
    }

    /** The weights have the operands' format, even in a guess that leaves Q unrounded. */
    static Input ofWeights(Recipe mode) {
        return mode.a().bits() < mode.base().a().bits() ? mode.a() : mode.base().a();
    }

    /** A tile's walks with the weights rounded. FP8 kernels scale them up first, or most would be lost. */
    static Stream<OnlineSoftmax> walks(Recipe mode, int tile) {
        Input weights = ofWeights(mode);
        return (weights.format().width() == 8 ? DoubleStream.of(1, 256, 448) : DoubleStream.of(1))
                .filter(top -> top <= weights.format().max())
                .boxed()
                .flatMap(top -> Stream.of(false, true)
                        .limit(tile == Integer.MAX_VALUE ? 1 : 2)
                        .map(backwards -> OnlineSoftmax.of(tile, backwards)
                                .rounding(weight -> weights.keep(weight, mode.rounding()), top)));
    }

    private Stream<OnlineSoftmax> walks(Recipe mode) {
        return ofWeights(mode).bits() >= FloatFormat.FP32.bits()
                ? Stream.empty()
                : Stream.concat(Stream.of(Integer.MAX_VALUE), TILES.stream().filter(tile -> tile < layer.keys()))
                        .flatMap(tile -> walks(mode, tile));
    }

    /** In 16 bits, the output's rounding would remain, and is as large. */
    @Override
    public List<double[]> roundingsBetween(Recipe mode) {
        return ofWeights(mode).format().width() > 8
                ? List.of()
                : walks(mode).map(walk -> compute(mode, usual(), walk)).toList();
    }

    @Override
    public List<double[]> computeRuns(Recipe operands, Recipe sums) {
        Scoring scoring = storing(sums.scores().orElse(sums.accumulator().format()));
        Stream<double[]> chains = chains(operands, sums).stream();
        Stream<double[]> tiled = walks(operands).map(walk -> compute(operands, scoring, walk));
        // A kernel that is given wider values may scale Q before it rounds it at all.
        Stream<double[]> scaledFirst = DoubleStream.of(layer.factor(), layer.factor() * LOG2_E)
                .filter(factor -> factor != 0 && new Residual(ofWeights(operands), false).changes(oracle.inputs.get(0)))
                .mapToObj(factor -> compute(
                        prescaled(operands.withInputs(Input.EXACT, operands.b()), ofWeights(operands), factor, 1)));
        return Stream.of(chains, tiled, scaledFirst)
                .flatMap(each -> each)
                .map(run -> DoubleStream.of(run).map(sums.output()::round).toArray())
                .toList();
    }

    /**
     * Weights rounded before the division and after it, and added in one chain. A narrow chain loses small terms, which the
     * same loss in the divisor hides, so an exact divisor is tried too. No FP8 kernel rounds after dividing, unscaled.
     */
    List<double[]> chains(Recipe operands, Recipe mode) {
        FloatFormat sums = mode.accumulator().format();
        Scoring scoring = storing(mode.scores().orElse(sums));
        return Stream.of(true, false)
                .limit(sums.bits() < FloatFormat.FP32.bits() ? 2 : 1)
                .flatMap(chainedDivisor -> Stream.of(true, false)
                        .limit(operands.a().format().width() > 8 ? 2 : 1)
                        .map(early -> compute(operands, scoring, scores -> {
                            double[] weights = OnlineSoftmax.weights(scores);
                            double largest = Math.max(
                                    Double.MIN_NORMAL,
                                    DoubleStream.of(weights).max().orElse(0));
                            double divisor = !chainedDivisor
                                    ? 1
                                    : largest
                                            * DoubleStream.of(weights)
                                                    .reduce(0, (sum, weight) -> sums.round(sum + weight / largest));
                            double unit = early ? largest : divisor;
                            Arrays.setAll(
                                    weights,
                                    key -> divisor == 0
                                            ? 0
                                            : operands.a().keep(weights[key] / unit, operands.rounding())
                                                    * unit
                                                    / divisor);
                            return values -> {
                                double sum = 0;
                                for (int key = 0; key < values.length; key++) {
                                    sum = sums.round(sum + values[key] * weights[key]);
                                }
                                return sum;
                            };
                        })))
                .toList();
    }

    /**
     * Per element, the sum of the squares of every partial sum on its way, each as far as an error there reaches the result.
     * Sorted or alternating values make those far larger than the sums that they end in.
     */
    double[] partialSums() {
        double[] energies = new double[indices.length];
        for (Query query : queries) {
            int part = layer.keyPart(query.part());
            double[] q = oracle.inputs.get(0).row(query.part() * layer.queries() + query.token());
            double[][] terms = IntStream.range(0, layer.keys())
                    .mapToObj(key -> times(q, oracle.inputs.get(1).row(part * layer.keys() + key), layer.factor()))
                    .toArray(double[][]::new);
            double[] weights = OnlineSoftmax.weights(usual().scores(
                            query,
                            Stream.of(terms)
                                    .mapToDouble(each -> RowSums.total(each) / layer.factor())
                                    .toArray()));
            int heaviest = IntStream.range(0, weights.length)
                    .boxed()
                    .max(Comparator.comparingDouble(key -> weights[key]))
                    .orElseThrow();
            Order worst = Order.worstFor(terms[heaviest]);
            double[] ofScores = IntStream.range(0, weights.length)
                    .mapToDouble(key -> weights[key] == 0
                            ? 0
                            : weights[key]
                                    * weights[key]
                                    * Math.max(Order.CHAIN.energy(terms[key]), worst.energy(terms[key])))
                    .toArray();
            for (int slot : query.slots()) {
                double[] values = column(Presets.FP64, part, oracle.window().column(indices[slot]))
                        .clone();
                RowMap.scale(values, 1 / oracle.unit());
                double result = RowSums.dot(values, weights);
                energies[slot] = Order.CHAIN.energy(times(values, weights, 1))
                        + IntStream.range(0, values.length)
                                .mapToDouble(key -> ofScores[key] * Math.pow(values[key] - result, 2))
                                .sum();
            }
        }
        return energies;
    }

    private static double[] times(double[] x, double[] y, double factor) {
        double[] products = new double[x.length];
        Arrays.setAll(products, p -> x[p] * y[p] * factor);
        return products;
    }

    @Override
    public boolean roundsIntermediates() {
        return true;
    }

    /** All channels of a query share its scores' errors. Where the values have one sign, they share its weights' roundings too. */
    @Override
    public boolean hasFewCauses(Recipe mode) {
        boolean narrowScores = mode.scores().orElse(mode.accumulator().format()).bits() < FloatFormat.FP32.bits();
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
