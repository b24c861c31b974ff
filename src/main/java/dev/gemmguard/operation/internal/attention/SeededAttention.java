package dev.gemmguard.operation.internal.attention;

import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Generates the inputs of attention, in the kinds that {@link Attention#kinds} lists. */
record SeededAttention(Attention layer, long seed, boolean wide) {
    private static final int Q = 0;
    private static final int K = 1;
    private static final int V = 2;
    private static final int MASK = 3;
    private static final int SINKS = 4;

    List<Dense> draw(String kind) {
        List<Dense> inputs = new ArrayList<>();
        for (int input = Q; input <= V; input++) {
            inputs.add(operand(kind, input));
        }
        layer.mask().ifPresent(mask -> inputs.add(mask(mask)));
        if (layer.extras().hasSinks()) {
            inputs.add(SeededOperands.draw("normal", List.of(layer.heads()), false, wide, random(SINKS)));
        }
        return inputs;
    }

    /** A layer's extras do not change its data. */
    private Random random(int input) {
        return SeededOperands.random(layer.withoutExtras(), seed, input);
    }

    private Dense operand(String kind, int input) {
        Random random = random(input);
        Size size = Size.of(layer.inputs().get(input).sizes());
        int spread = kind.equals("large-logits") && input != V ? 3 : 1;
        return Dense.generate(
                size.rows(),
                size.columns(),
                wide,
                (row, column) -> random.nextGaussian() * spread + mean(kind, input, row));
    }

    private double mean(String kind, int input, int row) {
        if (input == V) {
            return kind.equals("offset-values") ? 4 : 0;
        }
        // On both Q and K, this moves each scaled score by 4.
        double offset = 2 / Math.sqrt(Math.sqrt(layer.size()));
        return switch (kind) {
            case "negative-scores" -> input == K ? -offset : offset;
            case "rising-scores" -> input == K ? 3 * offset * (row % layer.keys()) / layer.keys() : offset;
            default -> 0;
        };
    }

    /** A quarter of the keys are hidden, and all of them from the second query. */
    private Dense mask(Attention.Mask mask) {
        Random random = random(MASK);
        Size size = Size.of(mask.sizes());
        return Dense.generate(size.rows(), size.columns(), wide, (row, column) -> {
            boolean hidden = random.nextInt(4) == 0 || (row == 1 && Sizes.fromEnd(mask.sizes(), 2) > 2);
            if (mask.isBoolean()) {
                return hidden ? 0 : 1;
            }
            return hidden ? Double.NEGATIVE_INFINITY : Math.rint(8 * random.nextGaussian()) / 8;
        });
    }
}
