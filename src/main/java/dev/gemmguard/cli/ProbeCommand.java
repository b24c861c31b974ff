package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.internal.Availability;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.probe.internal.Prober;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.Kind;
import dev.gemmguard.suite.internal.ProbeCheck;
import dev.gemmguard.suite.internal.Settings;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "probe",
        description = "Names the arithmetic that a back end really uses.",
        subcommands = {ProbeExportCommand.class, ProbeVerifyCommand.class})
final class ProbeCommand extends BaseCommand {
    @Option(names = "--backend", paramLabel = "B", description = "The back end. Required.")
    private String backendName = "";

    @Option(
            names = "--mode",
            paramLabel = "M",
            description = "The mode to ask it for. Default: its untouched float32 state.")
    private @Nullable PrecisionMode mode;

    @Option(names = "--shape", paramLabel = "S", description = "MxNxK, or a batch or a convolution. Required.")
    private @Nullable Operation operation;

    @Option(
            names = "--expect",
            paramLabel = "M",
            description = "Fail if it is less precise than this. Default: the mode asked for.")
    private @Nullable PrecisionMode expected;

    @Option(names = "--sweep", description = "Also find the sizes, up to the shape, at which the arithmetic changes.")
    private boolean sweep;

    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    Output run(Progress progress) {
        // Picocli would demand required options of the subcommands too.
        Operation at = operation;
        if (backendName.isEmpty() || at == null) {
            throw new GemmGuardException(
                    "probe needs --backend and --shape, or one of the subcommands export and verify");
        }
        if (sweep && !(at instanceof Shape)) {
            throw new GemmGuardException("--sweep needs a plain MxNxK shape");
        }
        Objects.requireNonNull(backendOptions.open(Settings.USUAL));
        Backend backend = Backends.named(backendName);
        Availability.require(backend);
        Gemm gemm = mode != null
                ? Backends.gemm(backendName, mode)
                : backend.untouched()
                        .orElseThrow(
                                () -> new GemmGuardException(backend.name() + " has no default state; give --mode"));
        progress.doing("probing " + backend.name() + " at " + at);
        Measured measured = Prober.measure(at.loweredOnto(gemm), at);
        PrecisionMode declared = expected != null ? expected : Objects.requireNonNullElse(mode, PrecisionMode.FP32);
        Entry.Builder entry = new Entry.Builder(Kind.PROBE, backend.name(), declared.toString(), at.toString())
                .from(backend.origin(), backend.details());
        Output output = describe(
                document(),
                measured,
                ProbeCheck.describe(entry, declared, measured).build());
        if (!sweep) {
            return output;
        }
        progress.doing("sweeping the sizes up to " + at);
        List<String> switches = Probe.sweep(gemm, (Shape) at);
        output.json().put("switches", switches);
        return new Output(
                output.status(),
                output.text() + "\n"
                        + (switches.isEmpty()
                                ? "The arithmetic is the same at every size tried."
                                : String.join("\n", switches))
                        + "\n",
                output.json());
    }

    static Output describe(Map<String, Object> json, Measured measured, Entry entry) {
        json.put("status", entry.status().toString());
        json.put("mode", measured.name());
        json.put("declared", entry.mode());
        json.put("subject", entry.subject());
        json.put("origin", entry.origin().toString());
        json.put("details", entry.details());
        json.put("shape", entry.name());
        json.put("summary", measured.summary());
        json.put("evidence", measured.evidence());
        json.put("findings", entry.findings());
        json.put("notes", entry.notes());
        String evidence = Text.table(
                measured.evidence().entrySet().stream()
                        .map(fact -> List.of("  " + fact.getKey(), fact.getValue()))
                        .toList(),
                Set.of());
        return new Output(
                exitStatus(entry.status()),
                measured + "\n" + (entry.failed() ? "" : evidence) + "\n" + entry + "\n",
                json);
    }
}
