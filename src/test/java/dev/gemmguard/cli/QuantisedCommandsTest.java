package dev.gemmguard.cli;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Shared;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QuantisedCommandsTest {
    @TempDir
    Path folder;

    private Exit run(String command) {
        return Terminal.run(folder, command);
    }

    private Tensor save(String name, Tensor tensor) {
        tensor.write(folder.resolve(name + ".npy"));
        return tensor;
    }

    private static Tensor drawn(int rows, int columns, int seed) {
        return Layer.parse("linear:" + rows + "x" + columns + ":1")
                .seeded("normal", seed)
                .get(0, DeclaredMode.parse("fp32"));
    }

    private static Tensor codes(Tensor quantised) {
        return Tensor.of(((Scaled) Handles.open(quantised).values()).codes().toFloats(), quantised.sizes());
    }

    @ParameterizedTest
    @CsvSource({
        "fp8-row,absmax",
        "fp8-block,absmax",
        "int8-row,absmax",
        "mxfp8-rceil,rceil",
        "mxfp4-floor,floor",
        "nvfp4-compressed-tensors,two-level"
    })
    void a_check_names_the_scale_rule(String sample, String rule) {
        String samples = Shared.path("checkpoints") + "/";
        assertEquals(
                rule,
                run("quantize " + samples + "expected.npz:source --json --check " + samples + sample
                                + ".safetensors:layer")
                        .expect(0)
                        .json()
                        .at("/scaleRules/0")
                        .asText());
    }

    @ParameterizedTest
    @CsvSource({"int8/row,safetensors", "q8_0,gguf"})
    void another_layer_is_never_overwritten(String format, String ending) {
        save("w", drawn(8, 96, 1));
        String write = "quantise ~/w.npy --format " + format + " -o ~/m." + ending + " --name ";
        run(write + "fc1").expect(0);
        run(write + "fc1").expect(0);
        assertThat(run(write + "fc").expect(2).err(), containsString("would be lost"));
        run("quantise ~/w.npy --check ~/m." + ending + ":fc1").expect(0);
    }

    @Test
    void slips_in_naming_a_quantised_weight_get_a_hint() {
        save("w", drawn(32, 32, 1));
        save("x", drawn(32, 32, 2));
        run("emulate --gpu h100 --mode fp32 ~/x.npy ~/w.npy -o ~/y.npy").expect(0);
        run("quantise ~/w.npy --format int8/tensor -o ~/m.safetensors --name fc1")
                .expect(0);
        String compare = "compare --mode fp32 ~/x.npy ~/m.safetensors:%s ~/y.npy";
        assertThat(run(compare.replace("%s", "fc1")).expect(1).out(), containsString("No cause was found"));
        assertThat(run(compare.replace("%s", "fc1.weight")).expect(1).out(), containsString("with --b-scale"));
        assertThat(run(compare.replace("%s", "fc2")).expect(2).err(), containsString("did you mean 'fc1'?"));
    }

    @Test
    void a_check_fails_truncated_codes_wrong_scales_and_another_rule() {
        Tensor source = save("w", drawn(8, 96, 1));
        assertThat(
                run("quantise ~/w.npy --format mxfp4/ceil -o ~/q.safetensors")
                        .expect(0)
                        .out(),
                containsString("relative RMS loss  1."));
        assertThat(
                run("quantise ~/w.npy --check ~/q.safetensors:layer").expect(0).out(), containsString("ceil"));
        assertThat(
                run("quantise ~/w.npy --check ~/q.safetensors:layer --format mxfp4/floor")
                        .expect(1)
                        .out(),
                containsString("do not follow the rule floor"));
        Scaled truncated =
                new Lines(Handles.open(source).values(), true).quantise(Scheme.parse("int8/row"), Rounding.TRUNCATE);
        save("codes", Tensor.of(truncated.codes().toFloats(), 8, 96));
        save("scales", Tensor.of(truncated.scaling().scales().toFloats(), 8));
        String check = "quantise ~/w.npy --check ~/codes.npy --check-scale ~/scales.npy";
        assertThat(run(check).expect(1).out(), containsString("look for truncation"));
        save("codes", codes(source.quantise("int8/row")));
        run(check).expect(0);
        save(
                "scales",
                Tensor.of(
                        truncated
                                .scaling()
                                .scales()
                                .map(false, scale -> 1 / scale)
                                .toFloats(),
                        8));
        assertThat(run(check).expect(1).out(), containsString("follow no known rule"));
        assertThat(run("quantise ~/w.npy --format q8_0 -o ~/w.npy").expect(2).err(), containsString("would be lost"));
        assertThat(
                run("quantise ~/w.npy --format q8_0 -o ~/w.safetensors")
                        .expect(2)
                        .err(),
                containsString("is written as .gguf"));
    }

    @Test
    void compare_takes_scales_in_blocks_with_ragged_edges() {
        Tensor a = drawn(5, 320, 1).quantise("e4m3/1x128");
        Tensor b = drawn(320, 192, 2).quantise("e4m3/128x128");
        save("a", codes(a));
        save("b", codes(b));
        save("sa", a.scales());
        save("sb", b.scales());
        String operands =
                " --mode fp8-e4m3+promote=128+out=bf16 ~/a.npy ~/b.npy --a-scale ~/sa.npy --b-scale ~/sb.npy ";
        assertThat(
                run("emulate --gpu h100" + operands + "-o ~/c.npy").expect(2).err(),
                containsString("blocks of 128x96 or 128x128; name the block with --b-block"));
        run("emulate --gpu h100" + operands + "--b-block 128x128 -o ~/c.npy").expect(0);
        run("compare" + operands + "--b-block 128x128 ~/c.npy").expect(0);
        run("compare" + operands + "--b-block 128x96 ~/c.npy").expect(1);
        save("a", drawn(5, 320, 1));
        assertThat(
                run("compare" + operands + "--b-block 128x128 ~/c.npy")
                        .expect(2)
                        .err(),
                containsString("scales go with codes"));
    }

    @Test
    void compare_takes_a_layer_from_a_checkpoint() {
        Path file = Shared.path("checkpoints/blocks.gguf");
        Dense x = Handles.open(save("x", drawn(3, 256, 1))).values();
        save(
                "y",
                Tensor.of(
                        Dense.wrap(
                                        3,
                                        136,
                                        Float64Product.ejml(
                                                x,
                                                Handles.open(Tensor.read(file, "q4_k"))
                                                        .values()
                                                        .transposed()))
                                .toFloats(),
                        3,
                        136));
        run("compare --mode fp32 --op linear ~/x.npy " + file + ":q4_k ~/y.npy").expect(0);
        run("compare --mode fp32 --op linear ~/x.npy " + file + ":q6_k ~/y.npy").expect(1);
    }
}
