package dev.gemmguard.formula;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Shared;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults that real kernels have shipped, from the script beside the project. Each formula is stated as a user would. */
class ShippedFaultsTest {
    private static final String PYTHON = "/usr/bin/python3";

    @TempDir
    static Path folder;

    private record Stated(Layer layer, List<String> inputs, String mode, String cause) {}

    @BeforeAll
    static void write_the_cases() {
        Path script = Shared.path("formula_cases.py").toAbsolutePath();
        Shared.require(
                Files.isExecutable(Path.of(PYTHON))
                        && Exit.of(folder, Map.of(), List.of(PYTHON, "-c", "import numpy"))
                                        .status()
                                == 0,
                "there is no " + PYTHON + " with NumPy");
        Exit.of(folder, Map.of(), List.of(PYTHON, script.toString(), ".")).expect(0);
    }

    private static Term norm(Term x) {
        return x.minus(x.mean()).div(x.variance().plus(1e-5).sqrt());
    }

    private static Stated rope(int rows, int size, String mode, String cause) {
        Formula formula = new Formula();
        Term x = formula.input("x", rows, size);
        Term angle = formula.position("position", rows).reshape(rows, 1).times(formula.input("frequency", size / 2));
        return new Stated(
                Layer.of("rope", formula, x.rotate(angle, false)), List.of("x", "position", "frequency"), mode, cause);
    }

    private static Term entry(Term all, int index, int... sizes) {
        int count = IntStream.of(sizes).reduce(1, (a, b) -> a * b);
        return all.reshape(-1).slice(index * count, (index + 1) * count).reshape(sizes);
    }

    private static Stated encoder() {
        Formula formula = new Formula();
        Term sum = formula.input("token", 32, 64).plus(formula.input("place", 32, 64));
        Term gain = formula.input("gain", 5, 64);
        Term shift = formula.input("shift", 5, 64);
        Term qkvo = formula.input("qkvo", 2, 4, 64, 64);
        Term up = formula.input("up", 2, 64, 128);
        Term down = formula.input("down", 2, 128, 64);
        BiFunction<Term, Integer, Term> normed =
                (x, at) -> norm(x).times(entry(gain, at, 64)).plus(entry(shift, at, 64));
        Term h = normed.apply(sum, 0);
        for (int layer = 0; layer < 2; layer++) {
            Term weights = h.matmul(entry(qkvo, 4 * layer, 64, 64))
                    .matmul(h.matmul(entry(qkvo, 4 * layer + 1, 64, 64)).transpose())
                    .div(8)
                    .softmax();
            h = normed.apply(
                    h.plus(weights.matmul(h.matmul(entry(qkvo, 4 * layer + 2, 64, 64)))
                            .matmul(entry(qkvo, 4 * layer + 3, 64, 64))),
                    2 * layer + 1);
            h = normed.apply(
                    h.plus(h.matmul(entry(up, layer, 64, 128)).gelu().matmul(entry(down, layer, 128, 64))),
                    2 * layer + 2);
        }
        return new Stated(
                Layer.of("encoder", formula, h),
                List.of("token", "place", "gain", "shift", "qkvo", "up", "down"),
                "fp32",
                "another constant in place of 0.00001");
    }

    private static Stated stated(String name) {
        Formula formula = new Formula();
        List<String> qkv = List.of("q", "k", "v");
        return switch (name) {
            case "eps_on_the_mean" -> {
                Term x = formula.input("x", 64, 128);
                yield new Stated(
                        Layer.of(
                                name, formula, x.div(x.square().sum().plus(1e-6).sqrt())),
                        List.of("x"),
                        "fp32",
                        "about 0.000128");
            }
            case "one_pass_variance" ->
                new Stated(
                        Layer.of(name, formula, norm(formula.input("x", 256, 16))),
                        List.of("x"),
                        "fp32",
                        "a one-pass variance");
            case "softmax_summed_in_bf16" ->
                new Stated(Layer.parse("softmax:32x512"), List.of("x"), "bf16-out16", "a sum in bf16");
            case "rope_frequencies_in_bf16" -> rope(256, 128, "bf16-out16", "a value stored in bf16: frequency");
            case "rope_wrong_pairs" -> rope(64, 64, "fp32", "pairs neighbours");
            case "soft_cap_dropped" ->
                new Stated(Layer.parse("attention:1x2x96x64,soft-cap=50"), qkv, "bf16-out16", "a dropped soft cap");
            case "window_one_too_wide" ->
                new Stated(Layer.parse("attention:1x1x224x64,window=128"), qkv, "bf16-out16", "one key too wide");
            case "nan_in_unused_slots" ->
                new Stated(
                        Layer.parse("attention:4x8x1x64:4x1x128x64,additive-mask=4x1x1x128"),
                        List.of("q", "k", "v", "mask"),
                        "bf16-out16",
                        "NaN");
            default -> encoder();
        };
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "eps_on_the_mean",
                "one_pass_variance",
                "softmax_summed_in_bf16",
                "rope_frequencies_in_bf16",
                "rope_wrong_pairs",
                "soft_cap_dropped",
                "window_one_too_wide",
                "nan_in_unused_slots",
                "fusion_loses_eps"
            })
    void the_honest_result_passes_and_the_faulty_one_fails_by_name(String name) {
        Stated stated = stated(name);
        Function<String, Tensor> read = array -> Tensor.read(folder.resolve(name + ".npz"), array);
        LayerInputs inputs =
                stated.layer.inputs(name, stated.inputs.stream().map(read).toArray(Tensor[]::new));
        Entry honest = Checks.compare(inputs, stated.mode, read.apply("honest"));
        assertEquals(Outcome.PASSED, honest.outcome(), honest::toString);
        Entry faulty = Checks.compare(inputs, stated.mode, read.apply("faulty"));
        assertTrue(faulty.failed(), faulty::toString);
        assertThat(faulty.toString(), containsString(stated.cause));
    }
}
