package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.HonestSums;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.model.Sides;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.ToDoubleBiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The dot products behind some elements. */
final class ProductSample extends Sample {
    /** Every tail of up to so many terms is tried. */
    private static final int SHORT_TAILS = 32;

    private static final List<Integer> TILES = List.of(32, 64, 128, 256, 512, 1024, 2048, 4096);

    /** Rounded lines are cached until they hold this many values. */
    private static final int KEPT_VALUES = 1 << 22;

    private final Map<List<?>, List<double[]>> roundedLines = new ConcurrentHashMap<>();
    private final Map<List<?>, Lines.Coded> coded = new ConcurrentHashMap<>();
    private final ProductOracle oracle;
    private final List<FactorLine> rows;
    private final List<FactorLine> columns;
    private final int[] rowOf;
    private final int[] columnOf;
    private final Map<List<?>, double[]> cached = new ConcurrentHashMap<>();

    ProductSample(ProductOracle oracle, int[] indices) {
        super(indices);
        this.oracle = oracle;
        int[] rowKeys = IntStream.of(indices)
                .map(oracle.window()::rowKey)
                .distinct()
                .sorted()
                .toArray();
        int[] columnKeys = IntStream.of(indices)
                .map(oracle.window()::columnKey)
                .distinct()
                .sorted()
                .toArray();
        rows = IntStream.of(rowKeys).mapToObj(key -> oracle.line(true, key)).toList();
        columns = IntStream.of(columnKeys)
                .mapToObj(key -> oracle.line(false, key))
                .toList();
        rowOf = IntStream.of(indices)
                .map(index -> Arrays.binarySearch(rowKeys, oracle.window().rowKey(index)))
                .toArray();
        columnOf = IntStream.of(indices)
                .map(index -> Arrays.binarySearch(columnKeys, oracle.window().columnKey(index)))
                .toArray();
    }

    private double[] each(
            UnaryOperator<double[]> ofA, UnaryOperator<double[]> ofB, ToDoubleBiFunction<double[], double[]> sum) {
        return each(line -> (line.ofA() ? ofA : ofB).apply(line.values()), sum);
    }

    /** Each element from its row and its column, each of which is prepared once. */
    <T> double[] each(Function<FactorLine, T> prepare, ToDoubleBiFunction<T, T> sum) {
        return pair(
                rows.stream().map(prepare).toList(),
                columns.stream().map(prepare).toList(),
                sum);
    }

    private <T> double[] pair(List<T> left, List<T> right, ToDoubleBiFunction<T, T> sum) {
        return IntStream.range(0, indices.length)
                .mapToDouble(slot -> sum.applyAsDouble(left.get(rowOf[slot]), right.get(columnOf[slot])))
                .toArray();
    }

    private double[] rounded(Recipe mode, ToDoubleBiFunction<double[], double[]> sum) {
        return pair(kept(true, mode.a(), mode.rounding()), kept(false, mode.b(), mode.rounding()), sum);
    }

    private List<double[]> kept(boolean ofA, Input input, Rounding rounding) {
        List<?> key = List.of(ofA, input, rounding);
        List<double[]> known = roundedLines.get(key);
        List<double[]> lines = known != null
                ? known
                : (ofA ? rows : columns)
                        .stream().map(line -> line.keep(input, rounding)).toList();
        if (known == null) {
            if (roundedLines.values().stream().mapToLong(List::size).sum() * oracle.k() > KEPT_VALUES) {
                roundedLines.clear();
            }
            roundedLines.put(key, lines);
        }
        return lines;
    }

    @Override
    public double[] computeIdeal(Recipe mode) {
        double[] sums = rounded(mode, RowSums::dot);
        if (!mode.multiplies(1, 1)) {
            RowSums.addOne(
                    sums,
                    -1,
                    each(row -> low(row, mode.a(), mode), column -> low(column, mode.b(), mode), RowSums::dot));
        }
        return sums;
    }

    private static double[] low(double[] line, Input input, Recipe mode) {
        return map(line, value -> input.term(value, 1, mode.rounding()));
    }

    private static double[] map(double[] line, DoubleUnaryOperator change) {
        double[] changed = new double[line.length];
        for (int p = 0; p < line.length; p++) {
            changed[p] = change.applyAsDouble(line[p]);
        }
        return changed;
    }

    @Override
    public List<double[]> computeRuns(Recipe operands, Recipe mode) {
        HonestSums sums = new HonestSums(mode, oracle.unit(), oracle.hasScales(mode));
        List<double[]> left = kept(true, operands.a().high(), operands.rounding());
        List<double[]> right = kept(false, operands.b().high(), operands.rounding());
        List<List<HonestSums.Trace>> traces = IntStream.range(0, indices.length)
                .parallel()
                .mapToObj(slot -> sums.of(left.get(rowOf[slot]), right.get(columnOf[slot])))
                .toList();
        double[] ideal = ideal(operands);
        List<double[]> runs =
                new ArrayList<>(operands.equals(mode) ? onCodes(mode).toList() : List.of());
        for (int way = 0; way < traces.get(0).size(); way++) {
            double[] run = new double[indices.length];
            for (int slot = 0; slot < run.length; slot++) {
                // A split mode's trace adds only the high terms, so its error is laid on the whole product.
                HonestSums.Trace trace = traces.get(slot).get(way);
                run[slot] = mode.output().round(mode.isSplit() ? ideal[slot] + trace.error() : trace.sum());
            }
            runs.add(run);
        }
        return List.copyOf(runs);
    }

    @Override
    public double[] flushed(Recipe mode) {
        return cached.computeIfAbsent(
                List.of(mode.a(), mode.b(), mode.result()),
                unused -> map(
                        each(line -> flush(oracle.factors.acting(mode).input(line.ofA()), line), RowSums::dot),
                        sum -> Math.abs(sum) < mode.result().minNormal() ? 0 : sum));
    }

    private static double[] flush(Input input, FactorLine line) {
        return map(
                line.keep(input, Rounding.NEAREST_EVEN),
                value ->
                        !input.isQuantised() && Math.abs(value) < input.format().minNormal() ? 0 : value);
    }

    /** A loop that stops early leaves out a few terms, a whole tile, or what remains after the last whole tile. */
    @Override
    public List<Hypothesis> subtleFaults(Recipe mode) {
        int k = oracle.k();
        IntStream tiles = TILES.stream().flatMapToInt(tile -> IntStream.of(tile, k % tile));
        Stream<Hypothesis> tails = IntStream.concat(IntStream.rangeClosed(1, SHORT_TAILS), tiles)
                .filter(count -> count > 0 && count < k)
                .distinct()
                .mapToObj(count -> Hypothesis.fault(
                        "a sum that leaves out the last " + (count == 1 ? "term" : count + " terms"),
                        " of " + k,
                        "Check the loop over k, and how it handles what is left after the last whole tile.",
                        () -> withoutTail(mode, count)));
        return Stream.concat(tails, WinogradRuns.of(oracle, indices, mode)).toList();
    }

    private double[] withoutTail(Recipe mode, int count) {
        double[] sums = ideal(mode).clone();
        RowSums.addOne(
                sums,
                -1,
                cached.computeIfAbsent(
                        List.of(mode.a(), mode.b(), count),
                        unused -> pair(tails(true, mode.a(), count), tails(false, mode.b(), count), RowSums::dot)));
        return sums;
    }

    private List<double[]> tails(boolean ofA, Input input, int count) {
        return kept(ofA, input, Rounding.NEAREST_EVEN).stream()
                .map(line -> Arrays.copyOfRange(line, line.length - count, line.length))
                .toList();
    }

    @Override
    public List<Hypothesis> faults(Recipe mode) {
        List<Hypothesis> faults = new ArrayList<>(layouts(mode));
        faults.addAll(narrowSums(mode));
        faults.addAll(QuantisationFaults.ofFailures(this, oracle.factors, mode));
        faults.addAll(onCards().toList());
        return faults;
    }

    @Override
    public List<Hypothesis> layouts(Recipe declared) {
        Recipe mode =
                declared.quantises() ? declared.withInputs(Input.EXACT, Input.EXACT) : oracle.factors.acting(declared);
        String advice = "Check which operand the kernel takes as row-major, and its leading dimensions.";
        return Stream.of(Sides.values())
                .map(sides ->
                        Hypothesis.fault(name(sides) + " read as if transposed", advice, () -> transposed(sides, mode)))
                .toList();
    }

    String name(Sides sides) {
        return sides == Sides.BOTH
                ? "both operands"
                : oracle.factors.lowering.inputs().get(sides.hasA() ? 0 : 1).name();
    }

    private double[] transposed(Sides sides, Recipe mode) {
        Function<FactorLine, double[]> read = line ->
                mode.input(line.ofA()).keep(sides.has(line.ofA()) ? transposed(line) : line.values(), mode.rounding());
        return cached.computeIfAbsent(
                List.of(mode.a(), mode.b(), mode.rounding(), sides), unused -> each(read, RowSums::dot));
    }

    /** What lies in a line's place if its operand's array is read in the other order. */
    private double[] transposed(FactorLine line) {
        Dense stored = line.ofA() ? oracle.factors.a(line.part()) : oracle.factors.b(line.part());
        Dense other = stored.reshaped(stored.columns(), stored.rows());
        return line.ofA() ? other.column(line.number()) : other.row(line.number());
    }

    @Override
    public List<Hypothesis> narrowSums(Recipe mode) {
        return Stream.of(FloatFormat.BF16, FloatFormat.FP16)
                .flatMap(format -> Stream.of(mode.withInputs(Input.of(format), Input.of(format)), mode)
                        .distinct()
                        .flatMap(inputs -> NarrowSums.of(inputs, format, oracle.k(), sum -> rounded(inputs, sum))))
                .filter(each -> !each.ran().orElseThrow().isAtLeast(mode))
                .toList();
    }

    private Stream<Hypothesis> onCards() {
        Set<Emulator> distinct = new HashSet<>();
        return Presets.ALL.stream()
                .filter(mode -> mode.a().terms() < 3)
                .flatMap(mode -> Card.STANDARD.stream()
                        .filter(card -> card.unit(mode).isPresent() && distinct.add(new Emulator(card, mode)))
                        .map(card -> Hypothesis.arithmetic(
                                mode,
                                " as on an emulated " + card,
                                () -> each(
                                        row -> row,
                                        column -> column,
                                        (x, y) -> new Emulator(card, mode)
                                                .product(Dense.wrap(1, x.length, x), Dense.wrap(y.length, 1, y))
                                                .at(0)))));
    }

    @Override
    public boolean canBeQuantised() {
        return true;
    }

    @Override
    public List<Hypothesis> quantisationFaults(Recipe mode) {
        return QuantisationFaults.ofAnyResult(this, oracle.factors, mode);
    }

    boolean hasOneScale(Recipe mode) {
        return rows.get(0).hasOneScale(mode) && columns.get(0).hasOneScale(mode);
    }

    /** Runs of FP8 tensor cores on the codes themselves. Runs on the dequantised values would only come near their bits. */
    private Stream<double[]> onCodes(Recipe mode) {
        return Stream.of(Card.H100, Card.ADA)
                .filter(unused -> mode.promote() > 0 && oracle.hasScales(mode) && hasOneScale(mode))
                .flatMap(card -> card.unit(mode).stream())
                .map(unit -> each(
                        line -> coded(line, mode),
                        (x, y) -> mode.output().round(QuantisationFaults.inStretches(unit, x, y, mode.promote()))));
    }

    Lines.Coded coded(FactorLine line, Recipe mode) {
        return coded.computeIfAbsent(
                List.of(line.ofA(), line.part(), line.number(), mode.input(line.ofA()), mode.rounding()),
                unused -> line.coded(mode));
    }
}
