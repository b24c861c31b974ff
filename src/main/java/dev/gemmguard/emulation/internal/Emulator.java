package dev.gemmguard.emulation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Size;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Whole products as a card computes them, one chain along k per element. */
public final class Emulator implements Gemm {
    private final Recipe recipe;
    private final @Nullable TensorUnit unit;

    public Emulator(Card card, PrecisionMode mode) {
        if (!card.supports(mode)) {
            throw new GemmGuardException("the " + card + " has no " + mode + " tensor cores; its modes are "
                    + Arrays.stream(PrecisionMode.values())
                            .filter(card::supports)
                            .map(PrecisionMode::toString)
                            .collect(Collectors.joining(", ")));
        }
        this.recipe = Recipe.of(mode);
        this.unit = card.unit(mode).orElse(null);
    }

    @Override
    public Dense multiply(Matrix a, Matrix b) {
        Size size = Size.ofProduct(a, b);
        return multiply(Dense.of(a), Dense.of(b), Dense.wrap(size.rows(), size.columns(), new float[size.elements()]));
    }

    /** The product with each chain starting from the element of {@code seed}, rounded to the accumulator's format. */
    public Dense multiply(Dense a, Dense b, Dense seed) {
        Dense start = seed.map(isWide(), recipe.accumulator()::round);
        if (unit == null) {
            return FusedChains.multiply(term(a, 0), term(b, 0), start);
        }
        Dense sum = recipe.terms() == 1
                ? Chains.multiply(unit, term(a, 0), term(b, 0), start)
                : sumOfProducts(unit, a, b, start);
        return recipe.output() == recipe.accumulator() ? sum : sum.map(false, recipe.output()::round);
    }

    /** One chain per pair of terms, added in float32 from the smallest to the largest, which carries the seed. */
    private Dense sumOfProducts(TensorUnit on, Dense a, Dense b, Dense start) {
        List<Dense> left = IntStream.range(0, recipe.terms())
                .mapToObj(index -> term(a, index))
                .toList();
        List<Dense> right = IntStream.range(0, recipe.terms())
                .mapToObj(index -> term(b, index))
                .toList();
        Dense zero = start.map(false, value -> 0);
        float[] sum = new float[start.size()];
        for (int order = 2 * recipe.terms() - 2; order >= 0; order--) {
            for (int ofA = 0; ofA < recipe.terms(); ofA++) {
                int ofB = order - ofA;
                if (ofB >= 0
                        && ofB < recipe.terms()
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

    private Dense term(Dense operand, int index) {
        if (isWide()) {
            return operand;
        }
        float[] values = operand.toFloats();
        for (int at = 0; at < values.length; at++) {
            if (values[at] != 0) {
                values[at] = (float) recipe.term(values[at], index, Rounding.NEAREST_EVEN);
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

    private boolean isWide() {
        return recipe.storage() == FloatFormat.FP64;
    }
}
