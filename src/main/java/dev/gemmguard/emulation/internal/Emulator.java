package dev.gemmguard.emulation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whole products as a card computes them, one chain along k per element. */
public final class Emulator implements Gemm, Traceable {
    private final Recipe recipe;
    private final @Nullable TensorUnit unit;
    private final Provenance provenance;

    private final Card card;
    private final int splits;

    public Emulator(Card card, Recipe mode) {
        this(card, mode, 1);
    }

    /** The splits are those of split-K. */
    public Emulator(Card card, Recipe mode, int splits) {
        if (splits < 1) {
            throw new GemmGuardException("split-K needs a count of at least 1, not " + splits);
        }
        this.card = card;
        this.splits = splits;
        if (!card.supports(mode)) {
            throw new GemmGuardException("the " + card + " has no " + mode + " tensor cores; its modes are "
                    + Stream.concat(Presets.ALL.stream().filter(card::supports), ownModes(card).stream())
                            .map(Recipe::toString)
                            .collect(Collectors.joining(", ")));
        }
        if (mode.algorithm() != Recipe.Algorithm.DIRECT) {
            throw new GemmGuardException("the emulator computes direct sums, and not " + mode);
        }
        recipe = card.own(mode);
        unit = card.unit(mode).orElse(null);
        provenance = new Provenance(
                Origin.EMULATED,
                unit == null
                        ? "one chain of fused multiply-adds, as on the " + card
                                + "'s ordinary cores, in an order that is assumed"
                        : provenance(card).details()
                                + (isConfirmed()
                                        ? ", confirmed by recordings from the card"
                                        : ", which is a published model only"));
    }

    public boolean isConfirmed() {
        return card.isConfirmed(recipe);
    }

    /** The mode, with any rounding that the card adds. */
    public Recipe mode() {
        return recipe;
    }

    /** What a card has besides the presets, or in place of one. */
    public static List<Recipe> ownModes(Card card) {
        return card != Card.MI300X
                ? List.of()
                : List.of(
                        card.own(Presets.TF32),
                        Recipe.parse("fp8-e4m3+in=e4m3fnuz+acc=fp32"),
                        Recipe.parse("fp8-e5m2+in=e5m2fnuz+acc=fp32"));
    }

    public static Provenance provenance(Card card) {
        return new Provenance(Origin.EMULATED, "a software model of the " + card + "'s tensor cores");
    }

    @Override
    public Provenance provenance() {
        return provenance;
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        return Handles.wrap(Matrix.class, product(Handles.open(a), Handles.open(b)));
    }

    public Dense product(Dense a, Dense b) {
        Size size = Size.ofProduct(a, b);
        return product(a, b, Dense.wrap(size.rows(), size.columns(), new float[size.elements()]));
    }

    /** The product with each sum starting from the element of {@code seed}; beside scales, the seed is added after them. */
    public Dense product(Dense a, Dense b, Dense seed) {
        Dense left = converted(a, true);
        Dense right = converted(b, false);
        Dense zero = seed.map(false, value -> 0);
        Dense sum = !(left instanceof Scaled || right instanceof Scaled)
                ? sums(left, right, seed)
                : Optional.of(card)
                        .filter(Card.B200_NATIVE::equals)
                        .filter(unused -> unit != null)
                        .flatMap(unused -> ScaledChains.onBlackwell(left, right, seed))
                        .orElseGet(() -> ScaledChains.multiply(left, right, seed, (x, y) -> sums(x, y, zero)));
        FloatFormat output = recipe.output();
        return recipe.isInteger() && output == FloatFormat.FP32
                ? sum
                : output.holds(sum.isWide() ? FloatFormat.FP64 : FloatFormat.FP32)
                        ? sum.stored(recipe.isWide())
                        : sum.map(
                                recipe.isWide(),
                                value -> output.round(output.width() == 8 ? output.saturate(value) : value));
    }

    /** An operand keeps its scales only where the unit multiplies its codes. Otherwise it is dequantised first. */
    public Dense converted(Dense operand, boolean isA) {
        Input input = recipe.input(isA);
        if (operand instanceof Scaled scaled
                && (scaled.arrivesIn(input) || recipe.isInteger())
                && scaled.scaling().groups().isEmpty()) {
            return scaled;
        }
        if (input.isQuantised()) {
            Scheme scheme = input.scheme().orElseThrow();
            return new Lines(operand, isA).quantise(scheme, recipe.round().orElse(scheme.usualRounding()));
        }
        if (operand instanceof Scaled scaled && input.format().width() == 8) {
            throw new GemmGuardException((isA ? "A" : "B") + " holds " + scaled.code() + " codes, which are not the "
                    + input.format() + " that " + recipe + " multiplies");
        }
        if (recipe.isInteger() && operand.find(value -> !Code.isByte(value)) >= 0) {
            throw new GemmGuardException(
                    recipe + " multiplies 8-bit integers, but " + (isA ? "A" : "B") + " holds other numbers");
        }
        return operand instanceof Scaled ? operand.map(true, value -> value) : operand;
    }

    /** Narrow partial sums split k in two, unless a count is given. */
    private Dense sums(Dense a, Dense b, Dense seed) {
        if (splits == 1 && recipe.partials().isEmpty()) {
            return promoted(a, b, seed);
        }
        FloatFormat partials = recipe.partials().orElse(FloatFormat.FP64);
        return inStretches(
                a,
                b,
                seed,
                Math.max(1, splits == 1 ? Parallel.ceilDiv(a.columns(), 2) : splitLength(a.columns(), splits)),
                (left, right, start) -> promoted(left, right, start).map(hasWideSums(), partials::round));
    }

    private boolean hasWideSums() {
        return recipe.isWide() || recipe.isInteger();
    }

    private interface Stretch {
        Dense sum(Dense a, Dense b, Dense start);
    }

    private Dense promoted(Dense a, Dense b, Dense seed) {
        return recipe.promote() == 0 ? chains(a, b, seed) : inStretches(a, b, seed, recipe.promote(), this::chains);
    }

    /** Each stretch of k starts from zero, and is added to the total in IEEE arithmetic. */
    private Dense inStretches(Dense a, Dense b, Dense seed, int length, Stretch stretch) {
        Dense zero = seed.map(false, value -> 0);
        Dense total = seed;
        for (int from = 0; from < a.columns(); from += length) {
            int[] positions = IntStream.range(from, (int) Math.min(a.columns(), (long) from + length))
                    .toArray();
            Dense part = stretch.sum(a.selectColumns(positions), b.selectRows(positions), zero);
            Dense before = total;
            total = Dense.generate(
                    seed.rows(),
                    seed.columns(),
                    hasWideSums(),
                    (row, column) -> before.get(row, column) + part.get(row, column));
        }
        return total;
    }

    private Dense chains(Dense a, Dense b, Dense seed) {
        FloatFormat sums =
                recipe.isInteger() ? FloatFormat.FP64 : recipe.accumulator().format();
        Dense start = seed.map(sums == FloatFormat.FP64, sums::round);
        if (unit == null) {
            return FusedChains.multiply(
                    a.map(recipe.isWide(), value -> recipe.a().keep(value, recipe.rounding())),
                    b.map(recipe.isWide(), value -> recipe.b().keep(value, recipe.rounding())),
                    start,
                    sums);
        }
        return recipe.isSplit()
                ? sumOfProducts(unit, a, b, start)
                : Chains.multiply(unit, term(a, recipe.a(), 0), term(b, recipe.b(), 0), start);
    }

    /** One chain per pair of terms, added in float32 from the smallest to the largest, which carries the seed. */
    private Dense sumOfProducts(TensorUnit on, Dense a, Dense b, Dense start) {
        List<Dense> left = IntStream.range(0, recipe.a().terms())
                .mapToObj(index -> term(a, recipe.a(), index))
                .toList();
        List<Dense> right = IntStream.range(0, recipe.b().terms())
                .mapToObj(index -> term(b, recipe.b(), index))
                .toList();
        Dense zero = start.map(false, value -> 0);
        float[] sum = new float[start.size()];
        for (int order = left.size() + right.size() - 2; order >= 0; order--) {
            for (int ofA = 0; ofA < left.size(); ofA++) {
                int ofB = order - ofA;
                if (ofB >= 0
                        && ofB < right.size()
                        && recipe.multiplies(ofA, ofB)
                        && (order == 0 || !vanishes(left.get(ofA), right.get(ofB)))) {
                    Dense product = Chains.multiply(on, left.get(ofA), right.get(ofB), order == 0 ? start : zero);
                    for (int index = 0; index < sum.length; index++) {
                        sum[index] += (float) product.at(index);
                    }
                }
            }
        }
        return Dense.wrap(start.rows(), start.columns(), sum);
    }

    /** Low terms are often all zero. */
    private static boolean vanishes(Dense a, Dense b) {
        return (isZero(a) && isFinite(b)) || (isZero(b) && isFinite(a));
    }

    private static boolean isZero(Dense matrix) {
        return matrix.find(value -> value != 0) < 0;
    }

    private static boolean isFinite(Dense matrix) {
        return matrix.find(value -> !Double.isFinite(value)) < 0;
    }

    private Dense term(Dense operand, Input input, int index) {
        float[] values = operand.toFloats();
        FloatFormat format = input.format();
        boolean saturates = !format.hasInfinity();
        Rounding rounding = recipe.rounding();
        for (int at = 0; at < values.length; at++) {
            if (values[at] != 0) {
                values[at] = (float) input.term(saturates ? format.saturate(values[at]) : values[at], index, rounding);
            }
        }
        return Dense.wrap(operand.rows(), operand.columns(), values);
    }

    /** Equal emulators give the same bits, as those of cards with the same tensor cores do. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Emulator that
                && recipe.equals(that.recipe)
                && splits == that.splits
                && Objects.equals(unit, that.unit);
    }

    @Override
    public int hashCode() {
        return Objects.hash(recipe, unit);
    }

    /** Libraries share k out in whole tiles of 128. */
    public static int splitLength(int k, int splits) {
        return 128 * Parallel.ceilDiv(Parallel.ceilDiv(k, 128), splits);
    }
}
