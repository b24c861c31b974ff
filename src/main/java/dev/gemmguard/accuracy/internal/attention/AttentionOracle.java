package dev.gemmguard.accuracy.internal.attention;

import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.model.Wording;
import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Multiplier;
import dev.gemmguard.accuracy.internal.reference.Panel;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Operand;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Attention in float64, a block of queries at a time, so that memory does not grow with the square of the length. */
public final class AttentionOracle implements Oracle {
    static final int SCORES_PER_BLOCK = 1 << 20;
    private static final int QUERIES_PER_BLOCK = 512;

    /** FP8 kernels move the running output to float32 after each tile of this many keys. */
    private static final int KEYS_PER_PROMOTION = 128;

    final Attention layer;
    final boolean hasFiniteValues;
    final List<Dense> inputs;
    private final Window window;
    private final List<Extent> extents;
    private final Supplier<Sample> grid = Suppliers.memoize(() -> sample(window().grid(512)));

    /** The reference comes from the same pass as a mode's variances, so the latest pass is kept for both. */
    private @Nullable Pass latest;

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Pass(
            Recipe mode,
            boolean truncation,
            double[] values,
            double[] squares,
            double[] variances,
            double[] drifts,
            BitSet unseeing,
            Map<Integer, List<double[]>> padding) {}

    public AttentionOracle(Attention layer, List<Dense> inputs, Window window) {
        this.layer = layer;
        this.inputs = inputs;
        this.window = window;
        hasFiniteValues = inputs.get(2).find(value -> !Double.isFinite(value)) < 0;
        extents = inputs.subList(0, 3).stream()
                .map(input -> Extent.of(List.of(input)))
                .toList();
    }

    /** The mode as it applies to the sum over the keys. */
    static Recipe running(Recipe mode) {
        return mode.accumulator().equals(Accumulator.FP8)
                        && mode.promote() == 0
                        && mode.algorithm() != Recipe.Algorithm.UNPROMOTED
                ? mode.withSums(mode.accumulator(), KEYS_PER_PROMOTION, mode.partials())
                : mode;
    }

    /** The format that the mode stores scores in, if it does. Code that rounds every step rounds them too. */
    static Optional<FloatFormat> storedScores(Recipe mode) {
        return mode.scores().or(() -> mode.steps().format());
    }

    /** Some rows of Q, or the first rows of K or V, from one of the tensor's matrices. */
    Dense rows(int input, int matrix, int[] rows) {
        Dense all = inputs.get(input);
        int first = matrix * (input == 0 ? layer.queries() : layer.keys());
        return all.selectRows(IntStream.of(rows).map(row -> first + row).toArray());
    }

    private synchronized Pass pass(Recipe mode, boolean truncation) {
        Pass known = latest;
        if (known == null || !known.mode().equals(mode) || known.truncation() != truncation) {
            latest = null;
            known = new Pass(
                    mode,
                    truncation,
                    new double[window.size()],
                    new double[window.size()],
                    new double[window.size()],
                    new double[window.size()],
                    new BitSet(),
                    new ConcurrentHashMap<>());
            fill(known);
            latest = known;
        }
        return known;
    }

    private synchronized Pass anyPass() {
        return latest != null ? latest : pass(Presets.FP32, false);
    }

    private void fill(Pass pass) {
        int height = Math.max(1, Math.min(QUERIES_PER_BLOCK, SCORES_PER_BLOCK / layer.keys()));
        int blocks = Parallel.ceilDiv(window.rows().length, height);
        Multiplier multiplier = Multiplier.of(window);
        IntStream all = IntStream.range(0, window.parts().length * blocks);
        try (Panel.Source source = multiplier.panels()) {
            // OpenBLAS takes every core for one block.
            (multiplier == Multiplier.OPENBLAS ? all : all.parallel()).forEach(block -> {
                int first = block % blocks * height;
                int[] queries =
                        Arrays.copyOfRange(window.rows(), first, Math.min(window.rows().length, first + height));
                new AttentionBlock(this, pass, source, window.parts()[block / blocks], queries)
                        .writeTo(block / blocks * window.perPart() + first * window.columns().length);
            });
        }
    }

    @Override
    public Oracle within(Window other) {
        return new AttentionOracle(layer, inputs, other);
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public double unit() {
        return FloatFormat.powerOfTwo(
                Math.max(-1000, Math.min(1000, extents.get(2).exponent())));
    }

    @Override
    public double[] values(Recipe mode) {
        return anyPass().values();
    }

    @Override
    public double[] squares() {
        return layer.extras().equals(Attention.Extras.NONE) ? anyPass().squares() : squaresFromScales(anyPass());
    }

    /** The goldens' format fixes this: with extras, the relative figures have the sizes that a formula's have. */
    private double[] squaresFromScales(Pass pass) {
        double toUnits = 1 / unit();
        double typical = DoubleStream.of(pass.values())
                .filter(Double::isFinite)
                .map(value -> Math.pow(value * toUnits, 2))
                .average()
                .orElse(0);
        double perSquare =
                Math.pow(ErrorModel.ROUNDING * ErrorModel.roundoff(pass.mode().a(), false), 2);
        return DoubleStream.of(pass.variances())
                .map(variance -> variance < typical * perSquare ? variance / perSquare : typical)
                .toArray();
    }

    @Override
    public boolean hasSeveralAnswers(int index) {
        int row = index / window.columns().length;
        return anyPass().unseeing().get(row) || anyPass().padding().containsKey(row);
    }

    @Override
    public Model model(Recipe mode, boolean truncation) {
        if (mode.quantises() || mode.isInteger()) {
            throw new GemmGuardException(mode + " is a mode for products; attention has no budget for quantising");
        }
        return new AttentionModel(this, pass(mode, truncation));
    }

    @Override
    public Sample sample(int[] indices) {
        return new AttentionSample(this, indices);
    }

    @Override
    public Sample grid() {
        return grid.get();
    }

    @Override
    public Wording wording() {
        return new AttentionWording();
    }

    @Override
    public List<Operand> operands() {
        return List.of(
                new Operand("Q", extents.get(0), Recipe::a),
                new Operand("K", extents.get(1), Recipe::b),
                new Operand("V", extents.get(2), Recipe::b));
    }
}
