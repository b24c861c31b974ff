package dev.gemmguard.report;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.hasItems;
import static org.hamcrest.Matchers.not;

import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.report.internal.Hints;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import java.util.List;
import org.junit.jupiter.api.Test;

class HintsTest {
    private static final String PRODUCT = "16x16x256";
    private static final String CONVOLUTION = "conv:1x4x9x9:6x3x3";
    private static final String CUDNN = "cuDNN (on by default)";

    private static Entry.Builder ranTf32(String shape) {
        return new Entry.Builder(Kind.BUDGET, "mine", "fp32", "case")
                .from(Provenance.HANDED_IN)
                .fact(Fact.SHAPE, shape)
                .fact(Fact.DECLARATION, "tf32")
                .finding(Finding.Cause.ARITHMETIC.says("declared fp32, ran tf32"));
    }

    private static List<String> stacks(Entry.Builder failure) {
        return Hints.switchesFor(List.of(failure.build())).rows().stream()
                .map(row -> row.get(0))
                .toList();
    }

    @Test
    void products_and_convolutions_get_their_own_switches_and_other_operations_get_both() {
        assertThat(stacks(ranTf32(PRODUCT)), allOf(hasItem("cuBLAS"), not(hasItem(CUDNN))));
        assertThat(stacks(ranTf32(CONVOLUTION)), allOf(hasItem(CUDNN), not(hasItem("cuBLAS"))));
        assertThat(stacks(ranTf32("model.onnx")), hasItems("cuBLAS", CUDNN));
    }

    @Test
    void a_result_from_pytorch_gets_only_the_switches_that_reach_it() {
        assertThat(
                stacks(ranTf32(PRODUCT).fact(Fact.LIBRARY, Fact.PYTORCH)),
                contains("any NVIDIA library", "PyTorch matmul", "Triton (on by default)", "oneDNN, oneMKL"));
    }

    @Test
    void a_result_from_a_cpu_gets_no_switch_of_a_gpu() {
        assertThat(stacks(ranTf32(PRODUCT).fact(Fact.DEVICE, Fact.CPU)), contains("PyTorch matmul", "oneDNN, oneMKL"));
    }

    @Test
    void a_result_under_autocast_gets_only_that_switch() {
        assertThat(stacks(ranTf32(PRODUCT).fact(Fact.LIBRARY, Fact.AUTOCAST)), contains("PyTorch autocast"));
    }
}
