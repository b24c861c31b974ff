package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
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
    private final Scoring exact;
    private final Recipe mode;
    private final Input operands;
    private final List<Hypothesis> faults = new ArrayList<>();

    AttentionFaults(AttentionSample sample, Recipe mode) {
        this.sample = sample;
        this.mode = mode;
        layer = sample.layer;
        exact = sample.exactScoring;
        operands = AttentionSample.ofWeights(mode);
    }

    List<Hypothesis> subtle() {
        Stream.of(FloatFormat.FP16, FloatFormat.BF16).forEach(format -> {
            addStoredScores(format);
            addRunningSums(format);
        });
        addUnmaskedPadding();
        addDroppedExtras();
        addPrescaling();
        addLostPromotion();
        addClippedWeights();
        return faults;
    }

    private double[] exactly(Scoring scoring) {
        return sample.compute(mode, scoring, OnlineSoftmax.EXACT);
    }

    private double[] walked(Weighing weighing) {
        return sample.compute(mode, exact, weighing);
    }

    private void addStoredScores(FloatFormat format) {
        if (format.bits() >= AttentionSample.ofScores(mode).bits()) {
            return;
        }
        Recipe ran = mode.withScores(format);
        faults.add(Hypothesis.arithmetic(ran, "", () -> exactly(exact.storedIn(format)))
                .withRuns(() -> sample.runs(ran, ran)));
        // As plain tensor code runs: the products, the scaled scores, the masked ones and the weights are each stored.
        UnaryOperator<double[]> stored =
                values -> DoubleStream.of(values).map(format::round).toArray();
        Weighing storing = Weighing.by(scores -> stored.apply(OnlineSoftmax.weights(stored.apply(scores))));
        faults.add(Hypothesis.arithmetic(ran, "", () -> sample.compute(mode, stored, exact.storedIn(format), storing)));
    }

    private void addRunningSums(FloatFormat format) {
        if (format.bits() >= mode.accumulator().bits() || mode.partials().isPresent()) {
            return;
        }

        for (int tile : AttentionSample.TILES) {
            sample.sinkTimes().forEach(sink -> addRunningSums(format, tile, sink));
            if (tile >= layer.keys()) {
                break;
            }
        }
    }

    private void addRunningSums(FloatFormat format, int tile, OnlineSoftmax.Sink sink) {
        faults.add(Hypothesis.arithmetic(
                        mode.withSums(Accumulator.nearest(format), 0, Optional.empty()),
                        ", with the softmax's running sum in " + format.bits() + " bits",
                        () -> walked(OnlineSoftmax.of(tile, false).adding(sink).holding(format, FloatFormat.FP64)))
                .withRuns(() -> AttentionSample.walks(mode, tile).stream()
                        .flatMap(
                                walk -> Stream.of(walk.holding(format, format), walk.holding(format, FloatFormat.FP64)))
                        .map(walk -> walked(walk.adding(sink)))
                        .toList()));
    }

    private void addUnmaskedPadding() {
        Map<Integer, List<OnlineSoftmax>> walksByPadding = new TreeMap<>();
        for (int tile : AttentionSample.TILES) {
            int padding = Math.floorMod(-layer.keys(), tile);
            if (padding > 0) {
                walksByPadding
                        .computeIfAbsent(padding, unused -> new ArrayList<>())
                        .addAll(AttentionSample.walks(mode, tile));
            }
        }
        walksByPadding.forEach((padding, walks) -> faults.add(withWalks(
                Text.count(padding, "key") + " of zero padding left unmasked",
                "Mask the keys past the end of the last tile.",
                exact.paddedBy(padding),
                walks)));
    }

    /** A cap far above the scores, or a sink far below them, changes the result so little that a budget may hide its loss. */
    private void addDroppedExtras() {
        List<OnlineSoftmax> walks = sample.walks(mode);
        if (layer.cap() > 0) {
            faults.add(withWalks(
                    "a dropped soft cap",
                    "Apply the cap to the scaled scores, before any mask.",
                    exact.withoutCap(),
                    walks));
        }
        if (layer.extras().hasSinks()) {
            faults.add(withWalks(
                    "ignored sinks", "Add each head's sink to the softmax's sum.", exact.withoutSink(), walks));
        }
    }

    private Hypothesis withWalks(String what, String advice, Scoring scoring, List<OnlineSoftmax> walks) {
        return Hypothesis.fault(what, advice, () -> exactly(scoring))
                .withRuns(() -> walks.stream()
                        .map(walk -> sample.compute(mode, scoring, walk))
                        .toList());
    }

    /** The budgets of stored scores and of TF32 allow for it already. */
    private void addPrescaling() {
        if (operands.format().width() > 16
                || operands.terms() > 1
                || AttentionOracle.storedScores(mode).isPresent()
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
                            () -> walked(Weighing.by(scores -> truncatedWeights(scores, kept, backwards))))
                    .rough());
        }
    }

    /** Each key's weight, shrunk once for every step of the tensor core that follows it. */
    private double[] truncatedWeights(double[] scores, double keptPerStep, boolean backwards) {
        double[] weights = OnlineSoftmax.weights(scores);
        int lastSeen = IntStream.range(0, layer.keys())
                .filter(key -> weights[key] > 0)
                .max()
                .orElse(0);
        for (int key = 0; key < layer.keys(); key++) {
            weights[key] *= Math.pow(keptPerStep, (double) (backwards ? key : lastSeen - key) / FP8_STEP);
        }
        return weights;
    }

    /** The running maximum lags by up to 4 or 8 in base two, or the weights are scaled too far. */
    private void addClippedWeights() {
        double end = operands.format().max();
        if (operands.format().width() > 8 || end > 2 * FP8_TOP) {
            return;
        }
        DoubleUnaryOperator clipping = weight -> Math.min(end, weight);
        List<OnlineSoftmax> walks = new ArrayList<>();
        for (int tile :
                IntStream.of(64, 128).filter(size -> size < layer.keys()).toArray()) {
            for (OnlineSoftmax walk : List.of(OnlineSoftmax.of(tile, false), OnlineSoftmax.of(tile, true))) {
                DoubleStream.of(4, 8)
                        .forEach(
                                lag -> walks.add(walk.lagging(lag * Math.log(2)).rounding(clipping, FP8_TOP)));
            }
        }
        for (OnlineSoftmax walk : List.of(OnlineSoftmax.EXACT, OnlineSoftmax.of(128, false))) {
            DoubleStream.of(2, 4, 8, 16).forEach(times -> walks.add(walk.rounding(clipping, times * FP8_TOP)));
        }
        walks.forEach(walk -> faults.add(Hypothesis.fault(
                "weights clipped at " + Text.digits(end, 6) + " while the divisor sums the unclipped ones",
                "Keep the weights' scale, times what a stale maximum can add, within the format.",
                () -> walked(walk))));
    }

    List<Hypothesis> gross() {
        layer.extras().window().ifPresent(this::addWindows);
        addMasks();
        DoubleStream.of(1, 1.0 / layer.size(), 1 / Math.sqrt(layer.size()))
                .forEach(factor -> add(
                        "scores scaled by " + Text.digits(factor, 4) + " in place of " + Text.digits(layer.factor(), 4),
                        "If that is intended, declare that scale.",
                        exact.scaledBy(factor)));
        AttentionSample.Loading usual = sample.loading(mode);
        faults.add(Hypothesis.fault(
                "heads that take K's and V's heads in turn",
                "Neighbouring heads of Q share one head of K and V.",
                () -> sample.compute(new AttentionSample.Loading(
                        mode,
                        usual.ofQueries(),
                        usual.ofKeys(),
                        part -> layer.keyPart(part, part % layer.keyHeads())))));
        return faults;
    }

    private void addWindows(int width) {
        String advice = "A window of " + width + " counts the query's own key.";
        add(
                "a window that is one key too wide",
                advice,
                withWindow(Math.min(width, layer.keys() + layer.queries()) + 1));
        add("a window that is one key too narrow", advice, withWindow(width - 1));
        add("an ignored window", advice, withWindow(Integer.MAX_VALUE));
    }

    private Scoring withWindow(int width) {
        return exact.seeing(token -> layer.visible(token, layer.causal(), Optional.of(width)));
    }

    private void addMasks() {
        String advice = "Check which keys each query may see.";
        add("no causal mask", advice, exact.seeing(token -> new Attention.KeyRange(0, layer.keys())));
        add("a causal mask that counts from the first key", advice, aligned(Attention.Causal.FROM_START));
        add("a causal mask that counts from the last key", advice, aligned(Attention.Causal.FROM_END));
        add("a mask that is off by one, and shows one key too many", advice, withEndMoved(1));
        add("a mask that is off by one, and hides one key too many", advice, withEndMoved(-1));
        add("the mask left out", advice, exact.readingMask(added -> 0));
        boolean ofOnesAndZeros = layer.mask().filter(mask -> !mask.isBoolean()).isPresent()
                && sample.oracle.inputs.get(3).find(value -> value != 0 && value != 1) < 0;
        add(
                ofOnesAndZeros
                        ? "a mask of booleans that was given as numbers, which are added to the scores"
                        : "the mask inverted",
                advice,
                exact.readingMask(added -> added == 0 ? Double.NEGATIVE_INFINITY : 0));
    }

    private Scoring aligned(Attention.Causal rule) {
        return exact.seeing(token -> layer.visible(token, rule, layer.extras().window()));
    }

    private Scoring withEndMoved(int keys) {
        return exact.seeing(token -> new Attention.KeyRange(
                layer.visible(token).first(), layer.visible(token).end() + keys));
    }

    private void add(String what, String advice, Scoring scoring) {
        faults.add(Hypothesis.fault(what, advice, () -> exactly(scoring)));
    }
}
