package dev.gemmguard.formula.internal.decoder;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;

/** A decoder's attention blocks, between their norms. */
final class AttentionSteps {
    /** Engines get each frequency from a power or from repeated products, which err by about so many roundings. */
    private static final double FREQUENCY_ROUNDINGS = 4;

    private final Architecture architecture;
    private final Architecture.Heads heads;
    private final WeightedSteps weighted;
    private final Departure departure;
    private final int tokens;
    private final Map<Rotary, Turns> turns = new HashMap<>();
    private final Map<Integer, Node> visible = new HashMap<>();

    private record Turns(Node cos, Node sin) {}

    AttentionSteps(Architecture architecture, WeightedSteps weighted, Departure departure, int tokens) {
        this.architecture = architecture;
        this.weighted = weighted;
        this.departure = departure;
        this.tokens = tokens;
        heads = architecture.heads();
    }

    Node of(Node x, Weights.AttentionBlock block, Architecture.Sight sight, String layer) {
        Node queries = split(weighted.linear(x, block.queryKeyValue().get(0), layer + ".query"));
        Node keys = split(weighted.linear(x, block.queryKeyValue().get(1), layer + ".key"));
        Node values = split(weighted.linear(x, block.queryKeyValue().get(2), layer + ".value"));
        if (block.headNorms().isPresent() && !departure.is(PortFault.NO_HEAD_NORMS)) {
            queries = weighted.norm(queries, block.headNorms().get().ofQueries());
            keys = weighted.norm(keys, block.headNorms().get().ofKeys());
        }
        Node products = rotated(queries, sight.rotary())
                .mayKeep(mode -> mode.decoding().ofQueries())
                .matmul(Moves.transpose(cached(rotated(keys, sight.rotary()))))
                .named(layer + ".scores");
        Node scores = masked(scaled(products.mayBeStored(), x.length()), sight.window());
        Node mixed = Functions.softmax(scores)
                .mayBeStored()
                .mayKeep(mode -> mode.decoding().ofAttentionWeights())
                .matmul(cached(values))
                .named(layer + ".mix");
        Node seen = Moves.places(tokens, 0, 2).plus(1).min(Node.of(sight.window() > 0 ? sight.window() : tokens));
        Node total = new Node(
                        new Op.MayAddIn(mode -> mode.decoding().ofAttentionSums()),
                        List.of(mixed, seen),
                        mixed.sizes,
                        false)
                .mayBeStored();
        return weighted.linear(Moves.reshape(Moves.swap(total, 0, 1), tokens, -1), block.output(), layer + ".output");
    }

    /** Into heads, tokens and elements. */
    private Node split(Node x) {
        return Moves.swap(Moves.reshape(x, tokens, -1, heads.size()), 0, 1);
    }

    /** As the cache holds them, with one head for each of the queries'. */
    private Node cached(Node x) {
        Node stored = x.mayKeep(mode -> mode.decoding().cache());
        int group = heads.ofQueries() / heads.ofKeys();
        return group > 1 && heads.ofKeys() > 1 && departure.is(PortFault.HEADS_IN_TURN)
                ? Moves.join(0, Collections.nCopies(group, stored))
                : Functions.sharedHeads(stored, heads.ofQueries());
    }

    private Node scaled(Node products, int width) {
        double scale = departure.number(
                PortFault.ATTENTION_SCALE,
                heads.scale(),
                1,
                1.0 / heads.size(),
                1 / Math.sqrt(heads.size()),
                1 / Math.sqrt(width));
        Node scores = products.times(scale).mayBeStored();
        return heads.cap() > 0 && !departure.is(PortFault.NO_ATTENTION_CAP)
                ? DecoderSteps.capped(scores, heads.cap())
                : scores;
    }

    private Node masked(Node scores, int declaredWindow) {
        if (tokens > 1 && departure.is(PortFault.NO_MASK)) {
            return scores;
        }
        boolean hasWindow = declaredWindow > 0 && declaredWindow < tokens && !departure.is(PortFault.NO_WINDOW);
        int window = hasWindow ? declaredWindow + (departure.is(PortFault.WIDER_WINDOW) ? 1 : 0) : tokens;
        return visible.computeIfAbsent(window, this::seenThrough).choose(scores, Node.of(Double.NEGATIVE_INFINITY));
    }

    private Node seenThrough(int window) {
        Node back = Moves.places(tokens, 0, 2).minus(Moves.places(tokens, 1, 2));
        return Node.of(-1).less(back).min(back.less(Node.of(window)));
    }

    private Node rotated(Node x, Rotary declared) {
        if (departure.is(PortFault.NO_ROTARY)) {
            return x;
        }
        Turns by = turns.computeIfAbsent(declared, this::turns);
        boolean pairsNeighbours = declared.pairsNeighbours() != departure.is(PortFault.ROTARY_PAIRING);
        Node part = Moves.slice(x, -1, 0, declared.size());
        Node ordered =
                departure.is(PortFault.ROTARY_REORDERED) ? forOtherPairing(part, declared.pairsNeighbours()) : part;
        Node turned = Functions.rotate(ordered, by.cos(), by.sin(), pairsNeighbours);
        return Moves.join(-1, List.of(turned.mayBeStored(), Moves.slice(x, -1, declared.size(), x.length())));
    }

    private static Node forOtherPairing(Node x, boolean pairsNeighbours) {
        Node pairs =
                pairsNeighbours ? Moves.reshape(x, -1, x.length() / 2, 2) : Moves.reshape(x, -1, 2, x.length() / 2);
        return Moves.reshape(Moves.transpose(pairs), x.sizes);
    }

    private Turns turns(Rotary declared) {
        Rotary rotary = asPorted(declared);
        int switchesAfter = rotary.stretch().switchesAfter();
        boolean isLong = switchesAfter > 0 && (tokens > switchesAfter) != departure.is(PortFault.OTHER_ROTARY_FACTORS);
        double direction = departure.is(PortFault.ROTARY_DIRECTION) ? -1 : 1;
        double factor = direction * departure.number(PortFault.POSITION_SCALE, 1, 0.5, 0.25, 0.125, 2);
        FloatFormat kept = formatOfFrequencies();
        double[] each = DoubleStream.of(rotary.frequencies(isLong))
                .map(frequency -> kept.round(frequency) * factor)
                .toArray();
        Node frequencies = Node.constant(List.of(each.length), Dense.wrap(1, each.length, each), false)
                .then(new Op.Moved(FREQUENCY_ROUNDINGS));
        Node angles = Moves.places(tokens, 0, 2).times(frequencies);
        double magnitude = rotary.stretch().magnitude();
        UnaryOperator<Node> stored = wave -> (magnitude == 1 ? wave : wave.times(magnitude)).mayBeStored();
        return new Turns(stored.apply(angles.apply(Fn.COS)), stored.apply(angles.apply(Fn.SIN)));
    }

    private FloatFormat formatOfFrequencies() {
        if (departure.is(PortFault.BF16_FREQUENCIES)) {
            return FloatFormat.BF16;
        }
        return departure.is(PortFault.FP16_FREQUENCIES) ? FloatFormat.FP16 : FloatFormat.FP64;
    }

    /** A wrong base is that of the layers which see all tokens, where the others have their own. */
    private Rotary asPorted(Rotary declared) {
        Rotary global = architecture.layers().stream()
                .min(Comparator.comparingInt(Architecture.Sight::window))
                .orElseThrow()
                .rotary();
        if (!declared.equals(global)) {
            return departure.is(PortFault.ONE_ROTARY_FOR_ALL) ? global : declared;
        }
        boolean isPlain = declared.stretch().equals(Rotary.Stretch.NONE) || departure.is(PortFault.NO_ROTARY_SCALING);
        return new Rotary(
                departure.number(PortFault.ROTARY_BASE, declared.base(), 1e4, 1e5, 5e5, 1e6),
                declared.size(),
                declared.pairsNeighbours(),
                isPlain ? Rotary.Stretch.NONE : declared.stretch());
    }
}
