package dev.gemmguard;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.probe.internal.Exchange;
import dev.gemmguard.suite.internal.Suite;
import dev.gemmguard.testing.Checks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a new mode, format or card must leave as it is, or it would turn users red or loosen their budgets. */
class ReleasedBehaviourTest {
    @Test
    void a_suite_runs_the_released_back_ends_and_modes_unasked() {
        assertEquals(
                "[ejml, openblas, cublas, cublas-pedantic, emulated-v100, emulated-a100, emulated-ada, emulated-h100, emulated-b200]",
                Backends.all().stream().map(Backend::name).toList().toString());
        assertEquals(
                "[fp64, fp32, tf32, bf16, fp16, fp8-e4m3, fp8-e5m2, bf16-out16, fp16-out16, fp16-acc16, tf32x3, bf16x3, bf16x9]",
                new Suite(Checks.session(), List.of(), Commands.NONE, Optional.empty(), false)
                        .steps(List.of("emulated-h100")).stream()
                                .map(Suite.Step::mode)
                                .filter(mode -> !mode.isEmpty())
                                .distinct()
                                .toList()
                                .toString());
    }

    @Test
    void budgets_allow_for_the_released_cards_alone() {
        assertEquals("[v100, a100, ada, h100, b200]", Card.STANDARD.toString());
    }

    @Test
    void the_probe_has_the_operands_of_version_1(@TempDir Path folder) throws IOException {
        new Exchange(folder, Lowering.plain(70, 9, 200), true, 7).export();
        CRC32 checksum = new CRC32();
        for (Path file : Disk.list(folder, ".npy")) {
            checksum.update(Files.readAllBytes(file));
        }
        assertEquals(548383458L, checksum.getValue());
    }
}
