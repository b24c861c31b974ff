package dev.gemmguard.emulation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.internal.Adapters;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Whole products as a card computes them, one chain along k per element. */
public final class Emulator implements Gemm, Traceable {
    private final Recipe recipe;
    private final @Nullable TensorUnit unit;
    private final Provenance provenance;

    public Emulator(Card card, Recipe mode) {
        if (!card.supports(mode)) {
            throw new GemmGuardException("the " + card + " has no " + mode + " tensor cores; its modes are "
                    + Presets.ALL.stream()
                            .filter(card::supports)
                            .map(Recipe::toString)
                            .collect(Collectors.joining(", ")));
        }
        if (mode.algorithm() != Recipe.Algorithm.DIRECT) {
            throw new GemmGuardException("the emulator computes direct sums, and not " + mode);
        }
        recipe = mode;
        unit = card.unit(mode).orElse(null);
        provenance = provenance(card);
    }

    public static Provenance provenance(Card card) {
        return new Provenance(Provenance.Source.EMULATED, "a software model of the " + card + "'s tensor cores");
    }

    @Override
    public Provenance provenance() {
        return provenance;
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        return Adapters.matrix(product(Adapters.dense(a), Adapters.dense(b)));
    }

    public Dense product(Dense a, Dense b) {
        Size size = Size.ofProduct(a, b);
        return product(a, b, Dense.wrap(size.rows(), size.columns(), new float[size.elements()]));
    }

    /** The product with each sum starting from the element of {@code seed}. Narrow partial sums split k in two. */
    public Dense product(Dense a, Dense b, Dense seed) {
        int k = a.columns();
        Dense sum = recipe.partials()
                .map(format -> inStretches(
                        a,
                        b,
                        seed,
                        Math.max(1, Parallel.ceilDiv(k, 2)),
                        (left, right, start) -> promoted(left, right, start).map(recipe.isWide(), format::round)))
                .orElseGet(() -> promoted(a, b, seed));
        return recipe.output().holds(sum.isWide() ? FloatFormat.FP64 : FloatFormat.FP32)
                ? sum.stored(recipe.isWide())
                : sum.map(recipe.isWide(), recipe.output()::round);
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
                    recipe.isWide(),
                    (row, column) -> before.get(row, column) + part.get(row, column));
        }
        return total;
    }

    private Dense chains(Dense a, Dense b, Dense seed) {
        FloatFormat sums = recipe.accumulator().format();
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
        for (int at = 0; at < values.length; at++) {
            if (values[at] != 0) {
                values[at] = (float) input.term(values[at], index, recipe.rounding());
            }
        }
        return Dense.wrap(operand.rows(), operand.columns(), values);
    }

    /** Equal emulators give the same bits, as those of cards with the same tensor cores do. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Emulator that && recipe.equals(that.recipe) && Objects.equals(unit, that.unit);
    }

    @Override
    public int hashCode() {
        return Objects.hash(recipe, unit);
    }
}
