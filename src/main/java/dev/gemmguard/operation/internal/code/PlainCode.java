package dev.gemmguard.operation.internal.code;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.internal.Sampler;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.operation.internal.Axes;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.function.Function;

/**
 * Plain Java that has been run on one case's inputs, as the operation that a kernel must compute.
 *
 * @param inputs the real numbers that it captured
 * @param samplers for a mode, its runs with other roundings
 * @param all its results
 * @param shown which of them this stands for
 */
public record PlainCode(
        String name, List<Slot> inputs, Function<Recipe, Sampler> samplers, List<Numbers> all, List<Integer> shown)
        implements Computation {
    /** The place of its first result among all. */
    public int index() {
        return shown.get(0);
    }

    public Numbers reference() {
        return all.get(index());
    }

    @Override
    public List<Computation> results() {
        return shown.stream()
                .<Computation>map(result -> new PlainCode(name, inputs, samplers, all, List.of(result)))
                .toList();
    }

    @Override
    public String resultName() {
        if (shown.size() != 1) {
            return "";
        }
        return reference().name().isEmpty() && all.size() > 1
                ? "result-" + (index() + 1)
                : reference().name();
    }

    @Override
    public List<Integer> resultSizes() {
        return shown.size() == 1
                ? reference().sizes()
                : List.of(shown.stream()
                        .mapToInt(result -> all.get(result).values().length)
                        .sum());
    }

    @Override
    public List<String> axes() {
        return Axes.named(resultSizes().size(), List.of("row", "element"));
    }

    @Override
    public int depth() {
        return inputs.stream()
                .mapToInt(slot -> Sizes.fromEnd(slot.sizes(), 1))
                .max()
                .orElse(1);
    }

    @Override
    public double multiplyAdds() {
        return (double) elements();
    }

    @Override
    public long elements() {
        return inputs.stream().mapToLong(slot -> Sizes.count(slot.sizes())).sum() + Sizes.count(resultSizes());
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        throw new GemmGuardException("code has only the inputs that it captured");
    }

    @Override
    public String toString() {
        return name;
    }
}
