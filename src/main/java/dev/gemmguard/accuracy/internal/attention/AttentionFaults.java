package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The faults and shortcuts that attention kernels have shipped with. */
final class AttentionFaults {
    /** An FP8 tensor core adds this many products in each step. */
    private static final int FP8_STEP = 32;

    /** Times the roundoff: the mean relative loss of one truncation, over values that are spread evenly in the logarithm. */
    private static final double TRUNCATION = 0.72;

    /** Weights that are scaled to this leave E4M3 little room above. */
    private static final double FP8_TOP = 256;

    private final AttentionSample sample;
    private final Attention layer;
    private final Recipe mode;
    private final Input operands;
    private final List<Hypothesis> faults = new ArrayList<>();

    AttentionFaults(AttentionSample sample, Recipe mode) {
        this.sample = sample;
        this.mode = mode;
        layer = sample.layer;
        operands = AttentionSample.ofWeights(mode);
    }

    List<Hypothesis> subtle() {
        Stream.of(FloatFormat.FP16, FloatFormat.BF16).forEach(format -> {
            addStoredScores(format);
            addRunningSums(format);
        });
        addUnmaskedPadding();
        addPrescaling();
        addLostPromotion();
        addClippedWeights();
        return faults;
    }

    private double[] exactly(AttentionSample.Scoring scoring) {
        return sample.compute(mode, scoring, OnlineSoftmax.EXACT);
    }

    private double[] walked(AttentionSample.Weighing weighing) {
        return sample.compute(mode, sample.usual(), weighing);
    }

    private void addStoredScores(FloatFormat format) {
        if (format.bits() >= mode.scores().orElse(mode.accumulator().format()).bits()) {
            return;
        }
        Recipe ran = mode.withScores(format);
        faults.add(Hypothesis.arithmetic(ran, "", () -> exactly(sample.storing(format)))
                .withRuns(() -> sample.runs(ran, ran)));
        // As plain tensor code runs: the products, the scaled scores, the masked ones and the weights are each stored.
        UnaryOperator<double[]> stored =
                values -> DoubleStream.of(values).map(format::round).toArray();
        faults.add(Hypothesis.arithmetic(
                ran,
                "",
                () -> sample.compute(
                        mode,
                        (query, dots) -> stored.apply(sample.storing(format).scores(query, stored.apply(dots))),
                        AttentionSample.Weighing.by(scores -> stored.apply(OnlineSoftmax.weights(scores))))));
    }

    private void addRunningSums(FloatFormat format) {
        if (format.bits() >= mode.accumulator().bits() || mode.partials().isPresent()) {
            return;
        }
        for (int tile : AttentionSample.TILES) {
            faults.add(Hypothesis.arithmetic(
                            mode.withSums(Accumulator.nearest(format), 0, Optional.empty()),
                            ", with the softmax's running sum in " + format.bits() + " bits",
                            () -> walked(OnlineSoftmax.of(tile, false).holding(format, FloatFormat.FP64)))
                    .withRuns(() -> AttentionSample.walks(mode, tile)
                            .flatMap(walk ->
                                    Stream.of(walk.holding(format, format), walk.holding(format, FloatFormat.FP64)))
                            .map(this::walked)
                            .toList()));
            if (tile >= layer.keys()) {
                break;
            }
        }
    }

    private void addUnmaskedPadding() {
        AttentionSample.TILES.stream()
                .collect(Collectors.groupingBy(
                        tile -> Math.floorMod(-layer.keys(), tile), TreeMap::new, Collectors.toList()))
                .forEach((padding, tiles) -> {
                    AttentionSample.Scoring padded =
                            (query, dots) -> Arrays.copyOf(sample.usual().scores(query, dots), dots.length + padding);
                    if (padding > 0) {
                        faults.add(Hypothesis.fault(
                                        Text.count(padding, "key") + " of zero padding left unmasked",
                                        "Mask the keys past the end of the last tile.",
                                        () -> exactly(padded))
                                .withRuns(() -> tiles.stream()
                                        .flatMap(tile -> AttentionSample.walks(mode, tile))
                                        .map(walk -> sample.compute(mode, padded, walk))
                                        .toList()));
                    }
                });
    }

    /** The budgets of stored scores and of TF32 allow for it already. */
    private void addPrescaling() {
        if (operands.format().width() > 16
                || operands.terms() > 1
                || mode.scores().isPresent()
                || mode.algorithm() != Recipe.Algorithm.DIRECT
                || !(layer.factor() > 0)) {
            return;
        }
        double root = Math.sqrt(layer.factor());
        for (double[] factors :
                new double[][] {{layer.factor(), 1}, {layer.factor() * AttentionSample.LOG2_E, 1}, {root, root}}) {
            faults.add(Hypothesis.arithmetic(
                    mode.withInputs(operands, operands).withAlgorithm(Recipe.Algorithm.PRESCALED),
                    ", with Q times the scale rounded to " + operands.format() + " again",
                    () -> sample.compute(sample.prescaled(mode, operands, factors[0], factors[1]))));
        }
    }

    /** Each truncation takes a share of the output so far, so the keys that come first lose the most. */
    private void addLostPromotion() {
        if (!mode.accumulator().equals(Accumulator.FP8)
                || mode.algorithm() != Recipe.Algorithm.DIRECT
                || layer.keys() < 4 * AttentionOracle.running(mode).promote()) {
            return;
        }
        double kept = 1 - Math.scalb(TRUNCATION, -mode.accumulator().bits());
        for (boolean backwards : new boolean[] {false, true}) {
            faults.add(Hypothesis.arithmetic(
                            mode.withSums(mode.accumulator(), 0, mode.partials())
                                    .withAlgorithm(Recipe.Algorithm.UNPROMOTED),
                            ", with the running output cut to "
                                    + mode.accumulator().bits() + " bits at each step",
                            () -> walked(AttentionSample.Weighing.by(scores -> {
                                double[] weights = OnlineSoftmax.weights(scores);
                                int seen = IntStream.range(0, scores.length)
                                        .filter(key -> weights[key] > 0)
                                        .max()
                                        .orElse(0);
                                Arrays.setAll(
                                        weights,
                                        key -> weights[key]
                                                * Math.pow(kept, (double) (backwards ? key : seen - key) / FP8_STEP));
                                return weights;
                            })))
                    .rough());
        }
    }

    /** The running maximum lags by up to 4 or 8 in base two, or the weights are scaled too far. */
    private void addClippedWeights() {
        double end = operands.format().max();
        if (operands.format().width() > 8 || end > 2 * FP8_TOP) {
            return;
        }
        Stream<OnlineSoftmax> lagging = Stream.of(64, 128)
                .filter(tile -> tile < layer.keys())
                .flatMap(tile -> Stream.of(false, true).map(backwards -> OnlineSoftmax.of(tile, backwards)))
                .flatMap(walk -> DoubleStream.of(4, 8)
                        .mapToObj(lag ->
                                walk.lagging(lag * Math.log(2)).rounding(weight -> Math.min(end, weight), FP8_TOP)));
        Stream<OnlineSoftmax> scaled = Stream.of(OnlineSoftmax.EXACT, OnlineSoftmax.of(128, false))
                .flatMap(walk -> DoubleStream.of(2, 4, 8, 16)
                        .mapToObj(times -> walk.rounding(weight -> Math.min(end, weight), times * FP8_TOP)));
        Stream.concat(lagging, scaled)
                .forEach(walk -> faults.add(Hypothesis.fault(
                        "weights clipped at " + Text.digits(end, 6) + " while the divisor sums the unclipped ones",
                        "Keep the weights' scale, times what a stale maximum can add, within the format.",
                        () -> walked(walk))));
    }

    List<Hypothesis> gross() {
        addMask("no causal mask", token -> layer.keys(), added -> added);
        addMask(
                "a causal mask that counts from the first key",
                token -> layer.visible(token, Attention.Causal.FROM_START),
                added -> added);
        addMask(
                "a causal mask that counts from the last key",
                token -> layer.visible(token, Attention.Causal.FROM_END),
                added -> added);
        addMask(
                "a mask that is off by one, and shows one key too many",
                token -> sample.visible(token) + 1,
                added -> added);
        addMask(
                "a mask that is off by one, and hides one key too many",
                token -> sample.visible(token) - 1,
                added -> added);
        addMask("the mask left out", sample::visible, added -> 0);
        boolean ofOnesAndZeros = layer.mask().filter(mask -> !mask.isBoolean()).isPresent()
                && sample.oracle.inputs.get(3).find(value -> value != 0 && value != 1) < 0;
        addMask(
                ofOnesAndZeros
                        ? "a mask of booleans that was given as numbers, which are added to the scores"
                        : "the mask inverted",
                sample::visible,
                added -> added == 0 ? Double.NEGATIVE_INFINITY : 0);
        DoubleStream.of(1, 1.0 / layer.size(), 1 / Math.sqrt(layer.size()))
                .forEach(factor -> faults.add(Hypothesis.fault(
                        "scores scaled by " + Text.digits(factor, 4) + " in place of " + Text.digits(layer.factor(), 4),
                        "If that is intended, declare that scale.",
                        () -> exactly(sample.scoring(factor, sample::visible, added -> added, score -> score)))));
        AttentionSample.Reading usual = sample.reading(mode);
        faults.add(Hypothesis.fault(
                "heads that take K's and V's heads in turn",
                "Neighbouring heads of Q share one head of K and V.",
                () -> sample.compute(new AttentionSample.Reading(
                        mode,
                        usual.ofQueries(),
                        usual.ofKeys(),
                        part -> layer.keyPart(part, part % layer.keyHeads())))));
        return faults;
    }

    private void addMask(String what, IntUnaryOperator visible, DoubleUnaryOperator ofMask) {
        faults.add(Hypothesis.fault(
                what,
                "Check which keys each query may see.",
                () -> exactly(sample.scoring(layer.factor(), visible, ofMask, score -> score))));
    }
}
