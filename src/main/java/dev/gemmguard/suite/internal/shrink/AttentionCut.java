package dev.gemmguard.suite.internal.shrink;

import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.numbers.core.Sum;

/** Cuts attention down to the worst query, its head and some of its keys. */
record AttentionCut(int keysBefore, int queriesBefore, List<Integer> kept) implements Simplification {
    static Stream<Simplification> all(Attempt failure) {
        if (failure.worst().isEmpty()) {
            return Stream.empty();
        }
        Attention layer = (Attention) failure.worst().get().result();
        int row = failure.worst().get().index() / layer.partSize().columns();
        int part = row / layer.queries();
        Attention.KeyRange visible = layer.visible(row % layer.queries());
        double[] query = failure.inputs().get(0).values().row(row);
        Dense keys = failure.inputs().get(1).values();
        double[] scores = IntStream.range(visible.first(), visible.end())
                .mapToDouble(key -> Sum.ofProducts(query, keys.row(layer.keyPart(part) * layer.keys() + key))
                        .getAsDouble())
                .toArray();
        return KeptPlaces.choices(scores, -1)
                .map(places ->
                        places.stream().map(place -> visible.first() + place).toList())
                .map(kept -> new AttentionCut(layer.keys(), layer.queries(), kept));
    }

    /** Causal attention keeps a query for each key, all alike, so that the last one sees them all. */
    @Override
    public List<Shaped> of(Attempt failure) {
        Attention layer = (Attention) failure.worst().orElseThrow().result();
        List<Dense> inputs = failure.inputs().stream().map(Shaped::values).toList();
        int row = failure.worst().orElseThrow().index() / layer.partSize().columns();
        int part = row / layer.queries();
        boolean isCausal =
                layer.causal() != Attention.Causal.NO || layer.extras().window().isPresent();
        int queries = isCausal ? kept.size() : 1;
        int[] keys = kept.stream()
                .mapToInt(key -> layer.keyPart(part) * layer.keys() + key)
                .toArray();
        List<Shaped> cut = new ArrayList<>();
        cut.add(oneHead(inputs.get(0)
                .selectRows(IntStream.generate(() -> row).limit(queries).toArray())));
        cut.add(oneHead(inputs.get(1).selectRows(keys)));
        cut.add(oneHead(inputs.get(2).selectRows(keys)));
        layer.mask().ifPresent(mask -> {
            IntToDoubleFunction added = layer.masking(inputs, part, row % layer.queries());
            Dense values = Dense.generate(queries, kept.size(), inputs.get(3).isWide(), (query, key) -> {
                double value = added.applyAsDouble(kept.get(key));
                return mask.isBoolean() ? Math.exp(value) : value;
            });
            cut.add(Shaped.of(List.of(queries, kept.size()), values));
        });
        if (layer.extras().hasSinks()) {
            cut.add(Shaped.of(List.of(1), inputs.get(inputs.size() - 1).pick(new int[] {part % layer.heads()})));
        }
        return cut;
    }

    private static Shaped oneHead(Dense rows) {
        return Shaped.of(List.of(1, 1, rows.rows(), rows.columns()), rows);
    }
}
