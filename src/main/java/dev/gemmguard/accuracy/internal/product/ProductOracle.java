package dev.gemmguard.accuracy.internal.product;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.model.Wording;
import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.reference.Multiplier;
import dev.gemmguard.accuracy.internal.reference.RoughProduct;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.product.Winograd;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Operand;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The float64 products of an operation's parts, with the sums that budgets scale by. Each is computed once, when first needed. */
public final class ProductOracle implements Oracle {
    /** The multiply-adds that one way of computing the fingerprint's sample may take. */
    private static final int SAMPLE_WORK = 1 << 23;

    final Factors factors;
    final Extent extentOfA;
    final Extent extentOfB;
    private final Window window;
    private final List<Dense> a;
    private final List<Dense> b;
    private final double unit;
    final double scaleA;
    final double scaleB;
    private final Supplier<double[]> plain = Suppliers.memoize(() -> perPart(Multiplier.of(window())::reference));
    private final Supplier<double[]> compensated = Suppliers.memoize(() -> perPart(Float64Product::compensated));
    private final Supplier<Integer> steps;
    private final Supplier<double[]> squares;
    private final Supplier<double[]> magnitudes;
    private final Supplier<Sample> grid =
            Suppliers.memoize(() -> sample(window().grid(Math.max(16, Math.min(512, SAMPLE_WORK / k())))));
    private final Map<List<?>, Optional<double[]>> inputVariances = new ConcurrentHashMap<>();

    /** Each result of a case asks for the same few elements, whose honest runs are slow. */
    private volatile @Nullable Sample latest;

    public ProductOracle(Factors factors, Window window) {
        this.factors = factors;
        this.window = window;
        a = IntStream.of(window.parts())
                .mapToObj(part -> factors.a(part).selectRows(window.rows()))
                .toList();
        b = IntStream.of(window.parts())
                .mapToObj(part -> factors.b(part).selectColumns(window.columns()))
                .toList();
        extentOfA = Extent.of(a);
        extentOfB = Extent.of(b);
        unit = FloatFormat.powerOfTwo(Math.max(-1000, Math.min(1000, extentOfA.exponent() + extentOfB.exponent())));
        scaleA = FloatFormat.powerOfTwo(-extentOfA.exponent());
        scaleB = FloatFormat.powerOfTwo(extentOfA.exponent() - Math.getExponent(unit));
        steps = Suppliers.memoize(() -> (int) Math.min(
                k(), 4L * Math.min(mostNonZeros(a, true, k() / 4 + 1), mostNonZeros(b, false, k() / 4 + 1))));
        squares = Suppliers.memoize(() -> sums(row -> RowMap.square(row, scaleA), row -> RowMap.square(row, scaleB)));
        magnitudes = Suppliers.memoize(
                () -> sums(row -> RowMap.magnitude(row, scaleA), row -> RowMap.magnitude(row, scaleB)));
    }

    private double[] perPart(BiFunction<Dense, Dense, double[]> product) {
        return perPart(a, b, product);
    }

    private double[] perPart(List<Dense> left, List<Dense> right, BiFunction<Dense, Dense, double[]> product) {
        if (left.size() == 1) {
            return product.apply(left.get(0), right.get(0));
        }
        double[] all = new double[window.size()];
        IntStream.range(0, left.size())
                .parallel()
                .forEach(part -> System.arraycopy(
                        product.apply(left.get(part), right.get(part)),
                        0,
                        all,
                        part * window.perPart(),
                        window.perPart()));
        return all;
    }

    private double[] sums(RowMap ofA, RowMap ofB) {
        boolean isRough = (double) window.perPart() * k() > Float64Product.LARGEST_FOR_EJML
                && RoughProduct.canHold(extentOfA, extentOfB, k());
        return perPart((left, right) -> isRough
                ? Multiplier.of(window).rough(left, ofA, right, ofB)
                : Multiplier.of(window).wide(left, ofA, right, ofB));
    }

    int k() {
        return factors.lowering.shape().k();
    }

    /** The steps of a sum that can round. Adding zero is exact, so sparse lines have fewer; this leaves room to spare. */
    int steps() {
        return steps.get();
    }

    /** It stops counting once a line has enough. */
    private static int mostNonZeros(List<Dense> matrices, boolean inRows, int enough) {
        int most = 1;
        for (Dense matrix : matrices) {
            int[] counts = new int[inRows ? matrix.rows() : matrix.columns()];
            for (int row = 0, index = 0; row < matrix.rows(); row++) {
                for (int column = 0; column < matrix.columns(); column++) {
                    if (matrix.at(index++) != 0 && ++counts[inRows ? row : column] >= enough) {
                        return enough;
                    }
                }
            }
            most = Math.max(most, IntStream.of(counts).max().orElse(0));
        }
        return most;
    }

    /** A row of A or a column of B. */
    FactorLine line(boolean ofA, int key) {
        int[] chosen = ofA ? window.rows() : window.columns();
        int at = key % chosen.length;
        return new FactorLine(
                factors,
                ofA,
                window.parts()[key / chosen.length],
                chosen[at],
                ofA
                        ? a.get(key / chosen.length).row(at)
                        : b.get(key / chosen.length).column(at));
    }

    @Override
    public Oracle within(Window other) {
        return new ProductOracle(factors, other);
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public double unit() {
        return unit;
    }

    /** Whether the reference is no more accurate than a kernel in this mode, so that its error counts too. */
    boolean hasOwnError(Recipe mode) {
        return mode.isWide() && (double) window.perPart() * k() > Float64Product.LARGEST_COMPENSATED;
    }

    @Override
    public double[] values(Recipe mode) {
        return mode.isWide() && !hasOwnError(mode) ? compensated.get() : plain.get();
    }

    @Override
    public double[] squares() {
        return squares.get();
    }

    /** Per element, the sum of its products' magnitudes. */
    double[] magnitudes() {
        return magnitudes.get();
    }

    /** Per element, the variance that the operands' real rounding residuals cause; empty if neither is rounded. */
    Optional<double[]> inputVariance(Recipe mode, boolean truncation) {
        Recipe acting = factors.acting(mode);
        return inputVariances.computeIfAbsent(
                List.of(acting.a(), acting.b(), truncation),
                unused -> Stream.of(true, false)
                        .flatMap(ofA -> variance(ofA, new Residual(acting.input(ofA), truncation)).stream())
                        .reduce((sum, more) -> {
                            RowSums.addOne(sum, 1, more);
                            return sum;
                        }));
    }

    private Optional<double[]> variance(boolean ofA, Residual residual) {
        if (residual.input().isQuantised()) {
            int[] lines = ofA ? window.rows() : window.columns();
            List<Dense> losses = IntStream.of(window.parts())
                    .mapToObj(part -> residual.ofLines(factors.lines(ofA, part), lines))
                    .map(rows -> ofA ? rows : rows.transposed())
                    .toList();
            return Optional.of(perPart(
                    ofA ? losses : a,
                    ofA ? b : losses,
                    (left, right) -> Multiplier.of(window)
                            .wide(left, row -> RowMap.square(row, scaleA), right, row -> RowMap.square(row, scaleB))));
        }
        return (ofA ? a : b).stream().noneMatch(residual::changes)
                ? Optional.empty()
                : Optional.of(sums(
                        row -> RowMap.square(ofA ? residual.replace(row) : row, scaleA),
                        row -> RowMap.square(ofA ? row : residual.replace(row), scaleB)));
    }

    @Override
    public Model model(Recipe mode, boolean truncation) {
        List<List<Dense>> intermediates = factors.lowering.intermediates(factors.inputs, mode.algorithm());
        factors.requireFit(mode);
        Model unscaled = new ProductModel(this, mode, truncation);
        Model direct = factors.hasScales(mode) ? new ScaledModel(unscaled, this, mode) : unscaled;
        List<Winograd> tilings =
                mode.algorithm() == Recipe.Algorithm.WINOGRAD ? Winograd.of(factors.lowering) : List.of();
        if (!tilings.isEmpty()) {
            return new WinogradModel(direct, this, mode, tilings);
        }
        return intermediates.isEmpty() ? direct : new IndirectModel(direct, this, intermediates, mode, truncation);
    }

    @Override
    public Sample sample(int[] indices) {
        Sample known = latest;
        if (known == null || !Arrays.equals(known.indices, indices)) {
            known = new ProductSample(this, indices);
            latest = known;
        }
        return known;
    }

    @Override
    public Sample grid() {
        return grid.get();
    }

    @Override
    public Wording wording() {
        return new ProductWording();
    }

    @Override
    public List<Operand> operands() {
        List<Computation.Slot> inputs = factors.lowering.inputs();
        return List.of(
                new Operand(
                        inputs.get(0).name(),
                        extentOfA,
                        mode -> range(factors.acting(mode).a())),
                new Operand(
                        inputs.get(1).name(),
                        extentOfB,
                        mode -> range(factors.acting(mode).b())));
    }

    /** A scale brings any float32 into range. */
    private static Input range(Input input) {
        return input.isQuantised() ? Input.of(FloatFormat.FP32) : input;
    }

    @Override
    public boolean hasScales(Recipe mode) {
        return factors.hasScales(mode);
    }

    @Override
    public boolean isExact(Recipe mode) {
        return mode.isInteger() && !hasScales(mode);
    }

    @Override
    public Optional<Factors> factors() {
        return Optional.of(factors);
    }

    /** Whether nothing is rounded before a sum is complete: its terms are integers that share their scales. */
    boolean sumsExactly(Recipe mode) {
        return mode.isInteger()
                && mode.accumulator().equals(Presets.INT8.accumulator())
                && mode.partials().isEmpty()
                && Stream.of(true, false).map(ofA -> line(ofA, 0)).allMatch(line -> line.hasOneScale(mode));
    }
}
