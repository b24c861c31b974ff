package dev.gemmguard.precision;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.everyItem;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.is;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.Arithmetic;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DeclaredModeTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            fp32+b=bf16                       | fp32+b=bf16
            FP32 + B = BF16                   | fp32+b=bf16
            fp32+a=bf16+b=bf16                | fp32+in=bf16
            medium+out=bf16                   | bf16-out16
            fp16+acc=fp16+out=fp16            | fp16-acc16
            bf16+acc=fp32+in=bf16             | bf16
            fp8_e4m3+out=bf16+promote=128     | fp8-e4m3+promote=128+out=bf16
            fp8-e4m3+acc=fp32                 | fp8-e4m3+acc=fp32
            tf32+round=zero                   | tf32+round=zero
            fp16-out16+partials=fp16          | fp16-out16+partials=fp16
            fp8-e4m3+a=e5m2fnuz+b=e4m3fnuz    | fp8-e4m3+a=e5m2fnuz+b=e4m3fnuz
            """)
    void has_one_spelling(String typed, String spelt) {
        assertEquals(spelt, DeclaredMode.parse(typed).toString());
        assertEquals(DeclaredMode.parse(spelt), DeclaredMode.parse(typed));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            fp32+ouy=bf16       | unknown key 'ouy'; did you mean 'out'? Valid: in, a, b, round, acc, partials, promote, steps, functions, out, scores, algorithm
            fp32+b=bf61         | did you mean 'bf16'?
            fp32+b              | b needs a value
            fp32+in=tf32+a=bf16 | a is set twice
            fp32+promote=0      | promote takes a count
            tf32+round=up       | Valid: even, away, zero
            fp33+b=bf16         | unknown mode 'fp33'
            """)
    void a_mistake_lists_what_is_valid(String typed, String message) {
        assertThat(Checks.error(() -> DeclaredMode.parse(typed)), containsString(message));
    }

    @ParameterizedTest
    @CsvSource({
        "fp32+b=bf16,bf16,true",
        "bf16,fp32+b=bf16,false",
        "fp32+a=bf16,fp32+b=bf16,false",
        "fp32+out=bf16,bf16-out16,true",
        "fp32+out=fp16,fp32+out=bf16,false",
        "bf16-out16+acc=bf16,bf16+acc=bf16,true",
        "fp16-out16+partials=fp16,fp16-out16,false",
        "fp16-out16+partials=fp16,fp16-acc16,true",
        "fp16-acc16,fp16-out16+partials=fp16,false",
        "tf32+round=zero,tf32,false",
        "tf32+round=zero,bf16,false",
        "fp8-e4m3,fp8-e4m3+promote=128,false",
        "fp8-e4m3+promote=64,fp8-e4m3+promote=128,true"
    })
    void precision_is_compared_part_by_part(String one, String other, boolean atLeast) {
        assertEquals(atLeast, DeclaredMode.parse(one).isAtLeastAsPreciseAs(DeclaredMode.parse(other)));
    }

    /** A kernel that computes in the mode, with IEEE additions. */
    private static Gemm onCpu(String mode) {
        return Kernels.ieee(Recipe.parse(mode));
    }

    private static List<Status> statuses(Gemm gemm, String declared) {
        return Workload.standard().parallelStream()
                .map(workload -> Checks.check(gemm, declared, workload).status())
                .toList();
    }

    @Test
    @Slow
    void bf16_weights_can_be_declared_and_rounding_the_activations_too_fails() {
        assertThat(statuses(onCpu("fp32+b=bf16"), "fp32+b=bf16"), everyItem(is(Status.PASSED)));
        assertThat(statuses(onCpu("bf16"), "fp32+b=bf16"), everyItem(is(Status.FAILED)));
    }

    @Test
    void a_narrow_output_alone_is_within_bf16_out16() {
        assertThat(statuses(onCpu("fp32+out=bf16"), "bf16-out16"), everyItem(is(Status.PASSED)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "fp32+b=bf16",
                "fp32+a=fp16",
                "fp32+a=tf32+b=bf16",
                "fp32+out=bf16",
                "fp32+b=bf16+out=bf16",
                "bf16-out16+acc=bf16",
                "fp8-e4m3+out=bf16",
                "fp8-e4m3+in=e4m3fnuz+acc=fp32",
                "fp16-out16+partials=fp16",
                "bf16-out16+partials=bf16",
                "tf32+round=zero",
                "fp64+b=fp32",
                "fp8-e4m3+promote=128+out=bf16",
                "fp32+acc=fp64",
                "fp64+out=fp32",
                "fp64+in=fp32"
            })
    @Slow
    void what_the_probe_names_can_be_pasted_as_the_declaration(String mode) {
        Gemm gemm = Backends.gemm("emulated-h100", DeclaredMode.parse(mode));
        for (Shape shape : List.of(Shape.of(32, 24, 512), Shape.of(9, 40, 70), Shape.of(64, 1, 1024))) {
            Arithmetic measured = Probe.measure(gemm, shape);
            assertTrue(
                    measured.isWithin(DeclaredMode.parse(mode)),
                    () -> shape + ": " + measured.declaration() + " " + measured);
            assertTrue(measured.isWithin(measured.declaration().orElseThrow()), measured::toString);
        }
        assertThat(statuses(gemm, mode), not(hasItem(Status.FAILED)));
    }

    @ParameterizedTest
    @CsvSource({
        "fp32+b=bf16,mixed",
        "fp32+a=fp16,mixed",
        "fp32+out=bf16,unrecognised",
        "fp32+b=bf16+out=bf16,unrecognised",
        "bf16-out16+acc=bf16,unrecognised",
        "fp8-e4m3+out=bf16,unrecognised",
        "fp16-out16+partials=fp16,mixed",
        "tf32+round=zero,tf32",
        "fp64+b=fp32,mixed"
    })
    void the_probe_spells_the_mode_and_keeps_its_released_verdict(String mode, String verdict) {
        Arithmetic measured =
                Probe.measure(Backends.gemm("emulated-h100", DeclaredMode.parse(mode)), Shape.of(32, 24, 512));
        assertEquals(
                List.of(mode, verdict),
                List.of(measured.declaration().map(Object::toString).orElse("none"), measured.name()));
    }
}
