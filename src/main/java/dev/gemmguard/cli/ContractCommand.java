package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.internal.Availability;
import dev.gemmguard.contract.Contract;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.suite.internal.ContractCheck;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.Kind;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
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
    private @Nullable PrecisionMode mode;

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
        Session session = backendOptions.open(Settings.USUAL);
        Backend backend = Backends.named(backendName);
        Availability.require(backend);
        PrecisionMode chosen = mode != null
                ? mode
                : backend.modes().contains(PrecisionMode.FP32) ? PrecisionMode.FP32 : Collections.min(backend.modes());
        Availability.require(backend, chosen);
        BlasGemm.Part[] parts = extraParts.stream()
                .map(name -> Names.find("part", name, List.of(BlasGemm.Part.values()), Names::of))
                .toArray(BlasGemm.Part[]::new);
        Contract contract = Contract.of(backend.blas(chosen).with(parts))
                .inMode(chosen)
                .withTimeout(Duration.ofNanos((long) (timeout * 1e9)));
        List<List<String>> rows = new ArrayList<>();
        for (String check : failingCase.isEmpty() ? contract.checks() : List.of("replay")) {
            progress.doing("checking " + check);
            Contract.Result result = failingCase.isEmpty() ? contract.run(check) : contract.replay(failingCase);
            rows.add(List.of(
                    check,
                    result.status() == Status.FAILED
                            ? "FAILED"
                            : result.status().toString(),
                    result.message()));
            session.record(ContractCheck.describe(
                    new Entry.Builder(Kind.CONTRACT, backend.name(), chosen.toString(), check)
                            .from(backend.origin(), backend.details()),
                    result,
                    failing -> Launcher.name() + " contract --backend " + Text.shellWord(backend.name()) + " --mode "
                            + chosen + backendOptions.spell() + " --case " + failing));
        }
        Run run = Run.of(session.settings, session.ledger);
        String replays = run.entries().stream()
                .filter(Entry::failed)
                .map(entry -> "Replay " + entry.name() + ": " + entry.rerun() + "\n")
                .collect(Collectors.joining());
        return new Output(
                exitStatus(run.status()),
                Text.table(rows, Set.of()) + "\n" + replays + run.status().name() + ": "
                        + run.entries().get(0).label() + " in " + chosen + ", " + run.counts() + ".\n",
                RunJson.of(run));
    }
}
