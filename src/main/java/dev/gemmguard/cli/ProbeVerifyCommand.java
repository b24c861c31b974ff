package dev.gemmguard.cli;

import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.precision.DeclaredMode;
import java.nio.file.Path;
import java.util.Optional;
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
    private @Nullable DeclaredMode expected;

    @Override
    Output run(Progress progress) {
        progress.doing("reading " + folder);
        return ProbeCommand.describe(document(), open(Settings.USUAL).verify(folder, Optional.ofNullable(expected)));
    }
}
