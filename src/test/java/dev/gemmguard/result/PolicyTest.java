package dev.gemmguard.result;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyTest {
    @ParameterizedTest
    @CsvSource({
        "PASSED NOT_APPLICABLE MEASURED_ONLY,passed,0",
        "PASSED UNDECIDED,skipped,0",
        "PASSED UNDECIDED FAILED,failed,1",
        "UNDECIDED,skipped,2",
        "MEASURED_ONLY NOT_APPLICABLE,skipped,2"
    })
    void a_test_and_a_saved_run_get_one_verdict(String outcomes, String status, int exitCode, @TempDir Path folder) {
        List<Entry> entries = Stream.of(outcomes.split(" ", -1))
                .map(Outcome::valueOf)
                .map(outcome -> {
                    Entry.Builder entry = new Entry.Builder(Kind.TIMING, "mine", "fp32", "case");
                    return (outcome == Outcome.PASSED
                                    ? entry
                                    : outcome == Outcome.FAILED
                                            ? entry.finding(Finding.Cause.TIMING.says("slow"))
                                            : entry.skipped(outcome, "why"))
                            .build();
                })
                .toList();
        new ReportFolder(folder).write(Run.of(Settings.USUAL, List.of(), entries), List.of());
        Run saved = RunJson.read(folder.resolve("run.json"));
        assertEquals(
                List.of(status, status, exitCode),
                List.of(
                        Policy.overall(entries).status().toString(),
                        saved.status().toString(),
                        saved.exitCode()));
        assertEquals(entries, saved.entries());
    }
}
