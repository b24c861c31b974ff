package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.Probe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.internal.Engine;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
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
    private @Nullable DeclaredMode mode;

    @Option(names = "--shape", paramLabel = "S", description = "MxNxK, or a batch or a convolution. Required.")
    private @Nullable Operation operation;

    @Option(
            names = "--expect",
            paramLabel = "M",
            description = "Fail if it is less precise than this. Default: the mode asked for.")
    private @Nullable DeclaredMode expected;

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
        Engine engine = open(backendOptions.apply(Settings.USUAL));
        Gemm gemm = engine.kernel(backendName, Optional.ofNullable(mode));
        progress.doing("probing " + backendName + " at " + at);
        Output output = describe(
                document(),
                engine.probe(
                        backendName,
                        gemm,
                        expected != null
                                ? expected
                                : Objects.requireNonNullElse(mode, DeclaredMode.of(PrecisionMode.FP32)),
                        at));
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

    static Output describe(Map<String, Object> json, Engine.Probed probed) {
        Entry entry = probed.entry();
        var measured = probed.measured();
        json.put("status", entry.status().toString());
        json.put("mode", measured.name());
        measured.declaration().ifPresent(found -> json.put("declaration", found.toString()));
        json.put("declared", entry.mode());
        json.put("subject", entry.subject());
        json.put("origin", entry.provenance().origin().toString());
        json.put("details", entry.provenance().details());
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
                exitCode(entry),
                measured + "\n"
                        + measured.declaration()
                                .filter(found -> !found.isPreset())
                                .map(found -> "Declare it as " + found + "\n")
                                .orElse("")
                        + (entry.failed() ? "" : evidence) + "\n" + withAdvice(entry),
                json);
    }
}
