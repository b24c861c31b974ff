package dev.gemmguard;

import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Adapters;
import dev.gemmguard.probe.internal.Exchange;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Steps;
import dev.gemmguard.suite.internal.Suite;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Files as version 1 of each format wrote them. They are never regenerated: every release must open them as they are. */
class StoredFormatsTest {
    private static final Path STORED = Path.of("src/test/resources/formats/1");

    @Test
    void goldens_and_their_profile() {
        Session session = new Session(
                Settings.USUAL
                        .with(Setting.GOLDEN, STORED.resolve("golden").toString())
                        .with(Setting.PROFILE, STORED.resolve("profile.toml").toString())
                        .with(Setting.BACKEND, "emulated-a100")
                        .with(Setting.MODE, "fp64,fp32,tf32"),
                new Ledger());
        List<Workload> workloads = Suite.seededWorkloads(
                List.of(Shape.of(2, 2, 9), Operation.parse("conv:1x4x9x9:6x3x3,groups=2")), List.of(Values.CANCELLING));
        List<Entry> goldens = Steps.run(
                        new Suite(session, workloads, Commands.NONE, Optional.empty(), false).steps(List.of()),
                        step -> {})
                .stream()
                .filter(entry -> entry.kind() == Kind.GOLDEN)
                .toList();
        assertEquals(
                Collections.nCopies(10, Status.PASSED),
                goldens.stream().map(Entry::status).toList(),
                goldens::toString);
        assertEquals(
                2,
                session.profile.tolerance(Adapters.recipe(TF32), "cublas", 64).get(Limit.MIN_SPEEDUP));
    }

    @Test
    void an_exported_probe_with_products_from_numpy() {
        assertEquals("fp64", Exchange.open(STORED.resolve("probe")).verify().name());
    }

    @Test
    void a_saved_run() {
        Path file = STORED.resolve("run.json");
        assertEquals(
                Json.parse(Disk.read(file), "stored"),
                Json.parse(Json.write(RunJson.of(RunJson.read(file))), "rewritten"));
    }
}
