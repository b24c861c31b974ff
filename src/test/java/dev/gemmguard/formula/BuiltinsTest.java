package dev.gemmguard.formula;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.greaterThan;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.operation.internal.table.OperationRow;
import dev.gemmguard.operation.internal.table.Operations;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class BuiltinsTest {
    private static Stream<Entry> onStandardCases(String layer, PlainKernels.Fault fault, int longest) {
        return LayerParser.standardCases(layer).stream()
                .map(each -> Handles.wrap(LayerInputs.class, each))
                .filter(inputs -> inputs.layer().inputSizes(0)[1] <= longest)
                .map(inputs -> Checks.run(inputs, "fp32", PlainKernels.of(inputs.layer(), fault))
                        .get(0));
    }

    static Stream<String> names() {
        return Operations.OF_TENSORS.stream()
                .map(OperationRow::tensorForm)
                .filter(form -> !form.needsMode() && form.results().equals(List.of("result")))
                .map(OperationRow.TensorForm::name);
    }

    @ParameterizedTest
    @MethodSource("names")
    void a_plain_loop_passes_every_standard_case(String layer) {
        List<Entry> entries = onStandardCases(
                        layer,
                        PlainKernels.Fault.NONE,
                        Boolean.getBoolean("require.everything") ? Integer.MAX_VALUE : 68)
                .toList();
        assertThat(entries.size(), greaterThan(12));
        assertThat(
                entries.stream()
                        .filter(entry -> entry.outcome() != Outcome.PASSED)
                        .toList(),
                empty());
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "NONE")
    void each_known_fault_fails_and_is_named(PlainKernels.Fault fault) {
        assertTrue(
                onStandardCases(fault.layer, fault, 68)
                        .anyMatch(entry -> entry.failed() && entry.toString().contains(fault.words)),
                () -> "no failure says '" + fault.words + "'");
    }
}
