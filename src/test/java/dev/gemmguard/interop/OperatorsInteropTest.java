package dev.gemmguard.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnx.proto.OnnxMl;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import com.google.protobuf.ByteString;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.OnnxNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random nodes against ONNX Runtime. {@code -Dseeds=N} draws so many of each operator, and {@code -Doperators=REGEX} picks some. */
class OperatorsInteropTest {
    private static final int SEEDS = Integer.getInteger("seeds", 12);

    private enum Verdict {
        NOT_RUN,
        REFUSED,
        UNDECIDED,
        PASSED,
        KNOWN_FAULT,
        DIFFERS
    }

    @TempDir
    Path folder;

    private final List<String> differences = new ArrayList<>();

    /** Nothing, where ONNX Runtime lacks the operator in these types or with these attributes. */
    static Optional<List<Stored>> run(OnnxNode node) {
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.NO_OPT);
            options.setIntraOpNumThreads(1);
            options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
            try (OrtSession session = OrtEnvironment.getEnvironment()
                            .createSession(node.model().toByteArray(), options);
                    OrtSession.Result result = session.run(Map.of())) {
                List<Stored> outputs = new ArrayList<>();
                for (Map.Entry<String, OnnxValue> output : result) {
                    outputs.add(stored((OnnxTensor) output.getValue()));
                }
                return Optional.of(outputs);
            }
        } catch (OrtException lacking) {
            return Optional.empty();
        }
    }

    private static Stored stored(OnnxTensor tensor) {
        String name = tensor.getInfo().onnxType.name().replace("ONNX_TENSOR_ELEMENT_DATA_TYPE_", "");
        ElementType type =
                OnnxNode.type(OnnxMl.TensorProto.DataType.valueOf(name).getNumber());
        return OnnxNode.tensor(
                type,
                LongStream.of(tensor.getInfo().getShape())
                        .mapToObj(Math::toIntExact)
                        .toList(),
                ByteString.copyFrom(tensor.getByteBuffer()));
    }

    private Verdict compare(OnnxNode node, int seed) {
        Optional<List<Stored>> outputs = run(node);
        if (outputs.isEmpty()) {
            return Verdict.NOT_RUN;
        }
        String difference;
        try {
            Entry entry = node.judge(folder, outputs.get());
            if (!entry.failed()) {
                return entry.outcome() == Outcome.PASSED ? Verdict.PASSED : Verdict.UNDECIDED;
            }
            difference = entry.findings().get(0);
        } catch (GemmGuardException refusal) {
            difference = String.valueOf(refusal.getMessage());
            if (difference.contains("2^53") || difference.contains("engines disagree")) {
                return Verdict.REFUSED;
            }
        }
        if (RuntimeFault.mayAffect(node)) {
            return Verdict.KNOWN_FAULT;
        }
        differences.add("seed " + seed + ": " + node + " gave "
                + outputs.get().stream().map(OnnxNode::describe).toList() + ": " + difference);
        return Verdict.DIFFERS;
    }

    static List<RuntimeFault> faults() {
        return RuntimeFault.ALL;
    }

    /** Once a release mends one of these, its row must go, so that it hides nothing. */
    @ParameterizedTest
    @MethodSource("faults")
    void where_the_runtime_is_wrong_the_standard_s_values_pass_and_its_own_do_not(RuntimeFault fault) {
        List<String> name = List.of("y" + fault.output());
        Entry right = fault.example().judge(folder, name, List.of(fault.right()));
        assertEquals(Outcome.PASSED, right.outcome(), right::toString);

        Stored given = run(fault.example())
                .orElseThrow(() -> new AssertionError(fault + ": not run"))
                .get(fault.output());
        assertTrue(
                given.values().size() != fault.right().values().size()
                        || fault.example().judge(folder, name, List.of(given)).failed(),
                () -> fault + ", but it gave " + OnnxNode.describe(given));
    }

    @Test
    void the_runtime_passes_on_random_nodes_of_each_operator() {
        Map<Verdict, Integer> counts = new EnumMap<>(Verdict.class);
        Set<String> neverPassed = new TreeSet<>();
        RandomNodes.all().forEach((operator, draw) -> {
            if (operator.matches(System.getProperty("operators", ".*"))) {
                neverPassed.add(operator);
                for (int seed = 0; seed < SEEDS; seed++) {
                    Dice dice = new Dice(operator, seed);
                    Verdict verdict = compare(draw.apply(dice).withDefaults(() -> dice.between(0, 2) == 0), seed);
                    counts.merge(verdict, 1, Integer::sum);
                    if (verdict == Verdict.PASSED) {
                        neverPassed.remove(operator);
                    }
                }
            }
        });
        System.out.println("Random nodes of " + RandomNodes.all().size() + " operators: " + counts);
        assertEquals("", String.join("\n", differences));
        assertEquals(Set.of(), neverPassed);
    }
}
