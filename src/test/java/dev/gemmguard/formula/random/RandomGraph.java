package dev.gemmguard.formula.random;

import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** A seeded chain of blocks on a matrix, with its inputs and its mode. */
final class RandomGraph {
    static final List<Recipe> MODES = Stream.concat(
                    Presets.ALL.stream(),
                    Stream.of("bf16-out16+steps=bf16", "fp16-out16+steps=fp16").map(Recipe::parse))
            .toList();

    private static final List<String> SMOOTH =
            List.of("linear", "linear", "tanh", "relu", "gelu", "layer-norm", "rms-norm", "residual", "gate", "mlp");
    private static final List<String> MASKS = List.of("causal", "padded", "softmax", "log-softmax");
    private static final List<String> CASTS = List.of("bf16", "fp16", "e4m3", "e5m2");
    private static final List<String> JUMPS = List.of("codes", "threshold", "top", "experts", "sign", "keep-large");
    private static final List<String> RISKY =
            List.of("exp", "large", "tiny", "square", "quotient", "log", "root", "running-sum");

    final Recipe mode;
    final List<Node> inputNodes = new ArrayList<>();
    final List<Dense> inputs = new ArrayList<>();
    final List<String> blocks = new ArrayList<>();
    final Node root;

    private final SplittableRandom random;
    private final int rows;
    private final int width;
    private final List<Node> earlier = new ArrayList<>();

    RandomGraph(long seed) {
        random = new SplittableRandom(seed);
        mode = MODES.get((int) (seed % MODES.size()));
        rows = 4 + random.nextInt(9);
        width = 8 + random.nextInt(25);
        int depth = random.nextInt(4) > 0
                ? 1 + random.nextInt(6)
                : (int) Math.round(Math.pow(200, random.nextDouble(0.4, 1)));
        // A deep chain with a jump or an overflow in every other block would never be decided.
        double awkward = Math.min(0.6, 3.0 / depth);
        Node h = input(rows, width, 1);
        for (int block = 0; block < depth; block++) {
            earlier.add(h);
            String name = any(random.nextDouble() < awkward ? any(List.of(MASKS, CASTS, JUMPS, RISKY)) : SMOOTH);
            blocks.add(name);
            h = block(name, h);
        }
        root = h;
    }

    private <T> T any(List<T> all) {
        return all.get(random.nextInt(all.size()));
    }

    private Node input(int height, int length, double scale) {
        FloatFormat format = mode.steps().format().orElse(mode.storage());
        inputs.add(Dense.generate(
                height, length, mode.isWide(), (row, column) -> format.round(scale * random.nextGaussian())));
        inputNodes.add(Node.input(inputNodes.size(), "x" + inputNodes.size(), Domain.REAL, 0, List.of(height, length)));
        return inputNodes.get(inputNodes.size() - 1);
    }

    private Node linear(Node h, double gain) {
        return h.matmul(input(width, width, gain / Math.sqrt(width)));
    }

    private Node block(String name, Node h) {
        return switch (name) {
            case "linear" -> linear(h, random.nextDouble(0.8, 2));
            case "tanh" -> h.apply(Fn.TANH);
            case "relu" -> h.plus(input(1, width, 0.3)).max(Node.of(0));
            case "gelu" -> Functions.gelu(h);
            case "layer-norm" -> Functions.layerNorm(h, 1e-5);
            case "rms-norm" -> Functions.rmsNorm(h, 1e-5);
            case "residual" -> h.plus(earlier.get(Math.max(0, earlier.size() - 2 - random.nextInt(4))));
            case "gate" -> h.times(linear(h, 1).apply(Fn.SIGMOID));
            case "mlp" -> h.plus(linear(Functions.silu(linear(Functions.rmsNorm(h, 1e-5), 1)), 1));
            case "causal" -> attend(h, 0);
            case "padded" -> attend(h, 1 + random.nextInt(2));
            case "softmax" -> Functions.softmax(h.times(any(List.of(1.0, 8.0))));
            case "log-softmax" -> Functions.logSoftmax(h);
            case "bf16" -> h.mayRound(FloatFormat.BF16);
            case "fp16" -> h.mayRound(FloatFormat.FP16);
            case "e4m3" -> h.mayRound(FloatFormat.E4M3);
            case "e5m2" -> h.mayRound(FloatFormat.E5M2);
            case "codes" -> codes(h);
            case "threshold" -> h.less(Node.of(0.3)).choose(h.times(0.5), h.plus(1));
            case "top" -> h.plus(Moves.pick(input(rows, width, 1), Moves.flatAlong(h, -1, first(h))));
            case "experts" ->
                h.plus(first(linear(h, 1))
                        .less(Node.of(Math.floorDiv(width, 2)))
                        .choose(linear(h, 1), linear(h, 1)));
            case "sign" -> h.apply(Fn.SIGN).times(input(1, width, 1));
            case "keep-large" -> Functions.softmax(h.less(h.mean()).choose(Node.of(Double.NEGATIVE_INFINITY), h));
            case "exp" -> h.times(any(List.of(1.0, 5.0, 40.0))).exp();
            case "large" -> h.times(any(List.of(150.0, 2e4, 1e19)));
            case "tiny" -> h.times(any(List.of(1e-3, 1e-6, 1e-20)));
            case "square" -> h.square();
            case "quotient" -> h.div(linear(h, 1));
            case "log" -> h.abs().log();
            case "root" -> h.plus(2).sqrt();
            case "running-sum" -> h.then(new Op.RunningSum());
            default -> throw new IllegalArgumentException(name);
        };
    }

    private static Node first(Node scores) {
        return Moves.slice(scores.ranks(false), -1, 0, 1);
    }

    private Node codes(Node h) {
        Node scale = h.abs().max().div(any(List.of(7.0, 127.0)));
        return h.div(scale).apply(Fn.ROUND).times(scale);
    }

    /** The first rows of a padded sequence see no key. */
    private Node attend(Node h, int padding) {
        double hidden = any(List.of(Double.NEGATIVE_INFINITY, -1e4, -FloatFormat.FP16.max(), -1e9));
        Dense mask = Dense.generate(
                1, rows * rows, true, (unused, at) -> at % rows > at / rows || at % rows < padding ? hidden : 0);
        Node scores = linear(h, any(List.of(1.0, 4.0)))
                .matmul(Moves.transpose(h))
                .div(Math.sqrt(width))
                .plus(Node.constant(List.of(rows, rows), mask, false));
        return Functions.softmax(scores.mayBeStored()).matmul(h);
    }

    @Override
    public String toString() {
        return mode + " " + rows + "x" + width + " " + blocks;
    }
}
