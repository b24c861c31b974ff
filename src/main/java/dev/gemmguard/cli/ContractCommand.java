package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.internal.Engine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "contract", description = "Checks a back end against the BLAS GEMM contract.")
@SuppressWarnings("NullAway.Init")
final class ContractCommand extends BaseCommand {
    @Option(names = "--backend", paramLabel = "B", required = true, description = "The back end.")
    private String backendName;

    @Option(names = "--mode", paramLabel = "M", description = "Default: fp32, or the back end's first mode.")
    private @Nullable DeclaredMode mode;

    @Option(
            names = "--with",
            paramLabel = "PART",
            split = ",",
            description = "Opt-in checks: repeatable, concurrent, batch-invariant.")
    private List<String> extraParts = new ArrayList<>();

    @Option(names = "--case", paramLabel = "CASE", description = "Replay one case, as a failure printed it.")
    private String failingCase = "";

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "A call that takes longer counts as hung. Default: ${DEFAULT-VALUE}.")
    private double timeout = 10;

    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    Output run(Progress progress) {
        if (!(timeout > 0 && timeout < 1e6)) {
            throw new GemmGuardException("--timeout must be above 0 and below a million seconds");
        }
        Engine engine = open(backendOptions.apply(Settings.USUAL));
        List<Entry> entries = engine.contract(
                backendName,
                Optional.ofNullable(mode),
                extraParts.stream()
                        .map(name -> Names.find("part", name, List.of(BlasGemm.Part.values()), Names::of))
                        .toList(),
                Duration.ofNanos((long) (timeout * 1e9)),
                Optional.of(failingCase).filter(text -> !text.isEmpty()),
                (backend, chosen, failing) -> Launcher.name() + " contract --backend " + Text.shellWord(backend)
                        + " --mode " + chosen + backendOptions.spell() + " --case " + failing,
                check -> progress.doing("checking " + check));
        List<List<String>> rows = entries.stream()
                .map(entry -> List.of(
                        entry.name(),
                        entry.failed() ? "FAILED" : entry.status().toString(),
                        (entry.failed() ? entry.findings() : entry.notes()).get(0)))
                .toList();
        Run run = Run.of(engine.session().settings, engine.ledger());
        String replays = run.entries().stream()
                .filter(Entry::failed)
                .map(entry -> "Replay " + entry.name() + ": " + entry.rerun() + "\n")
                .collect(Collectors.joining());
        return new Output(
                run.exitCode(),
                Text.table(rows, Set.of()) + "\n" + replays + run.verdict().toUpperCase(Locale.ROOT) + ": "
                        + run.entries().get(0).label() + " in " + entries.get(0).mode() + ", " + run.counts() + ".\n",
                RunJson.of(run));
    }
}
