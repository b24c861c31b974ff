package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.files.FileEmulation;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "emulate", description = "Computes what a card's tensor cores would return, bit for bit.")
@SuppressWarnings("NullAway.Init")
final class EmulateCommand extends BaseCommand {
    @Option(names = "--gpu", paramLabel = "GPU", required = true, description = "One of ${COMPLETION-CANDIDATES}.")
    private Card card;

    @Option(names = "--mode", paramLabel = "M", required = true, description = "The mode: " + MODES)
    private DeclaredMode mode;

    @Parameters(index = "0", paramLabel = "A", description = "The left operand, m by k.")
    private String a;

    @Parameters(index = "1", paramLabel = "B", description = "The right operand, k by n.")
    private String b;

    @Option(
            names = "--split-k",
            paramLabel = "N",
            description = "Share k out among N partial sums, in whole tiles of 128.")
    private int splits = 1;

    @Mixin
    private ScaleOptions scaleOptions = new ScaleOptions();

    @Option(
            names = "--accumulator",
            paramLabel = "C",
            description = "An m by n matrix that each chain starts from, in place of zero.")
    private String accumulator = "";

    @Option(
            names = {"-o", "--output"},
            paramLabel = "D.npy",
            required = true,
            description = "Where the result goes.")
    private Path output;

    @Override
    List<Path> outputs() {
        return List.of(output);
    }

    @Override
    Output run(Progress progress) {
        if (!output.toString().toLowerCase(Locale.ROOT).endsWith(".npy")) {
            throw new GemmGuardException(
                    output + ": the result is written in NumPy's format, so its name must end in .npy");
        }
        progress.doing("emulating " + mode + " on the " + card);
        FileEmulation emulation = FileEmulation.run(
                card,
                mode,
                splits,
                List.of(a, b),
                scaleOptions.scales(),
                Optional.of(accumulator).filter(name -> !name.isEmpty()),
                output);
        List<String> notes = emulation.notes();
        Map<String, Object> json = document();
        json.putAll(new TreeMap<>(Map.of(
                "status",
                "passed",
                "origin",
                "emulated",
                "gpu",
                card.toString(),
                "mode",
                emulation.mode(),
                "splitK",
                splits,
                "confirmed",
                emulation.confirmed(),
                "details",
                emulation.model(),
                "shape",
                emulation.shape(),
                "output",
                output.toString(),
                "notes",
                notes)));
        return new Output(
                Policy.PASSED,
                "Wrote " + output + ": " + emulation.result() + ", " + emulation.mode() + " on an emulated " + card
                        + ".\nThis is " + emulation.model() + ".\n"
                        + notes.stream().map(note -> "Note: " + note + "\n").collect(Collectors.joining()),
                json);
    }
}
