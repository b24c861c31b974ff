package dev.gemmguard.operation.internal.formula;

import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.decoder.Decoder;
import dev.gemmguard.formula.internal.decoder.Departure;
import dev.gemmguard.formula.internal.decoder.PortFault;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;

/** A language model on given tokens. It can be written out again with any fault of a port. */
public final class BoundDecoder {
    private final DecoderFile file;
    private final int[] tokens;
    private final int[] positions;
    private final List<Node> inputNodes = new ArrayList<>();
    private final List<Dense> inputs = new ArrayList<>();
    private final Departure asDeclared = Departure.none();

    /** With no positions, there are logits for each token. */
    BoundDecoder(DecoderFile file, int[] tokens, Optional<int[]> positions) {
        this.file = file;
        this.tokens = tokens;
        this.positions =
                positions.orElseGet(() -> IntStream.range(0, tokens.length).toArray());
        addInput(DecoderFile.TOKENS, tokens);
        positions.ifPresent(given -> addInput(DecoderFile.POSITIONS, given));
    }

    private void addInput(String name, int[] values) {
        inputNodes.add(Node.input(inputs.size(), name, Domain.INDEX, 0, List.of(values.length)));
        inputs.add(Dense.wrap(
                1, values.length, IntStream.of(values).asDoubleStream().toArray()));
    }

    BoundProgram program() {
        return new BoundProgram(layer(asDeclared).ofDecoder(this), inputs);
    }

    private FormulaLayer layer(Departure departure) {
        Map<String, Node> all = file.decoder().formulas(tokens, positions, departure, file.reading());
        Map<String, Node> results = new LinkedHashMap<>();
        file.outputs().forEach(name -> results.put(name, Objects.requireNonNull(all.get(name))));
        return new FormulaLayer(file + ":" + tokens.length, inputNodes, results, BoundProgram.given(inputs)).chained();
    }

    /** As {@link Departure#possible}. */
    public Map<PortFault, List<Double>> possibleFaults() {
        return asDeclared.possible();
    }

    /** One result, as a port with that fault computes it. */
    public Node with(Departure departure, int result) {
        return layer(departure).nodes().get(result);
    }

    /** The position of the token that a result's row belongs to. */
    public int positionOf(int result, int row) {
        return file.outputs().get(result).equals(Decoder.LOGITS) ? positions[row] : row;
    }
}
