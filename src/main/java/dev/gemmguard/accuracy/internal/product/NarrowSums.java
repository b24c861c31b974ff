package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The usual ways in which a sum passes through a 16-bit format. */
final class NarrowSums {
    private static final int MOST_SPLITS = 32;

    /** A tensor core adds up to this many products in one step, and then rounds its accumulator. */
    private static final int LONGEST_STEP = 16;

    private static final List<Integer> BLOCKS = List.of(8, 16, 32, 64, 128, 256, 512, 1024);

    private NarrowSums() {}

    /** The last argument computes the sample with a given way of adding. */
    static Stream<Hypothesis> of(
            Recipe inputs,
            FloatFormat format,
            int k,
            Function<ToDoubleBiFunction<double[], double[]>, double[]> sample) {
        Recipe accumulator = inputs.withSums(Accumulator.nearest(format), 0, Optional.empty())
                .withOutput(format);
        Recipe partials = inputs.withSums(inputs.accumulator(), inputs.promote(), Optional.of(format));
        String ofAccumulator = ", with an accumulator of " + format.bits() + " bits";
        List<Hypothesis> all = new ArrayList<>();
        all.add(Hypothesis.arithmetic(
                accumulator, ofAccumulator, () -> sample.apply(inBlocks(1, FloatFormat.FP64, format))));
        all.add(Hypothesis.arithmetic(accumulator, ofAccumulator, () -> sample.apply(inBlocks(1, format, format))));
        IntStream.concat(
                        IntStream.rangeClosed(2, MOST_SPLITS)
                                .filter(splits -> splits <= 8 || Integer.bitCount(splits) == 1)
                                .flatMap(splits ->
                                        IntStream.of(Parallel.ceilDiv(k, splits), Emulator.splitLength(k, splits))),
                        BLOCKS.stream().mapToInt(length -> length))
                .filter(length -> length > 1 && length < k)
                .distinct()
                .forEach(length -> {
                    int count = Parallel.ceilDiv(k, length);
                    String detail = ", with " + count + " partial sums of " + format.bits() + " bits";
                    Recipe serial =
                            count <= MOST_SPLITS && length > LONGEST_STEP ? partials.withOutput(format) : accumulator;
                    String ofSerial = serial.equals(accumulator) ? ofAccumulator : detail;
                    all.add(Hypothesis.arithmetic(
                            partials,
                            detail,
                            () -> sample.apply((x, y) -> partials.output()
                                    .round(inBlocks(length, format, FloatFormat.FP64)
                                            .applyAsDouble(x, y)))));
                    all.add(Hypothesis.arithmetic(
                            serial, ofSerial, () -> sample.apply(inBlocks(length, format, format))));
                    all.add(Hypothesis.arithmetic(
                            serial, ofSerial, () -> sample.apply(inBlocks(length, FloatFormat.FP64, format))));
                });
        return all.stream();
    }

    private static ToDoubleBiFunction<double[], double[]> inBlocks(
            int length, FloatFormat ofBlock, FloatFormat ofTotal) {
        return (x, y) -> {
            double total = 0;
            for (int from = 0; from < x.length; from += length) {
                double block = 0;
                for (int p = from; p < Math.min(x.length, from + length); p++) {
                    block += x[p] * y[p];
                }
                total = ofTotal.round(total + ofBlock.round(block));
            }
            return total;
        };
    }
}
