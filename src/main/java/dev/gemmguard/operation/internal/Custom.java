package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A user's own operation: a float64 reference, and a plain cap in place of an error model. */
public record Custom(
        String name,
        List<Slot> inputs,
        List<Integer> resultSizes,
        Function<double[][], double[]> reference,
        double atol,
        double rtol)
        implements Computation {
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
    public int parts() {
        return 1;
    }

    @Override
    public Size partSize() {
        return Size.of(resultSizes);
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

    /** A cap cannot follow the data, so the kinds that try an error model are left out. */
    @Override
    public List<String> kinds() {
        return List.of("normal", "positive");
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        return IntStream.range(0, inputs.size())
                .mapToObj(input -> SeededOperands.draw(
                        kind, inputs.get(input).sizes(), input == 0, wide, SeededOperands.random(name, seed, input)))
                .toList();
    }

    @Override
    public String toString() {
        return name;
    }
}
