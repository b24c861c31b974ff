package dev.gemmguard.probe;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.BF16_OUT16;
import static dev.gemmguard.precision.PrecisionMode.FP16;
import static dev.gemmguard.precision.PrecisionMode.FP16_ACC16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP8_E4M3;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.lessThanOrEqualTo;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Batch;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.probe.internal.Prober;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Slow;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProbeTest {
    private static final Shape SHAPE = Shape.of(32, 24, 256);

    private static List<String> misnamed(List<Zoo.Animal> zoo, Shape shape) {
        return zoo.parallelStream()
                .flatMap(animal -> {
                    Measured measured = Prober.measure(Kernel.of(animal.gemm()), Handles.open(shape));
                    // A tiny shape cannot show everything, and then the probe must name what it could not rule out.
                    boolean right = measured.name().equals(animal.name())
                            || Presets.ALL.stream()
                                    .anyMatch(twin -> twin.toString().equals(animal.name()) && measured.mayBe(twin))
                            || (animal.description().equals("inputs of 16 bits")
                                    && measured.limits().toString().contains("plain rounding to 16 bits"));
                    return right
                            ? Stream.empty()
                            : Stream.of(animal + " at " + shape + " was named " + measured + "\n");
                })
                .toList();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "16x24x64",
                "37x29x131",
                "100x4x4",
                "1x1x1",
                "1x1x64",
                "5x7x1",
                "3x2x2",
                "1x40x17",
                "33x1x300",
                "2x2x9000"
            })
    @Slow
    void names_every_uniform_kernel(String shape) {
        assertThat(Zoo.uniform().size(), greaterThan(80));
        assertThat(misnamed(Zoo.uniform(), (Shape) Operation.parse(shape)), empty());
    }

    @ParameterizedTest
    @ValueSource(strings = {"32x32x64", "37x29x131", "64x8x512", "4x4x4096", "5x70x97"})
    @Slow
    void names_every_planted_fault_and_never_passes_it(String text) {
        Shape shape = (Shape) Operation.parse(text);
        assertThat(misnamed(Zoo.local(shape), shape), empty());
        Zoo.local(shape)
                .forEach(animal ->
                        assertFalse(Probe.measure(animal.gemm(), shape).isWithin(FP32), animal.description()));
    }

    @Test
    void calls_the_kernel_at_most_16_times_at_the_given_shape() {
        List<Shape> calls = new ArrayList<>();
        Gemm addsIntoC = Gemm.ofDoubles((a, b, c, m, n, k) -> {
            calls.add(Shape.of(m, n, k));
            CommonOps_DDRM.multAdd(DMatrixRMaj.wrap(m, k, a), DMatrixRMaj.wrap(k, n, b), DMatrixRMaj.wrap(m, n, c));
        });
        assertEquals("fp64", Probe.measure(addsIntoC, SHAPE).name());
        // The adapter makes one small call, to see that the kernel always adds into C.
        assertTrue(calls.remove(Shape.of(4, 4, 4)));
        assertThat(calls.size(), lessThanOrEqualTo(16));
        assertEquals(Set.of(SHAPE), new HashSet<>(calls));
    }

    @Test
    void measures_each_operand_on_its_own() {
        Gemm gemm = Kernels.withInputs(
                Kernels.fp32(),
                value -> FloatFormat.TF32.round(value, Rounding.NEAREST_AWAY),
                value -> FloatFormat.TF32.round(value, Rounding.TRUNCATE));
        Map<String, String> evidence = Probe.measure(gemm, SHAPE).evidence();
        assertEquals("keeps 11 of 24 bits, rounded to nearest (ties away)", evidence.get("A"));
        assertEquals("keeps 11 of 24 bits, truncated", evidence.get("B"));
    }

    @Test
    void measures_range_subnormals_accumulator_and_output() {
        assertEquals(
                "24 bits, truncated",
                Probe.measure(Kernels.emulated(TF32), SHAPE).evidence().get("accumulator"));
        assertEquals(
                "24 bits, rounded to nearest",
                Probe.measure(Kernels.fp32(), SHAPE).evidence().get("accumulator"));
        assertEquals(
                "14 bits, truncated",
                Probe.measure(Kernels.emulated(FP8_E4M3), SHAPE).evidence().get("accumulator"));
        assertEquals(
                "11 bits",
                Probe.measure(Kernels.emulated(FP16_ACC16), SHAPE).evidence().get("accumulator"));
        assertEquals(
                "8 bits",
                Probe.measure(Kernels.emulated(BF16_OUT16), SHAPE).evidence().get("output"));
        assertEquals(
                "that of fp16, up to 65504",
                Probe.measure(Kernels.emulated(FP16), SHAPE).evidence().get("range"));
        assertEquals("kept", Probe.measure(Kernels.fp32(), SHAPE).evidence().get("subnormals"));
        assertEquals(
                "flushed to zero",
                Probe.measure(Zoo.flushing(), SHAPE).evidence().get("subnormals"));
    }

    @Test
    void locates_mixed_precision() {
        assertThat(
                Probe.measure(Kernels.roundingWhere(TF32, (i, j, p) -> i >= 24 && j >= 16), SHAPE)
                        .summary(),
                containsString("11 of 24 bits in rows 24-31, columns 16-23"));
        assertThat(
                Probe.measure(Kernels.roundingWhere(BF16, (i, j, p) -> p >= 192), SHAPE)
                        .summary(),
                containsString("8 of 24 bits in k = 192 to 255"));
        assertThat(
                Probe.measure(Zoo.narrowPartials(FloatFormat.FP16, 64), SHAPE).summary(),
                containsString("partial sums over stretches of k are cut to 11 bits"));
        Gemm autocastWithSplitK = Kernels.withOutput(
                Kernels.withInputs(Zoo.narrowPartials(FloatFormat.FP16, 1024), FP16::roundInput, FP16::roundInput),
                FloatFormat.FP16::round);
        assertThat(
                Probe.measure(autocastWithSplitK, Shape.of(16, 16, 2048)).toString(),
                startsWith("mixed: partial sums"));
    }

    @Test
    void says_what_a_small_shape_leaves_open() {
        assertThat(
                Probe.measure(Kernels.fp32(), Shape.of(8, 8, 1)).limits(),
                hasItem(containsString("the accumulator was not measured")));
        assertThat(
                Probe.measure(Kernels.emulated(FP16_ACC16), Shape.of(8, 8, 8)).limits(),
                hasItem("at this k, fp16-out16 cannot be told from fp16-acc16"));
        assertThat(
                Probe.measure(Kernels.fp32(), Shape.of(1, 1, 20000)).limits(),
                hasItem(containsString("1 of 20000 were tested for every bit, and 6666")));
        assertThat(Probe.measure(Kernels.fp32(), SHAPE).limits(), empty());
    }

    @ParameterizedTest
    @CsvSource({
        "fp32,tf32,true",
        "tf32,fp32,false",
        "fp16,tf32,false",
        "tf32,fp16,true",
        "bf16,fp16,false",
        "fp32,fp64,false",
        "bf16x9,fp32,false",
        "fp32,bf16x9,true",
        "fp16-acc16,fp16-out16,false",
        "fp16,fp16-acc16,true",
        "bf16-out16,bf16,false",
        "fp8-e4m3,fp8-e5m2,false"
    })
    void a_mode_is_a_ceiling(String ran, String declared, boolean within) {
        assertEquals(
                within,
                Probe.measure(Kernels.emulated(PrecisionMode.parse(ran)), SHAPE)
                        .isWithin(PrecisionMode.parse(declared)));
    }

    @Test
    void a_cheap_mode_that_never_engaged_passes_with_a_warning() {
        Entry entry = ProbeCheck.run(Checks.subject(Kernels.fp32(), TF32), Handles.open(SHAPE));
        assertEquals(Status.PASSED, entry.status());
        assertEquals("tf32 did not engage: it ran as fp32, which is more precise", entry.fact(Fact.WARNING));
    }

    @Test
    void truncated_inputs_get_a_warning() {
        assertThat(
                ProbeCheck.run(
                                Checks.subject(Kernels.rounding(FloatFormat.TF32, Rounding.TRUNCATE), TF32),
                                Handles.open(SHAPE))
                        .fact(Fact.WARNING),
                startsWith("the inputs are truncated"));
    }

    @Test
    void an_audit_looks_at_a_large_shape_too_and_needs_its_control_to_engage() {
        Gemm onlyWhenLarge = (a, b) -> (a.rows() >= 32 ? Kernels.emulated(TF32) : Kernels.fp32()).multiply(a, b);
        BiFunction<Gemm, Gemm, Entry> audit = (gemm, control) -> ProbeCheck.audit(
                Checks.subject(gemm, FP32), Kernel.of(control), List.of(Lowering.plain(8, 8, 8)), Handles.open(SHAPE));
        assertThat(
                audit.apply(onlyWhenLarge, onlyWhenLarge).toString(),
                allOf(containsString("at 32x24x256"), containsString("declared fp32, ran tf32")));
        assertEquals(Status.PASSED, audit.apply(Kernels.fp32(), onlyWhenLarge).status());
        assertEquals(Status.SKIPPED, audit.apply(Kernels.fp32(), Kernels.fp32()).status());
    }

    @Test
    void finds_where_a_library_switches_kernels() {
        Gemm bySize = (a, b) ->
                (a.rows() >= 13 && a.columns() >= 40 ? Kernels.emulated(TF32) : Kernels.fp32()).multiply(a, b);
        assertEquals(
                List.of(
                        "tf32 from m = 13 on (fp32 below), at n = 8, k = 64",
                        "tf32 from k = 40 on (fp32 below), at m = 48, n = 8"),
                Probe.sweep(bySize, Shape.of(48, 8, 64)));
        Gemm byAlignment = (a, b) -> (a.rows() % 8 == 0 ? Kernels.emulated(TF32) : Kernels.fp32()).multiply(a, b);
        assertThat(Probe.sweep(byAlignment, Shape.of(32, 8, 8)), hasItem(containsString("depends on alignment")));
        assertThat(Probe.sweep(Kernels.emulated(FP16_ACC16), Shape.of(8, 8, 64)), empty());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "batch:3x9x7x40",
                "conv:2x8x9x9:6x3x3,padding=1,groups=2",
                "conv:1x4x12x11:5x3x2,stride=2,dilation=2,nhwc",
                "conv:2x32x1x1:4x3x3,padding=1"
            })
    void names_the_arithmetic_of_batches_and_convolutions(String text) {
        Operation operation = Operation.parse(text);
        for (PrecisionMode mode : PrecisionMode.values()) {
            assertTrue(
                    Prober.measure(
                                    Kernel.of(operation.loweredOnto(Backends.gemm("emulated-ada", mode))),
                                    Handles.open(operation))
                            .mayBe(Handles.open(mode.declared())),
                    mode::toString);
        }
    }

    @Test
    void locates_one_entry_of_a_batch() {
        Batch batch = Batch.of(3, Shape.of(8, 8, 16));
        AtomicInteger calls = new AtomicInteger();
        Gemm lastEntry =
                (a, b) -> (calls.incrementAndGet() % 3 == 0 ? Kernels.rounding(TF32) : Kernels.fp32()).multiply(a, b);
        assertThat(Probe.measure(batch.loweredOnto(lastEntry), batch).summary(), containsString("in batch entry 2"));
    }
}
