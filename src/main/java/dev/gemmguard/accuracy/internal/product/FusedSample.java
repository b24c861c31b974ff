package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A product's sample, with a bias and an activation after it. */
final class FusedSample extends Sample {
    private final Sample product;
    private final Activation activation;
    private final double[] biases;

    FusedSample(Sample product, Activation activation, IntToDoubleFunction bias) {
        super(product.indices);
        this.product = product;
        this.activation = activation;
        biases = IntStream.of(indices).mapToDouble(bias).toArray();
    }

    private double[] finish(double[] sums, double timesBias, Activation then) {
        return IntStream.range(0, sums.length)
                .mapToDouble(slot -> then.apply(sums[slot] + timesBias * biases[slot]))
                .toArray();
    }

    private double[] finish(double[] sums) {
        return finish(sums, 1, activation);
    }

    private Stream<Hypothesis> finish(List<Hypothesis> ofProduct) {
        return ofProduct.stream().map(each -> each.then(this::finish));
    }

    @Override
    public double[] computeIdeal(Recipe mode) {
        return finish(product.ideal(mode));
    }

    @Override
    public List<double[]> computeRuns(Recipe operands, Recipe sums) {
        // A fused kernel rounds once, and unfused code after the product too.
        return Stream.of(sums, sums.withOutput(sums.storage()))
                .distinct()
                .flatMap(each -> product.runs(operands, each).stream())
                .map(run ->
                        DoubleStream.of(finish(run)).map(sums.output()::round).toArray())
                .toList();
    }

    @Override
    public List<Hypothesis> layouts(Recipe mode) {
        return finish(product.layouts(mode)).toList();
    }

    @Override
    public List<Hypothesis> narrowSums(Recipe mode) {
        return finish(product.narrowSums(mode)).toList();
    }

    @Override
    public double[] flushed(Recipe mode) {
        return finish(product.flushed(mode));
    }

    @Override
    public List<Hypothesis> subtleFaults(Recipe mode) {
        Stream<Hypothesis> ofBias = Stream.of(0, 2)
                .map(times -> Hypothesis.fault(
                        times == 0 ? "a missing bias" : "a bias that is added twice",
                        "Check that every path through the kernel adds the bias once.",
                        () -> finish(product.ideal(mode), times, activation)));
        return Stream.concat(ofBias, finish(product.subtleFaults(mode))).toList();
    }

    @Override
    public List<Hypothesis> faults(Recipe mode) {
        Stream<Hypothesis> others = Stream.of(Activation.values())
                .filter(other -> other != activation)
                .map(other -> Hypothesis.fault(
                        (other == Activation.NONE ? "no activation" : other) + " in place of " + activation,
                        "If that is intended, declare that activation.",
                        () -> finish(product.ideal(mode), 1, other)));
        return Stream.concat(others, finish(product.faults(mode))).toList();
    }

    @Override
    public boolean canBeQuantised() {
        return product.canBeQuantised();
    }

    @Override
    public List<Hypothesis> quantisationFaults(Recipe mode) {
        return finish(product.quantisationFaults(mode)).toList();
    }
}
