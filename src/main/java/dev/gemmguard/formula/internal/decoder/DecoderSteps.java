package dev.gemmguard.formula.internal.decoder;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** One decoder for all families, written out as a formula on given tokens. */
final class DecoderSteps {
    private final Architecture architecture;
    private final Weights weights;
    private final int[] tokens;
    private final Departure departure;
    private final WeightedSteps weighted;
    private final AttentionSteps attention;
    private final Map<String, Node> values = new LinkedHashMap<>();

    DecoderSteps(Decoder decoder, int[] tokens, Departure departure, Consumer<String> reading) {
        architecture = decoder.architecture;
        weights = decoder.weights;
        this.tokens = tokens;
        this.departure = departure;
        weighted = new WeightedSteps(decoder, departure, reading);
        attention = new AttentionSteps(architecture, weighted, departure, tokens.length);
    }

    Map<String, Node> all(int[] positions) {
        Node state = value(Decoder.EMBEDDINGS, weighted.embeddings(tokens));
        for (int at = 0; at < weights.layers().size(); at++) {
            state = layer(state, weights.layers().get(at), architecture.layers().get(at), Decoder.layerName(at));
        }
        Node normalised = value(Decoder.NORM, weighted.norm(state, weights.norm()));
        boolean wantsAll =
                Arrays.equals(positions, IntStream.range(0, tokens.length).toArray());
        Node wanted = wantsAll ? normalised : Moves.take(normalised, 0, Node.wholes(IntStream.of(positions)));
        Node logits = weighted.linear(wanted, weights.head(), "head");
        boolean isCapped = architecture.logitCap() > 0 && !departure.is(PortFault.NO_LOGIT_CAP);
        Node last = isCapped ? capped(logits, architecture.logitCap()) : logits;
        value(
                Decoder.LOGITS,
                (departure.is(PortFault.LOG_PROBABILITIES) ? Functions.logSoftmax(last) : last).then(new Op.Logits()));
        return values;
    }

    private Node value(String name, Node node) {
        values.put(name, node);
        return node;
    }

    static Node capped(Node x, double cap) {
        return x.div(cap).mayBeStored().apply(Fn.TANH).mayBeStored().times(cap).mayBeStored();
    }

    private Node layer(Node state, Weights.Block block, Architecture.Sight sight, String name) {
        Node attended =
                residual(state, block.attention().norms(), x -> attention.of(x, block.attention(), sight, name));
        value(name + Decoder.AFTER_ATTENTION, attended);
        return value(
                name, residual(attended, block.feedForward().norms(), x -> feedForward(x, block.feedForward(), name)));
    }

    private Node residual(Node state, Weights.Norms norms, UnaryOperator<Node> block) {
        Node change = block.apply(weighted.norm(state, norms.before()));
        return state.plus(
                        norms.after().map(after -> weighted.norm(change, after)).orElse(change))
                .mayBeStored();
    }

    /** Every expert takes every token, so that a draw whose errors tip the router gets the other expert's result. */
    private Node feedForward(Node x, Weights.FeedForward block, String layer) {
        if (block.router().isEmpty()) {
            return expert(x, block.experts().get(0), layer);
        }
        Node shares = shares(weighted.linear(x, block.router().get(), layer + ".router"));
        List<Node> terms = IntStream.range(0, block.experts().size())
                .mapToObj(at -> expert(x, block.experts().get(at), layer + ".expert" + at)
                        .times(Moves.slice(shares, -1, at, at + 1))
                        .mayBeStored())
                .map(term -> Moves.unsqueeze(term, -1))
                .toList();
        return Moves.squeeze(Moves.join(-1, terms).sum(), -1).mayBeStored();
    }

    /** Zero for each expert that is not chosen. */
    private Node shares(Node scores) {
        Node best = Moves.slice(scores.ranks(false), -1, 0, architecture.chosenExperts());
        Node isChosen = Moves.scatter(Node.of(1), Moves.flatAlong(scores, -1, best), scores.sizes);
        Node chosen = Functions.softmax(scores).times(isChosen);
        boolean addUpToOne = architecture.normalisesChosen() != departure.is(PortFault.EXPERTS_WEIGHED_OTHERWISE);
        return (addUpToOne ? chosen.div(chosen.sum()) : chosen).mayBeStored();
    }

    private Node expert(Node x, Weights.Expert expert, String name) {
        Node gate = weighted.linear(x, expert.gate(), name + ".gate");
        Node up = weighted.linear(x, expert.up(), name + ".up");
        Node inner = departure.is(PortFault.GATE_AND_UP_SWAPPED)
                ? activated(up).times(gate)
                : activated(gate).times(up);
        return weighted.linear(inner.mayBeStored(), expert.down(), name + ".down");
    }

    private Node activated(Node gate) {
        GateFunction activation = architecture.activation();
        for (GateFunction other : GateFunction.values()) {
            if (other != architecture.activation() && departure.is(PortFault.valueOf(other.name()))) {
                activation = other;
            }
        }
        UnaryOperator<Node> inTable = x -> architecture.activation() == GateFunction.GELU_TANH
                ? x.mayKeep(mode -> mode.decoding().ofGelu())
                : x;
        return inTable.apply(activation.function.apply(inTable.apply(gate))).mayBeStored();
    }
}
