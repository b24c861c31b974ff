package dev.gemmguard.cli;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.closeTo;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.internal.Json;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.array.Npy;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Shared;
import dev.gemmguard.testing.TinyLlama;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DecoderCommandsTest {
    private static final String MODEL = " --model ~ --input tokens=~/tokens.npy";

    @TempDir
    Path folder;

    @BeforeEach
    void save() {
        TinyLlama.right().save(folder);
        int count = TinyLlama.TOKENS.length;
        Npy.write(
                folder.resolve("tokens.npy"),
                Dense.generate(1, count, false, (row, at) -> TinyLlama.TOKENS[at]),
                List.of(count));
        float[] logits = new TinyLlama(10_000, FloatFormat.BF16::round).allLogits();
        Npy.write(
                folder.resolve("logits.npy"),
                Dense.wrap(count, TinyLlama.VOCABULARY, logits),
                List.of(count, TinyLlama.VOCABULARY));
    }

    private JsonNode json(int status, String command) {
        Exit exit = Terminal.run(folder, command + " --json");
        assertEquals(status, exit.status(), exit::toString);
        return Json.parse(exit.out(), "the output");
    }

    @Test
    void the_advice_gives_the_divergence_that_an_engine_then_has() {
        json(1, "compare" + MODEL + " --output logits=~/logits.npy");
        double real = json(0, "compare" + MODEL + " --output logits=~/logits.npy --mode fp32+cache=bf16")
                .at("/figures/kl")
                .asDouble();
        JsonNode costs = json(0, "advise" + MODEL + " --bits 9").path("costs");
        assertThat(costs.path("fp32+cache=bf16").path("kl").asDouble() / real, closeTo(1, 0.1));
        assertThat(costs.path("fp32+cache=q4_0").path("kl").asDouble(), greaterThan(10 * real));
        json(1, "advise" + MODEL + " --bits 9 --mode fp32+cache=q4_0");
        assertThat(
                Terminal.run(folder, "advise" + MODEL + " --bits 9 --mode fp16-acc16")
                        .err(),
                containsString("sets more than those"));
    }

    @Test
    void a_quantised_twin_is_measured_against_its_original() {
        Path models = Shared.path("language-models");
        String files =
                " --model " + models.resolve("stories260K.gguf") + " --twin " + models.resolve("stories260K-q8_0.gguf");
        json(0, "advise" + files + " --input tokens=~/tokens.npy --bits 5");
        json(1, "advise" + files + " --input tokens=~/tokens.npy --bits 10");
    }
}
