package dev.gemmguard;

import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.lessThan;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Json;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.probe.internal.Exchange;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.Steps;
import dev.gemmguard.suite.internal.Suite;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.testing.ReleasedAttention;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files as each version of each format wrote them. They are never regenerated: every release must open them as they are. */
class StoredFormatsTest {
    private static final Path STORED = Path.of("src/test/resources/formats/1");

    @ParameterizedTest
    @ValueSource(strings = {"1", "2"})
    void goldens(String version) {
        requireAllToPass(STORED.resolveSibling(version).resolve("golden"), "fp64,fp32,tf32", false, 10);
    }

    @Test
    void goldens_of_attention_with_extras_keep_their_figures(@TempDir Path folder) {
        Path stored = STORED.resolveSibling("2/golden-of-attention");
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL.with(Setting.GOLDEN, stored.toString()))) {
            ReleasedAttention.checkAll().forEach(result -> result.golden().assertPassed());
        }
        try (Scope unused = Scope.ofRun(
                () -> Settings.USUAL.with(Setting.GOLDEN, folder.toString()).with(Setting.UPDATE, "true"))) {
            ReleasedAttention.checkAll().forEach(result -> result.golden().assertPassed());
        }
        double[] recorded = rmsErrors(stored);
        double[] now = rmsErrors(folder);
        assertEquals(40, recorded.length);
        for (int at = 0; at < recorded.length; at++) {
            assertThat(now[at] / recorded[at], allOf(greaterThan(0.9), lessThan(1.1)));
        }
    }

    private static double[] rmsErrors(Path folder) {
        return Pattern.compile("rms=(\\S+)")
                .matcher(Disk.read(folder.resolve("attention.golden")))
                .results()
                .mapToDouble(match -> Double.parseDouble(match.group(1)))
                .toArray();
    }

    @Test
    void an_update_of_some_goldens_moves_all_of_version_1_into_one_file(@TempDir Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(STORED.resolve("golden"))) {
            files.filter(file -> file.toString().endsWith(".txt"))
                    .forEach(file -> Disk.write(
                            folder.resolve(STORED.resolve("golden").relativize(file)),
                            Disk.read(file)
                                    .replace("\nend", file.endsWith("emulated-a100.txt") ? "\n# mine\nend" : "\nend")));
        }
        requireAllToPass(folder, "tf32", true, 3);
        assertEquals(
                List.of(folder.resolve(".updating"), folder.resolve("emulated-a100.golden")), Disk.list(folder, ""));
        requireAllToPass(folder, "fp64,fp32,tf32", false, 10);
        UnaryOperator<String> withoutScales = text -> text.replaceAll(" (scales|bias)=\\S+|# mine\n", "");
        String moved = Disk.read(folder.resolve("emulated-a100.golden"));
        assertThat(
                moved,
                allOf(containsString("# mine"), containsString("rms=5.37e-08 max=2.93e-07 bias=0.02 inputs=5386eb0e")));
        assertEquals(
                withoutScales.apply(Disk.read(STORED.resolveSibling("2/golden/emulated-a100.golden"))),
                withoutScales.apply(moved));
    }

    @Test
    void an_update_finishes_a_migration_that_was_killed_and_keeps_other_files(@TempDir Path folder) {
        Disk.write(
                folder.resolve("emulated-a100.golden"),
                Disk.read(STORED.resolveSibling("2/golden/emulated-a100.golden")));
        Path references = folder.resolve("references");
        Disk.list(STORED.resolve("golden/references"), ".txt")
                .forEach(file -> Disk.write(references.resolve(file.getFileName()), Disk.read(file)));
        Disk.write(references.resolve("mine.float32.txt"), "1 2 3");
        requireAllToPass(folder, "tf32", true, 3);
        assertEquals(List.of(references.resolve("mine.float32.txt")), Disk.list(references, ""));
    }

    @Test
    void an_update_writes_through_a_golden_that_is_a_link(@TempDir Path folder) throws IOException {
        Path shared = folder.resolve("shared.golden");
        Disk.write(shared, "gemmguard-golden 2\nend\n");
        Path link = Files.createSymbolicLink(
                Files.createDirectory(folder.resolve("golden")).resolve("emulated-a100.golden"),
                Path.of("../shared.golden"));
        requireAllToPass(folder.resolve("golden"), "tf32", true, 3);
        assertEquals(Path.of("../shared.golden"), Files.readSymbolicLink(link));
        assertThat(Disk.read(shared), containsString("[emulated-a100]"));
    }

    @Test
    void a_profile() {
        assertEquals(
                2,
                Profile.load(STORED.resolve("profile.toml").toString())
                        .tolerance(Handles.open(TF32.declared()), "cublas", 64)
                        .get(Limit.MIN_SPEEDUP));
    }

    private static void requireAllToPass(Path folder, String modes, boolean update, int count) {
        Session session = new Session(
                Settings.USUAL
                        .with(Setting.GOLDEN, folder.toString())
                        .with(Setting.UPDATE, String.valueOf(update))
                        .with(Setting.PROFILE, STORED.resolve("profile.toml").toString())
                        .with(Setting.BACKEND, "emulated-a100")
                        .with(Setting.MODE, modes),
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
                Collections.nCopies(count, Status.PASSED),
                goldens.stream().map(Entry::status).toList(),
                goldens::toString);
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
