package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Lowering;
import dev.gemmguard.matrix.internal.io.MatrixFile;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.internal.FileCheck;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "emulate", description = "Computes what a card's tensor cores would return, bit for bit.")
@SuppressWarnings("NullAway.Init")
final class EmulateCommand extends BaseCommand {
    @Option(names = "--gpu", paramLabel = "GPU", required = true, description = "One of ${COMPLETION-CANDIDATES}.")
    private Card card;

    @Option(names = "--mode", paramLabel = "M", required = true, description = "One of ${COMPLETION-CANDIDATES}.")
    private PrecisionMode mode;

    @Parameters(index = "0", paramLabel = "A", description = "The left operand, m by k.")
    private String a;

    @Parameters(index = "1", paramLabel = "B", description = "The right operand, k by n.")
    private String b;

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
    Output run(Progress progress) {
        if (!output.toString().toLowerCase(Locale.ROOT).endsWith(".npy")) {
            throw new GemmGuardException(
                    output + ": the result is written in NumPy's format, so its name must end in .npy");
        }
        Emulator emulator = new Emulator(card, mode);
        FileCheck.Operands operands = FileCheck.Operands.of(
                MatrixFile.open(a).load(), MatrixFile.open(b).load());
        Shape shape = operands.shape();
        Recipe recipe = Recipe.of(mode);
        long bytes = recipe.storage() == FloatFormat.FP64 ? 8 : 4;
        Memory.require(
                bytes * ((3L + recipe.terms()) * Lowering.of(shape).elements() + 2L * shape.m() * shape.n()),
                "emulating " + shape);
        progress.doing("emulating " + shape + " in " + mode + " on the " + card);
        Dense result = accumulator.isEmpty()
                ? emulator.multiply(operands.a(), operands.b())
                : emulator.multiply(
                        operands.a(),
                        operands.b(),
                        operands.likeProduct(MatrixFile.open(accumulator).load()));
        result.write(output);
        List<String> notes = Stream.of(operands.left(), operands.right())
                .filter(stored -> stored.values()
                                .find(value -> Double.isFinite(value) && !Double.isFinite(mode.roundInput(value)))
                        >= 0)
                .map(stored ->
                        stored.label() + " has values beyond the range of " + mode + ", which give NaN or infinity")
                .toList();
        Map<String, Object> json = document();
        json.putAll(new TreeMap<>(Map.of(
                "status",
                "passed",
                "origin",
                "emulated",
                "gpu",
                card.toString(),
                "mode",
                mode.toString(),
                "shape",
                shape.toString(),
                "output",
                output.toString(),
                "notes",
                notes)));
        return new Output(
                Main.PASSED,
                "Wrote " + output + ": " + result + ", " + mode + " on an emulated " + card + ".\n"
                        + notes.stream().map(note -> "Note: " + note + "\n").collect(Collectors.joining()),
                json);
    }
}
