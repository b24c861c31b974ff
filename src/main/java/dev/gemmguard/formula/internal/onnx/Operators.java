package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Node;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Every operator that is covered, by its domain and name. */
final class Operators {
    /** The domain of the operators that ONNX Runtime's optimiser and quantisers write. */
    static final String RUNTIME = "com.microsoft.";

    private static final Map<String, Operator> ALL = Stream.concat(
                    entries(
                            "",
                            List.of(
                                    Elementwise.ALL,
                                    Reductions.ALL,
                                    Layout.ALL,
                                    Indexing.ALL,
                                    Windows.ALL,
                                    Resize.ALL,
                                    Norms.ALL,
                                    Transformers.ALL,
                                    Recurrences.ALL,
                                    QuantisedOperators.ALL,
                                    QuantisedProducts.STANDARD)),
                    entries(
                            RUNTIME,
                            List.of(
                                    FusedOperators.ALL,
                                    FusedNorms.ALL,
                                    FusedAttention.ALL,
                                    GroupedAttention.ALL,
                                    QuantisedProducts.OF_RUNTIME,
                                    RequantisingOperators.ALL,
                                    BlockedWeights.ALL)))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

    private Operators() {}

    private static Stream<Map.Entry<String, Operator>> entries(String domain, List<Map<String, Operator>> tables) {
        return tables.stream()
                .flatMap(table -> table.entrySet().stream())
                .map(row -> Map.entry(domain + row.getKey(), row.getValue()));
    }

    static Operator named(String name) {
        return Objects.requireNonNull(ALL.get(name));
    }

    static boolean covers(Program.Instruction instruction) {
        return ALL.containsKey(instruction.operator())
                || ModelFunctions.body(instruction).isPresent();
    }

    static boolean isOfRuntime(Program.Instruction instruction) {
        return instruction.operator().startsWith(RUNTIME);
    }

    /** Whether its results hold values that were there before. */
    static boolean onlyMoves(Program.Instruction instruction) {
        return Layout.ALL.containsKey(instruction.operator()) || Indexing.ALL.containsKey(instruction.operator());
    }

    static List<Node> apply(OperatorCall call) {
        Optional<Program> body = ModelFunctions.body(call.instruction);
        if (body.isPresent()) {
            return call.binding.outputsOf(body.get(), call);
        }
        List<Node> results = named(call.instruction.operator()).apply(call);
        // These gain inputs from release to release, with no new version to tell by.
        if (isOfRuntime(call.instruction)) {
            call.requireAllRead();
        }
        return results;
    }
}
