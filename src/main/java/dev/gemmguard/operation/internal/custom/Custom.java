package dev.gemmguard.operation.internal.custom;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Axes;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.HardValues;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A user's own operation: a float64 reference, and a plain cap in place of an error model.
 *
 * @param onHardData whether the inputs are of a kind that the cap was not written for
 */
public record Custom(
        String name,
        List<Slot> inputs,
        List<Integer> resultSizes,
        Function<double[][], double[]> reference,
        double atol,
        double rtol,
        boolean onHardData)
        implements Computation {
    private static final List<String> MILD = List.of("normal", "positive");
    private static final List<String> HARD = List.of("large", "tiny", "offset", "near-equal");

    public Custom {
        if (name.isBlank() || inputs.isEmpty() || !(atol >= 0 && rtol >= 0 && Double.isFinite(atol + rtol))) {
            throw new GemmGuardException(
                    "an operation of your own needs a name, an input, and an atol and an rtol that are finite and not negative");
        }
        inputs.forEach(slot -> Sizes.count(slot.sizes()));
        Sizes.count(resultSizes);
    }

    public double[] compute(List<double[]> given) {
        double[] result = reference.apply(given.toArray(double[][]::new));
        if (result.length != Sizes.count(resultSizes)) {
            throw new GemmGuardException("the reference of " + Text.quote(name) + " returned " + result.length
                    + " values, where the result is " + Sizes.spell(resultSizes));
        }
        return result;
    }

    @Override
    public List<String> axes() {
        return Axes.named(resultSizes.size(), resultSizes.size() == 1 ? List.of("element") : List.of("row", "column"));
    }

    @Override
    public int depth() {
        return Sizes.fromEnd(inputs.get(0).sizes(), 1);
    }

    @Override
    public double multiplyAdds() {
        return (double) elements();
    }

    @Override
    public long elements() {
        return inputs.stream().mapToLong(slot -> Sizes.count(slot.sizes())).sum() + Sizes.count(resultSizes);
    }

    /**
     * Large values show a softmax without its maximum, tiny ones a misplaced epsilon, offset ones a one-pass variance, and
     * inputs that nearly equal each other an expanded square.
     */
    @Override
    public List<String> kinds() {
        return Stream.concat(MILD.stream(), HARD.stream()).toList();
    }

    @Override
    public Computation on(String kind) {
        return new Custom(name, inputs, resultSizes, reference, atol, rtol, HARD.contains(kind));
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        return IntStream.range(0, inputs.size())
                .mapToObj(input -> draw(kind, seed, input, wide))
                .toList();
    }

    private Dense draw(String kind, long seed, int input, boolean wide) {
        Random random = SeededOperands.random(name, seed, input);
        Size size = Size.of(inputs.get(input).sizes());
        // Unlike a formula's, these tiny values have one size in all rows. Recorded goldens depend on that.
        Dense.Generator values = kind.equals("tiny")
                ? (row, column) -> 1e-4 * random.nextGaussian()
                : HardValues.of(kind, size.columns(), random, SeededOperands.random(name, seed, -1));
        return Dense.generate(size.rows(), size.columns(), wide, values);
    }

    @Override
    public String toString() {
        return name;
    }
}
