package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.ToDoubleBiFunction;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Some elements of attention, computed one query at a time in other arithmetic and with the faults that kernels have shipped with. */
final class AttentionSample extends Sample {
    private static final List<Integer> TILES = List.of(16, 32, 64, 128);
    private static final int FEW_QUERIES = 64;
    private static final int VERY_FEW_QUERIES = 8;
    private static final DoubleUnaryOperator AS_GIVEN = DoubleUnaryOperator.identity();

    /** One query, with the slots that hold its channels. */
    private record Query(int part, int token, List<Integer> slots) {}

    /** Turns a query's masked scores into weights that already include the division by their sum. */
    private interface Softmax {
        double[] weights(double[] scores);
    }

    /** Changes a query's products before the softmax; the usual one scales and masks them. */
    private interface Scoring {
        double[] scores(Query query, double[] products);
    }

    private final AttentionOracle oracle;
    private final Attention layer;
    private final List<Query> queries;
    private final Map<Integer, Dense> transposedKeys = new ConcurrentHashMap<>();
    private final Map<List<?>, Map<Query, double[]>> products = new ConcurrentHashMap<>();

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

    private Map<Query, double[]> products(Recipe mode, IntUnaryOperator keyPart) {
        Map<Query, double[]> all = new ConcurrentHashMap<>();
        queries.stream()
                .collect(Collectors.groupingBy(query -> keyPart.applyAsInt(query.part())))
                .entrySet()
                .parallelStream()
                .forEach(sharing -> {
                    List<Query> own = sharing.getValue();
                    Dense q = oracle.inputs
                            .get(0)
                            .selectRows(own.stream()
                                    .mapToInt(query -> query.part() * layer.queries() + query.token())
                                    .toArray());
                    double[] dots = Float64Product.blocked(
                            q, rounding(mode.a(), mode), keys(sharing.getKey()), rounding(mode.b(), mode));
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

    private static RowMap rounding(Input input, Recipe mode) {
        return row -> System.arraycopy(input.keep(row, mode.rounding()), 0, row, 0, row.length);
    }

    private double[] compute(
            Recipe mode, Scoring scoring, Softmax softmax, ToDoubleBiFunction<double[], double[]> sum) {
        return compute(
                products.computeIfAbsent(
                        List.of(mode.a(), mode.b(), mode.rounding()), unused -> products(mode, layer::keyPart)),
                layer::keyPart,
                mode,
                scoring,
                softmax,
                sum);
    }

    private double[] compute(
            Map<Query, double[]> dots,
            IntUnaryOperator keyPart,
            Recipe mode,
            Scoring scoring,
            Softmax softmax,
            ToDoubleBiFunction<double[], double[]> sum) {
        double[] results = new double[indices.length];
        Dense v = oracle.inputs.get(2);
        Map<List<Integer>, double[]> columns = new ConcurrentHashMap<>();
        queries.parallelStream().forEach(query -> {
            double[] weights = softmax.weights(scoring.scores(query, Objects.requireNonNull(dots.get(query))));
            for (int slot : query.slots()) {
                double[] column = columns.computeIfAbsent(
                        List.of(
                                keyPart.applyAsInt(query.part()),
                                oracle.window().column(indices[slot])),
                        at -> {
                            double[] values = new double[layer.keys()];
                            Arrays.setAll(
                                    values, key -> v.at((at.get(0) * layer.keys() + key) * v.columns() + at.get(1)));
                            return mode.b().keep(values, mode.rounding());
                        });
                results[slot] = sum.applyAsDouble(column, weights);
            }
        });
        return results;
    }

    private Scoring scoring(
            double factor, IntUnaryOperator visible, DoubleUnaryOperator ofMask, DoubleUnaryOperator stored) {
        return (query, dots) -> {
            IntToDoubleFunction mask = layer.masking(oracle.inputs, query.part(), query.token());
            int seen = visible.applyAsInt(query.token());
            double[] scores = new double[dots.length];
            for (int key = 0; key < scores.length; key++) {
                scores[key] = key < seen
                        ? stored.applyAsDouble(dots[key] * factor) + ofMask.applyAsDouble(mask.applyAsDouble(key))
                        : Double.NEGATIVE_INFINITY;
            }
            return scores;
        };
    }

    private int visible(int token) {
        return layer.visible(token, layer.causal());
    }

    private Scoring usual() {
        return scoring(layer.factor(), this::visible, AS_GIVEN, score -> score);
    }

    /** The exponentials, with so many more scores of zero in their sum, which is formed in the given way. */
    private static Softmax softmax(int padding, ToDoubleFunction<double[]> total) {
        return scores -> {
            double largest = largest(scores, 0, scores.length, padding > 0 ? 0 : -Double.MAX_VALUE);
            double[] weights = exponentials(scores, 0, scores.length, largest);
            return divided(weights, total.applyAsDouble(weights) + (padding > 0 ? padding * Math.exp(-largest) : 0));
        };
    }

    private static double largest(double[] scores, int from, int to, double least) {
        double largest = least;
        for (int key = from; key < to; key++) {
            largest = Math.max(largest, scores[key]);
        }
        return largest;
    }

    private static double[] exponentials(double[] scores, int from, int to, double shift) {
        double[] weights = new double[to - from];
        for (int key = from; key < to; key++) {
            weights[key - from] = Math.exp(scores[key] - shift);
        }
        return weights;
    }

    private static double[] divided(double[] weights, double sum) {
        for (int key = 0; key < weights.length; key++) {
            weights[key] = sum == 0 ? 0 : weights[key] / sum;
        }
        return weights;
    }

    private static final Softmax EXACT = softmax(0, Moments::total);

    private double[] exactly(Recipe mode, Scoring scoring) {
        return compute(mode, scoring, EXACT, ProductSample::dot);
    }

    @Override
    double[] computeIdeal(Recipe mode) {
        return exactly(mode, usual());
    }

    /** Weights rounded as the operands are, before the division and after it, and added in one chain. A narrow chain
     * loses small terms, which the same loss in the divisor hides, so a wider divisor is tried too. */
    @Override
    List<double[]> computeHonest(Recipe mode) {
        FloatFormat sums = mode.accumulator().format();
        Scoring scoring =
                scoring(layer.factor(), this::visible, AS_GIVEN, mode.scores().orElse(sums)::round);
        Softmax chained =
                softmax(0, weights -> DoubleStream.of(weights).reduce(0, (sum, weight) -> sums.round(sum + weight)));
        return Stream.concat(
                        Stream.of(chained), Stream.of(EXACT).filter(unused -> sums.bits() < FloatFormat.FP32.bits()))
                .flatMap(softmax -> Stream.of(true, false)
                        .map(early -> compute(
                                mode,
                                scoring,
                                scores -> {
                                    double[] weights = softmax.weights(scores);
                                    double largest = early
                                            ? DoubleStream.of(weights).max().orElse(0)
                                            : 1;
                                    return DoubleStream.of(weights)
                                            .map(weight -> largest == 0
                                                    ? 0
                                                    : mode.a().keep(weight / largest, mode.rounding()) * largest)
                                            .toArray();
                                },
                                (values, weights) -> {
                                    double sum = 0;
                                    for (int key = 0; key < values.length; key++) {
                                        sum = sums.round(sum + values[key] * weights[key]);
                                    }
                                    return mode.output().round(sum);
                                })))
                .toList();
    }

    @Override
    boolean roundsIntermediates() {
        return true;
    }

    /** All channels of a query share its scores' errors. Where the values have one sign, they share its weights' roundings too. */
    @Override
    boolean hasFewCauses(Recipe mode) {
        boolean narrowScores = mode.scores().orElse(mode.accumulator().format()).bits() < FloatFormat.FP32.bits();
        boolean narrowWeights = mode.a().bits() < FloatFormat.FP32.bits();
        return (queries.size() < FEW_QUERIES && narrowScores)
                || (queries.size() < VERY_FEW_QUERIES && narrowWeights && isOffset(ideal(mode)));
    }

    private static boolean isOffset(double[] results) {
        return 2 * Math.pow(Moments.total(results), 2) > results.length * ProductSample.dot(results, results);
    }

    @Override
    List<Hypothesis> subtleFaults(Recipe mode) {
        List<Hypothesis> faults = new ArrayList<>();
        for (FloatFormat format : List.of(FloatFormat.FP16, FloatFormat.BF16)) {
            if (format.bits()
                    < mode.scores().orElse(mode.accumulator().format()).bits()) {
                faults.add(Diagnosis.arithmetic(
                        mode.withScores(format),
                        "",
                        () -> exactly(mode, scoring(layer.factor(), this::visible, AS_GIVEN, format::round))));
                faults.add(Diagnosis.arithmetic(mode.withScores(format), "", () -> unfused(mode, format)));
            }
            if (format.bits() < mode.accumulator().bits() && mode.partials().isEmpty()) {
                TILES.stream()
                        .filter(tile -> tile < layer.keys())
                        .forEach(tile -> faults.add(Diagnosis.arithmetic(
                                mode.withSums(Accumulator.nearest(format), 0, Optional.empty()),
                                ", with the softmax's running sum in " + format.bits() + " bits",
                                () -> compute(
                                        mode, usual(), scores -> online(scores, tile, format), ProductSample::dot))));
            }
        }
        TILES.stream()
                .map(tile -> Math.floorMod(-layer.keys(), tile))
                .filter(padding -> padding > 0)
                .distinct()
                .forEach(padding -> faults.add(Hypothesis.fault(
                        Text.count(padding, "key") + " of zero padding left unmasked",
                        "Mask the keys past the end of the last tile.",
                        () -> compute(mode, usual(), softmax(padding, Moments::total), ProductSample::dot))));
        return faults;
    }

    /** As plain tensor code runs: the products, the scaled scores, the masked ones and the weights are each stored. */
    private double[] unfused(Recipe mode, FloatFormat format) {
        Scoring scaled = scoring(layer.factor(), this::visible, AS_GIVEN, format::round);
        UnaryOperator<double[]> stored =
                values -> DoubleStream.of(values).map(format::round).toArray();
        return compute(
                mode,
                (query, dots) -> stored.apply(scaled.scores(query, stored.apply(dots))),
                scores -> stored.apply(EXACT.weights(scores)),
                (values, weights) -> mode.output().round(ProductSample.dot(values, weights)));
    }

    /** The weights of a softmax whose running sum is rounded after each tile. */
    private static double[] online(double[] scores, int tile, FloatFormat format) {
        double largest = -Double.MAX_VALUE;
        double sum = 0;
        for (int from = 0; from < scores.length; from += tile) {
            int to = Math.min(scores.length, from + tile);
            double next = largest(scores, from, to, largest);
            sum = format.round(sum * Math.exp(largest - next) + Moments.total(exponentials(scores, from, to, next)));
            largest = next;
        }
        return divided(exponentials(scores, 0, scores.length, largest), sum);
    }

    @Override
    List<Hypothesis> faults(Recipe mode) {
        Map<String, Scoring> masks = new LinkedHashMap<>();
        masks.put("no causal mask", scoring(layer.factor(), token -> layer.keys(), AS_GIVEN, score -> score));
        masks.put(
                "a causal mask that counts from the first key",
                scoring(
                        layer.factor(),
                        token -> layer.visible(token, Attention.Causal.FROM_START),
                        AS_GIVEN,
                        score -> score));
        masks.put(
                "a causal mask that counts from the last key",
                scoring(
                        layer.factor(),
                        token -> layer.visible(token, Attention.Causal.FROM_END),
                        AS_GIVEN,
                        score -> score));
        masks.put(
                "a mask that is off by one, and shows one key too many",
                scoring(layer.factor(), token -> visible(token) + 1, AS_GIVEN, score -> score));
        masks.put(
                "a mask that is off by one, and hides one key too many",
                scoring(layer.factor(), token -> visible(token) - 1, AS_GIVEN, score -> score));
        masks.put("the mask left out", scoring(layer.factor(), this::visible, added -> 0, score -> score));
        boolean ofOnesAndZeros = layer.mask().filter(mask -> !mask.isBoolean()).isPresent()
                && oracle.inputs.get(3).find(value -> value != 0 && value != 1) < 0;
        masks.put(
                ofOnesAndZeros
                        ? "a mask of booleans that was given as numbers, which are added to the scores"
                        : "the mask inverted",
                scoring(
                        layer.factor(),
                        this::visible,
                        added -> added == 0 ? Double.NEGATIVE_INFINITY : 0,
                        score -> score));

        List<Hypothesis> faults = new ArrayList<>();
        masks.forEach((what, scoring) -> faults.add(
                Hypothesis.fault(what, "Check which keys each query may see.", () -> exactly(mode, scoring))));
        DoubleStream.of(1, 1.0 / layer.size(), 1 / Math.sqrt(layer.size()))
                .forEach(factor -> faults.add(Hypothesis.fault(
                        "scores scaled by " + Text.digits(factor, 4) + " in place of " + Text.digits(layer.factor(), 4),
                        "If that is intended, declare that scale.",
                        () -> exactly(mode, scoring(factor, this::visible, AS_GIVEN, score -> score)))));
        IntUnaryOperator inTurn = part -> layer.keyPart(part, part % layer.keyHeads());
        faults.add(Hypothesis.fault(
                "heads that take K's and V's heads in turn",
                "Neighbouring heads of Q share one head of K and V.",
                () -> compute(products(mode, inTurn), inTurn, mode, usual(), EXACT, ProductSample::dot)));
        return faults;
    }
}
