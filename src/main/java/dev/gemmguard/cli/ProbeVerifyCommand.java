package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.internal.Exchange;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.Kind;
import dev.gemmguard.suite.internal.ProbeCheck;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "verify", description = "Names the arithmetic behind the products of an exported probe.")
@SuppressWarnings("NullAway.Init")
final class ProbeVerifyCommand extends BaseCommand {
    @Parameters(paramLabel = "DIR", description = "The exported folder, with the products in it.")
    private Path folder;

    @Option(
            names = "--expect",
            paramLabel = "M",
            description =
                    "Fail if it is less precise than this. Without it, only mixed and unrecognised arithmetic fails.")
    private @Nullable PrecisionMode expected;

    @Override
    Output run(Progress progress) {
        Exchange exchange = Exchange.open(folder);
        if (expected == PrecisionMode.FP64 && !exchange.float64()) {
            throw new GemmGuardException(
                    folder + ": float32 operands cannot show fp64; export again with --dtype float64");
        }
        progress.doing("reading " + folder);
        Measured measured = exchange.verify();
        Entry.Builder entry = new Entry.Builder(
                        Kind.PROBE,
                        folder.toString(),
                        Objects.toString(expected, ""),
                        exchange.operation().toString())
                .from(Origin.UNKNOWN, "");
        if (expected != null) {
            ProbeCheck.describe(entry, expected, measured);
        } else {
            entry.notes(measured.limits())
                    .findings(measured.mode().isPresent() ? List.of() : List.of("the arithmetic fits no single mode"));
        }
        return ProbeCommand.describe(document(), measured, entry.build());
    }
}
