package dev.gemmguard.emulation;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.FP16;
import static dev.gemmguard.precision.PrecisionMode.FP16_ACC16;
import static dev.gemmguard.precision.PrecisionMode.FP8_E5M2;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.hasSize;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.emulation.internal.BlockUnit;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Chains;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.emulation.internal.MmaUnit;
import dev.gemmguard.emulation.internal.TensorUnit;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.kernel.BlasCall;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Shared;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class EmulatorTest {
    private static final Map<String, Card> CARDS = Map.of(
            "V100", Card.V100, "A100", Card.A100, "A2", Card.A100, "Ada", Card.ADA, "L40S", Card.ADA, "H100", Card.H100,
            "H200", Card.H100, "B200", Card.B200);
    private static final double INFINITY = Double.POSITIVE_INFINITY;

    @Test
    void matches_every_recording_from_real_cards_bit_for_bit() {
        Path folder = Shared.path("tensor-core-recordings");
        List<Path> files = Stream.concat(
                        Disk.list(folder, ".npz").stream(), Disk.list(folder.resolve("fp8-mma"), ".npz").stream())
                .toList();
        assertThat(files, hasSize(48));
        for (Path file : files) {
            String[] name = file.getFileName()
                    .toString()
                    .toUpperCase(Locale.ROOT)
                    .replace("ADA", "Ada")
                    .split("[-.]", -1);
            FloatFormat accumulator = FloatFormat.valueOf(name[2]);
            TensorUnit unit = CARDS.get(name[0])
                    .unit(FloatFormat.valueOf(name[1]), FloatFormat.valueOf(name[1]), accumulator)
                    .orElseThrow();
            List<Dense> arrays = Stream.of("a", "b", "c", "d")
                    .map(array -> Handles.open(Matrix.read(file, array)))
                    .toList();
            for (int row = 0; row < arrays.get(0).rows(); row++) {
                assertEquals(
                        arrays.get(3).at(row),
                        unit.chain(
                                arrays.get(0).row(row),
                                arrays.get(1).row(row),
                                accumulator.round(arrays.get(2).at(row))),
                        file + ", row " + row);
            }
        }
    }

    /** The chain over pairs given as a0, b0, a1, b1, ... */
    private static double chain(Card card, PrecisionMode mode, double c, double... pairs) {
        Dense both = Dense.wrap(pairs.length / 2, 2, pairs);
        return card.unit(Handles.open(mode.declared())).orElseThrow().chain(both.column(0), both.column(1), c);
    }

    @Test
    void each_generation_keeps_one_more_bit_while_aligning() {
        List<Card> cards = List.of(Card.V100, Card.A100, Card.H100);
        assertEquals(
                List.of(0.0, 0x1p-24, 0x1p-24),
                cards.stream()
                        .map(card -> chain(card, FP16, 1, -1, 1, 0x1p-12, 0x1p-12))
                        .toList());
        assertEquals(
                List.of(0.0, 0.0, 0x1p-25),
                cards.stream()
                        .map(card -> chain(card, FP16, 1, -1, 1, 0x1p-12, 0x1p-13))
                        .toList());
    }

    @Test
    void products_are_not_normalised_and_terms_are_cut_toward_zero() {
        assertEquals(0x1p-24, chain(Card.A100, FP16, 0, 1.5, 1.5, -1.5, 1.5, 0x1p-12, 0x1p-12));
        assertEquals(1, chain(Card.A100, FP16, 1, -0x1p-13, 0x1p-13));
        assertEquals(1, chain(Card.H100, FP16, 1, 0x1.8p-12, 0x1p-12));
    }

    @Test
    void a_subnormal_operand_keeps_the_smallest_exponent() {
        assertEquals(0x1p-24, chain(Card.A100, FP16, 0x1p-40, 0x1p-24, 1));
    }

    @Test
    void the_floor_limits_the_alignment() {
        double[] halves = {0x1p-80, 0x1p-70, 0x1p-80, 0x1p-70, -0x1p-80, 0x1p-77};
        assertEquals(0x1p-149, chain(Card.A100, BF16, 0, halves));
        assertEquals(0, chain(Card.H100, BF16, 0, halves));
    }

    @Test
    void zero_is_positive_unless_a_sum_underflows() {
        assertEquals(0.0, chain(Card.H100, BF16, -0.0, -0.0, 1));
        assertEquals(-0.0, chain(Card.H100, BF16, 0, -0x1p-80, 0x1p-72));
    }

    @Test
    void only_the_sum_overflows_and_it_becomes_infinite() {
        assertEquals(0, chain(Card.A100, BF16, 0, 0x1p100, 0x1p100, -0x1p100, 0x1p100));
        assertEquals(INFINITY, chain(Card.A100, BF16, 0, 0x1p64, 0x1p64));
        assertEquals(-INFINITY, chain(Card.A100, FP16_ACC16, -65504, -16, 1));
    }

    @Test
    void special_values_follow_the_rules() {
        assertEquals(Double.NaN, chain(Card.A100, TF32, 0, INFINITY, 0));
        assertEquals(Double.NaN, chain(Card.A100, TF32, -INFINITY, INFINITY, 1));
        assertEquals(Double.NaN, chain(Card.A100, TF32, 0, Double.NaN, 0));
        assertEquals(-INFINITY, chain(Card.A100, TF32, 5, INFINITY, -1));
    }

    @Test
    void a_float16_accumulator_is_rounded_once() {
        assertEquals(1 + 0x1p-10, chain(Card.H100, FP16_ACC16, 1, 0x1p-11, 1, 0x1p-12, 0x1p-13));
        assertEquals(1, chain(Card.H100, FP16_ACC16, 1, 0x1p-11, 1));
    }

    @Test
    void fp8_keeps_13_bits_except_through_mma_which_adds_the_seed_to_nearest() {
        assertEquals(1, chain(Card.H100, FP8_E5M2, 1, 0x1p-7, 0x1p-7));
        assertEquals(1 + 0x1p-23, chain(Card.B200, FP8_E5M2, 1, 0x1.8p-12, 0x1p-12));
    }

    @Test
    void alpha_and_beta_are_applied_after_a_chain_from_zero() {
        double[] c = {1};
        BlasCall call = new BlasCall(
                1,
                1,
                1,
                1,
                new BlasCall.Operand(new double[] {0x1.8p-12}, 0, 1, false),
                new BlasCall.Operand(new double[] {0x1p-12}, 0, 1, false),
                1,
                new BlasCall.Operand(c, 0, 1, false));
        Handles.open(Backends.named("emulated-h100").blas(TF32)).kernel().accept(call);
        assertEquals(1 + 0x1p-23, c[0]);
    }

    @Test
    void the_fast_and_sparse_forms_have_the_bits_of_the_plain_chain() {
        List<TensorUnit> units = Arrays.stream(Card.values())
                .flatMap(card -> Stream.of(
                                Presets.ALL,
                                Emulator.ownModes(card),
                                Stream.of("fp8-e4m3+b=e5m2", "fp8-e4m3+acc=fp16", "fp8-e4m3+a=e5m2fnuz+b=e4m3fnuz")
                                        .map(Recipe::parse)
                                        .toList())
                        .flatMap(List::stream)
                        .flatMap(mode -> card.unit(mode).stream()))
                .distinct()
                .toList();
        for (int seed = 0; seed < 1200; seed++) {
            Random random = new Random(seed * 7919L);
            TensorUnit unit = units.get(seed % units.size());
            FloatFormat sums = unit instanceof BlockUnit block
                    ? block.accumulator()
                    : unit instanceof MmaUnit mma ? mma.half().accumulator() : FloatFormat.FP32;
            int style = random.nextInt(6);
            Dense a = draw(1 + random.nextInt(20), 1 + random.nextInt(100), unit.input(), style, random);
            Dense b =
                    draw(a.columns(), 1 + random.nextInt(seed % 20 == 0 ? 600 : 40), unit.otherInput(), style, random);
            Dense start = draw(a.rows(), b.columns(), sums, style, random);
            Dense plain = Dense.generate(
                    a.rows(),
                    b.columns(),
                    false,
                    (row, column) -> unit.chain(a.row(row), b.column(column), start.get(row, column)));
            assertEquals(plain, Chains.multiply(unit, a, b, start), "seed " + seed);
            if (style < 5
                    && sums == FloatFormat.FP32
                    && unit instanceof BlockUnit block
                    && block.input() == block.otherInput()) {
                IntegerForm integers = new IntegerForm(block);
                assertEquals(
                        plain.at(0),
                        integers.chain(integers.split(a.row(0)), integers.split(b.column(0)), start.at(0)),
                        "seed " + seed);
            }
        }
    }

    private static Dense draw(int rows, int columns, FloatFormat format, int style, Random random) {
        double[] specials = {
            Double.NaN, INFINITY, -INFINITY, -0.0, format.max(), format.minSubnormal(), -format.minNormal()
        };
        return Dense.generate(
                rows,
                columns,
                false,
                (row, column) -> format.round(
                        switch (style) {
                            case 0 -> random.nextGaussian();
                            case 1 -> random.nextDouble();
                            case 2 -> Math.min(400, Math.scalb(random.nextGaussian(), random.nextInt(-40, 6)));
                            case 3 -> random.nextInt(20) == 0 ? random.nextGaussian() : 0;
                            case 4 ->
                                (random.nextInt(3) - 1)
                                        * Math.scalb(
                                                2 - format.unitRoundoff() * 2 * random.nextInt(2), -random.nextInt(14));
                            default ->
                                random.nextInt(100) == 0
                                        ? specials[random.nextInt(specials.length)]
                                        : random.nextGaussian();
                        }));
    }
}
