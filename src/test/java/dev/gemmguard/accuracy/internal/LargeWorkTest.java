package dev.gemmguard.accuracy.internal;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.lessThan;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gemmguard.accuracy.internal.attention.AttentionBlock;
import dev.gemmguard.accuracy.internal.attention.AttentionOracle;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.reference.Multiplier;
import dev.gemmguard.accuracy.internal.reference.Panel;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.accuracy.internal.verdict.Judge;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The short cuts that large work takes change no verdict. */
class LargeWorkTest {
    private static Dense drawn(int rows, int columns, double mean, double spread) {
        Random random = new Random(31L * rows + columns);
        return Dense.generate(rows, columns, false, (row, column) -> mean + spread * random.nextGaussian());
    }

    private static void assumeOpenBlas() {
        Optional<String> absent = Backends.named("openblas").unavailable();
        assumeTrue(absent.isEmpty(), () -> absent.orElseThrow());
    }

    @ParameterizedTest
    @CsvSource({"2050,3,1030", "3,2050,2049", "2049,2051,2"})
    void openblas_agrees_with_java_across_the_edges_of_its_tiles(int m, int n, int k) {
        assumeOpenBlas();
        Dense a = drawn(m, k, 0, 0.5);
        Dense b = drawn(k, n, 0, 0.5);
        RowMap magnitudes = row -> Arrays.setAll(row, at -> Math.abs(row[at]));
        assertArrayEquals(Multiplier.JAVA.reference(a, b), Multiplier.OPENBLAS.reference(a, b), 1e-12);
        assertArrayEquals(
                Multiplier.JAVA.wide(a, magnitudes, b, magnitudes),
                Multiplier.OPENBLAS.rough(a, magnitudes, b, magnitudes),
                1e-5 * k);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"1x1x70x24:1x1x93x24:1x1x93x7,causal=end;fp32", "1x1x70x8,additive-mask;bf16"})
    void attention_is_the_same_in_native_panels_that_are_used_again(String text, String mode) {
        assumeOpenBlas();
        Case seeded = Handles.open(Layer.parse("attention:" + text).seeded("offset-values", 0));
        Window all = Window.all(seeded.computation());
        AttentionOracle oracle =
                new AttentionOracle((Attention) all.of(), seeded.source().inputs(false), all);
        Oracle.Model expected = oracle.model(Recipe.parse(mode), false);
        int size = all.size();
        AttentionOracle.Pass pass = new AttentionOracle.Pass(
                Recipe.parse(mode),
                false,
                new double[size],
                new double[size],
                new double[size],
                new double[size],
                new BitSet(),
                new java.util.concurrent.ConcurrentHashMap<>());
        try (Panel.Source source = Multiplier.OPENBLAS.panels()) {
            for (int first = 0; first < 70; first += 35) {
                new AttentionBlock(
                                oracle,
                                pass,
                                source,
                                0,
                                IntStream.range(first, first + 35).toArray())
                        .writeTo(first * all.columns().length);
            }
        }
        assertArrayEquals(oracle.values(pass.mode()), pass.values(), 1e-13);
        for (int index = 0; index < size; index++) {
            assertEquals(
                    expected.noise(index).sums(),
                    pass.variances()[index],
                    1e-9 * expected.noise(index).sums());
        }
    }

    @Test
    void a_sweep_gives_both_sides_of_a_matrix_whose_rows_fill_no_band() {
        Dense matrix = drawn(101, 7, 0, 1);
        Projection left = Projection.random(Projection.norms(matrix, true), 1);
        Projection right = Projection.random(Projection.norms(matrix, false), 2);
        Projection.Sweep sweep = Projection.sweep(left, matrix, row -> row, right);
        for (int vector = 0; vector < left.vectors().length; vector++) {
            Dense terms = vector == Projection.SQUARES
                    ? matrix.map(true, value -> value * value)
                    : vector == Projection.MAGNITUDES ? matrix.map(true, Math::abs) : matrix;
            assertArrayEquals(
                    Float64Product.ejml(terms, Dense.wrap(7, 1, right.vectors()[vector])),
                    sweep.rows().vectors()[vector],
                    1e-12);
            assertArrayEquals(
                    Float64Product.ejml(Dense.wrap(1, 101, left.vectors()[vector]), terms),
                    sweep.columns().vectors()[vector],
                    1e-12);
        }
    }

    private static Oracle oracle(String layer, UnaryOperator<List<Dense>> change) {
        Case seeded = Handles.open(Layer.parse(layer).seeded("normal", 0));
        return Oracles.of(change.apply(seeded.source().inputs(false)), Window.all(seeded.computation()));
    }

    @Test
    void one_noisy_batch_entry_does_not_hide_among_exact_ones() {
        Oracle oracle = oracle("matmul:32x16x64:32x64x32", inputs -> inputs);
        Oracle.Model model = oracle.model(Presets.FP32, false);
        Random random = new Random(1);
        Dense result = Dense.generate(
                32 * 16,
                32,
                false,
                (row, column) -> oracle.values(Presets.FP32)[row * 32 + column]
                        + (row / 16 != 5 ? 0 : random.nextBoolean() ? 3 : -3)
                                * model.noise(row * 32 + column).scale()
                                * oracle.unit());
        Judgement judgement =
                Judge.judge(oracle, result, Presets.FP32, Checks.tolerance("default", PrecisionMode.FP32));
        assertThat(
                Checks.texts(judgement.findings()).toString(),
                allOf(
                        containsString("rms-headroom"),
                        containsString(oracle.window().of().partName(5))));
    }

    @Test
    void a_hidden_key_may_hold_anything() {
        String layer = "attention:1x1x9x4,causal";
        double[] spoilt = oracle(
                        layer,
                        inputs -> List.of(inputs.get(0), changed(inputs.get(1), 8, 0, Double.NaN), inputs.get(2)))
                .values(Presets.FP32);
        assertArrayEquals(
                Arrays.copyOf(oracle(layer, inputs -> inputs).values(Presets.FP32), 32), Arrays.copyOf(spoilt, 32));
        assertTrue(Double.isNaN(spoilt[32]));
    }

    @Test
    void only_large_windows_go_to_openblas_and_never_a_golden_s() {
        assumeOpenBlas();
        assertEquals(Multiplier.OPENBLAS, Multiplier.of(Window.all(Lowering.plain(2048, 2048, 1024))));
        assertEquals(Multiplier.JAVA, Multiplier.of(Window.all(Lowering.plain(1024, 1024, 1024))));
        assertEquals(Multiplier.JAVA, Multiplier.of(Window.all(Lowering.plain(16, 16, 1 << 24))));
    }

    private static Dense inBf16(Dense a, Dense b) {
        return Dense.wrap(
                        a.rows(),
                        b.columns(),
                        Float64Product.blocked(a.map(false, BF16::roundInput), b.map(false, BF16::roundInput)))
                .stored(false);
    }

    private static Judgement judge(Dense a, Dense b, Dense result) {
        return Checks.full(a, b).judge(result, Handles.open(BF16.declared()), Checks.tolerance("default", BF16));
    }

    private static Dense changed(Dense result, int row, int column, double added) {
        return Dense.generate(
                result.rows(),
                result.columns(),
                false,
                (i, j) -> result.get(i, j) + (i == row && j == column ? added : 0));
    }

    @Test
    void one_wrong_element_shows_among_thousands_that_replays_excuse() {
        Dense a = drawn(128, 512, 0.7, 1e-4);
        Dense b = drawn(512, 128, 0.9, 1e-4);
        Dense honest = inBf16(a, b);
        assertTrue(judge(a, b, honest).hasNoFinding());
        assertThat(judge(a, b, honest).notes().toString(), containsString("replays widened"));
        Judgement wrong = judge(a, b, changed(honest, 77, 101, -10));
        assertThat(Checks.texts(wrong.findings()).toString(), containsString("C[77, 101]"));
    }

    @Test
    void a_fault_that_is_not_the_worst_element_still_gets_its_own_replay() {
        Dense awkward = drawn(128, 512, 0.7, 1e-4);
        Dense ordinary = drawn(128, 512, 0.7, 0.05);
        Dense a = Dense.generate(128, 512, false, (i, p) -> (i % 2 == 0 ? awkward : ordinary).get(i, p));
        Dense b = drawn(512, 128, 0.875, 0);
        Dense honest = inBf16(a, b);
        assertTrue(judge(a, b, honest).hasNoFinding());
        double[] exact = Float64Product.blocked(a, b);
        double usual = Math.abs(honest.at(0) - exact[0]);
        // A row that loses much by chance has a wider budget of its own.
        int[] quiet = IntStream.range(64, 128)
                .filter(row -> Math.abs(honest.get(row, 0) - exact[row * 128]) < usual / 20)
                .limit(5)
                .toArray();
        assertEquals(5, quiet.length);
        for (int row : quiet) {
            assertThat(
                    Checks.texts(judge(a, b, changed(honest, row, 101, 0.8 * usual))
                                    .findings())
                            .toString(),
                    containsString("C[" + row + ", 101]"));
        }
    }

    @Test
    void awkward_rows_excuse_nothing_in_an_ordinary_one() {
        Dense awkward = drawn(128, 512, 0.7, 1e-4);
        Dense a = Dense.generate(128, 512, false, (i, p) -> i == 77 ? 0.75 : awkward.get(i, p));
        Dense b = drawn(512, 128, 0.875, 0);
        Dense honest = inBf16(a, b);
        assertTrue(judge(a, b, honest).hasNoFinding());
        // No more than what the awkward rows lose, in a row that loses nothing.
        double usual = Math.abs(honest.get(0, 0) - Float64Product.blocked(a, b)[0]);
        assertThat(usual, allOf(greaterThan(0.1), lessThan(1.0)));
        assertFalse(judge(a, b, changed(honest, 77, 101, usual)).hasNoFinding());
    }
}
