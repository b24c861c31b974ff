package dev.gemmguard.formula.internal.decoder;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.checkpoint.StoredRows;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The steps of a decoder that have weights. Each result may be stored as eager code stores it. */
final class WeightedSteps {
    /** A weight is read in parts of at most so many elements, which take 32 MiB each. */
    private static final int LARGEST_PART = 1 << 23;

    private final Decoder decoder;
    private final Departure departure;
    private final Consumer<String> reading;

    /** Weights of one type that meet the same activations share their rounding. */
    private final Map<List<Object>, Node> paired = new HashMap<>();

    WeightedSteps(Decoder decoder, Departure departure, Consumer<String> reading) {
        this.decoder = decoder;
        this.departure = departure;
        this.reading = reading;
    }

    private static Node weight(Supplier<Dense> values, Integer... sizes) {
        return new Node(new Op.Weight(values), List.of(), List.of(sizes), false);
    }

    private static Node vector(StoredRows stored) {
        return weight(stored::values, stored.size().columns()).mayBeStored();
    }

    Node embeddings(int[] tokens) {
        StoredRows table = decoder.weights.embeddings();
        int width = table.size().columns();
        Node rows = weight(() -> table.rows(tokens), tokens.length, width).mayBeStored();
        boolean isScaled = decoder.architecture.family().isGemma() && !departure.is(PortFault.NO_EMBEDDING_SCALE);
        return isScaled ? rows.times(Node.of(Math.sqrt(width)).mayBeStored()).mayBeStored() : rows;
    }

    Node norm(Node x, StoredRows stored) {
        double epsilon = departure.number(PortFault.EPSILON, decoder.architecture.epsilon(), 1e-5, 1e-6);
        double declared = decoder.weights.normOffset();
        boolean isOff = decoder.architecture.family().isGemma() && departure.is(PortFault.NORM_OFFSET);
        double offset = isOff ? 1 - declared : declared;
        Node factors =
                offset == 0 ? vector(stored) : vector(stored).plus(offset).mayBeStored();
        return Functions.rmsNorm(x, epsilon).times(factors).mayBeStored();
    }

    Node linear(Node x, Weights.Linear linear, String name) {
        String type = linear.weight().type();
        Node activations = paired.computeIfAbsent(
                List.of(x, type), unused -> x.mayKeep(mode -> mode.decoding().pairedWith(type)));
        List<Node> parts = linear.weight().parts(LARGEST_PART).stream()
                .map(part -> activations.matmul(transposed(part, name)).named(name))
                .toList();
        Node product = Moves.join(-1, parts).mayBeStored();
        return linear.bias().isPresent() && !departure.is(PortFault.NO_BIAS)
                ? product.plus(vector(linear.bias().get())).mayBeStored()
                : product;
    }

    private Node transposed(StoredRows part, String name) {
        Supplier<Dense> values = () -> {
            reading.accept(name);
            return part.transposed();
        };
        return weight(values, part.size().columns(), part.size().rows());
    }
}
