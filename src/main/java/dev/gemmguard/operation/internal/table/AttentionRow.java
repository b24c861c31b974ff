package dev.gemmguard.operation.internal.table;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.operation.internal.table.OperationRow.StandardCase;
import dev.gemmguard.operation.internal.table.OperationRow.TensorForm;
import dev.gemmguard.operation.internal.table.OperationRow.TextForm;
import dev.gemmguard.operation.internal.table.Option.Front;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The row of attention. */
final class AttentionRow {
    private static final Option<String> CAUSAL =
            Option.flag("causal", List.of("start", "end"), "query i sees keys 0 to i, as in PyTorch.");
    private static final Option<Boolean> CAUSAL_END = Option.flag(
                    "causal-end", "causal, with the last query at the last key, as in decoding from a cache.")
            .onlyIn(Front.TENSORS);
    private static final Option<Double> SCALE =
            Option.number("scale", "S", "the scores' factor. Default: one over the root of the size.");
    private static final Option<Boolean> MASK = Option.input(
                    "mask", "booleans that keep a key, or numbers that are added to the scores.")
            .onlyIn(Front.TENSORS);
    private static final Option<List<Integer>> BOOLEAN_MASK =
            Option.sizedInput("boolean-mask", "").onlyIn(Front.TEXT);
    private static final Option<List<Integer>> ADDITIVE_MASK =
            Option.sizedInput("additive-mask", "").onlyIn(Front.TEXT);
    private static final Option<Double> SOFT_CAP =
            Option.magnitude("soft-cap", "C", "the scores become C * tanh(scores / C).");
    private static final Option<Integer> WINDOW =
            Option.count("window", "the keys that a causal query sees, its own among them.");
    private static final Option<Boolean> SINKS =
            Option.input("sinks", "one more score for each head, which has no value.");

    /** Lengths off every tile size, grouped heads, few keys, a long sequence, and one-token decoding. */
    private static final List<StandardCase> STANDARD = StandardCase.ofEveryKind(
            "1x2x77x64",
            "2x4x33x32:2x2x131x32",
            "1x2x19x16:1x2x5x16",
            "1x1x24x64:1x1x4099x64",
            "1x8x1x128:1x2x1000x128");

    private static final List<StandardCase> SHORT = Stream.of("1x2x1x16", "1x2x2x16")
            .map(sizes -> new StandardCase(sizes, Optional.of(Edges.KIND), true, true))
            .toList();

    static final OperationRow ROW = new OperationRow(
            List.of(CAUSAL, CAUSAL_END, SCALE, MASK, BOOLEAN_MASK, ADDITIVE_MASK, SOFT_CAP, WINDOW, SINKS),
            new TextForm(
                    "attention",
                    "attention:Q[:K[:V]], such as attention:1x8x128x64",
                    3,
                    AttentionRow::ofText,
                    options -> Stream.concat(STANDARD.stream(), SHORT.stream()).toList()),
            Optional.of(
                    new TensorForm(
                            "attention",
                            List.of("q", "k", "v"),
                            List.of("result"),
                            AttentionRow::ofTensors,
                            true,
                            "Attention's tensors are [..., heads, tokens, size]; transpose them if tokens come before heads.")));

    private AttentionRow() {}

    private static Attention ofText(SizeFields sizes, Options options) {
        List<Integer> q = sizes.get(0);
        List<Integer> k = sizes.getOr(1, q);
        boolean isBoolean = options.has(BOOLEAN_MASK);
        if (isBoolean && options.has(ADDITIVE_MASK)) {
            throw new GemmGuardException("it takes one mask at most");
        }
        List<Integer> queriesByKeys = List.of(Sizes.fromEnd(q, 2), Sizes.fromEnd(k, 2));
        Optional<Attention.Mask> mask = options.get(isBoolean ? BOOLEAN_MASK : ADDITIVE_MASK)
                .map(stated -> new Attention.Mask(stated.isEmpty() ? queriesByKeys : stated, isBoolean));
        return of(q, k, sizes.getOr(2, k), mask, options);
    }

    private static Attention ofTensors(InputTensors inputs) {
        return of(
                inputs.get(0).sizes(),
                inputs.get(1).sizes(),
                inputs.get(2).sizes(),
                inputs.of(MASK).map(mask -> new Attention.Mask(mask.sizes(), mask.kind() == Stored.Kind.BOOLEAN)),
                inputs.options());
    }

    private static Attention of(
            List<Integer> q, List<Integer> k, List<Integer> v, Optional<Attention.Mask> mask, Options options) {
        return new Attention(
                q,
                k,
                v,
                causal(options),
                options.get(SCALE),
                mask,
                new Attention.Extras(options.get(SOFT_CAP), options.get(WINDOW), options.has(SINKS)));
    }

    private static Attention.Causal causal(Options options) {
        if (options.has(CAUSAL_END) || options.get(CAUSAL).equals(Optional.of("end"))) {
            return Attention.Causal.FROM_END;
        }
        return options.has(CAUSAL) ? Attention.Causal.FROM_START : Attention.Causal.NO;
    }
}
