package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;

/** Attention with a soft cap, a window or sinks. */
public final class AttentionFormula {
    public static final List<String> OPTIONS = List.of("soft-cap", "window", "sinks");

    private static final Node HIDDEN = Node.of(Double.NEGATIVE_INFINITY);

    private final Attention layer;
    private final List<Node> inputs = new ArrayList<>();

    private AttentionFormula(Attention layer) {
        this.layer = layer;
        layer.inputs().forEach(slot -> input(slot.name(), slot.sizes()));
    }

    /** The layer itself where it has none of the options. */
    public static Computation of(Attention layer, Map<String, String> options) {
        return OPTIONS.stream().noneMatch(options::containsKey) ? layer : formula(layer, options);
    }

    public static FormulaLayer formula(Attention layer, Map<String, String> options) {
        AttentionFormula built = new AttentionFormula(layer);
        Node result = built.result(options);
        return new FormulaLayer(
                layer + Options.spell(OPTIONS, options),
                built.inputs,
                Map.of("result", result),
                new FormulaLayer.Data() {
                    @Override
                    public List<String> kinds() {
                        return layer.kinds();
                    }

                    @Override
                    public List<Dense> draw(String kind, long seed, boolean wide) {
                        Dense sinks = SeededOperands.draw(
                                "normal", List.of(layer.heads()), false, wide, SeededOperands.random(layer, seed, 4));
                        return Stream.concat(layer.draw(kind, seed, wide).stream(), Stream.of(sinks))
                                .limit(built.inputs.size())
                                .toList();
                    }
                });
    }

    private Node input(String name, List<Integer> sizes) {
        inputs.add(Node.input(inputs.size(), name, Domain.REAL, 0, sizes));
        return inputs.get(inputs.size() - 1);
    }

    private Node result(Map<String, String> options) {
        Node scores = inputs.get(0)
                .matmul(Moves.transpose(Functions.sharedHeads(inputs.get(1), layer.heads())))
                .named("the scores")
                .then(new Op.MayRound(AttentionFormula::ofScores))
                .times(layer.factor())
                .then(new Op.MayRound(AttentionFormula::ofScores));
        Node v = Functions.sharedHeads(inputs.get(2), layer.heads());
        OptionalDouble cap = Options.number(options, "soft-cap");
        if (cap.orElse(0) > 0) {
            scores = Functions.softCap(scores, cap.getAsDouble());
        }
        if (layer.mask().isPresent()) {
            Node mask = inputs.get(3);
            boolean isBoolean = layer.mask().get().isBoolean();
            Node hidden = isBoolean ? mask.not() : mask.equalTo(HIDDEN);
            scores = hidden.choose(HIDDEN, isBoolean ? scores : scores.plus(mask));
            // A value that no query sees may hold anything.
            Node unseen = Moves.transpose(Moves.expand(hidden, List.of(1, layer.keys())))
                    .min();
            v = unseen.choose(Node.of(0), v);
        }
        OptionalDouble window = Options.number(options, "window");
        if (window.isPresent()) {
            double keys = window.getAsDouble();
            if (keys < 1 || keys != Math.rint(keys)) {
                throw new GemmGuardException("a window is a whole number of keys, 1 or more");
            }
            String advice = "A window of " + (long) keys + " counts the query's own key.";
            scores = causal(scores, keys)
                    .unless("a window that is one key too wide", advice, causal(scores, keys + 1))
                    .unless("a window that is one key too narrow", advice, causal(scores, keys - 1))
                    .unless("an ignored window", advice, causal(scores, Double.POSITIVE_INFINITY));
        } else if (layer.causal() != Attention.Causal.NO) {
            scores = causal(scores, Double.POSITIVE_INFINITY)
                    .unless("a missing causal mask", "Hide the keys after each query.", scores);
        }
        return Functions.attend(
                scores,
                v,
                options.containsKey("sinks")
                        ? Optional.of(Moves.reshape(
                                input("sinks", List.of(layer.heads())),
                                layer.q().size() > 2 ? List.of(layer.heads(), 1, 1) : List.of(1)))
                        : Optional.empty());
    }

    private static FloatFormat ofScores(Recipe mode) {
        return mode.scores().orElse(mode.storage());
    }

    private Node causal(Node scores, double window) {
        Node own = Moves.places(layer.queries(), 0, 2)
                .plus(layer.causal() == Attention.Causal.FROM_END ? layer.keys() - layer.queries() : 0);
        Node back = own.minus(Node.range(layer.keys()));
        return Node.of(-1).less(back).min(back.less(Node.of(window))).choose(scores, HIDDEN);
    }
}
