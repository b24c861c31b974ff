package dev.gemmguard.cli;

import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.internal.io.MatrixFile;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.FileCheck;
import dev.gemmguard.suite.internal.Ledger;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Setting;
import dev.gemmguard.suite.internal.Settings;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "compare",
        description = {
            "Judges a result that was computed anywhere.",
            "Files: .npy, .npz, .safetensors, .mtx, CSV, TSV or plain text. Name an array as FILE.npz:NAME."
        })
@SuppressWarnings("NullAway.Init")
final class CompareCommand extends BaseCommand {
    @Option(
            names = "--mode",
            paramLabel = "M",
            required = true,
            description = "The mode that the result claims: ${COMPLETION-CANDIDATES}.")
    private PrecisionMode mode;

    @Option(names = "--profile", paramLabel = "P", description = "A tolerance profile's name or path.")
    private String profile = "default";

    @Option(names = "--full", description = "Check every element exactly, however large the product.")
    private boolean full;

    @Parameters(index = "0", paramLabel = "A", description = "The left operand, m by k.")
    private String a;

    @Parameters(index = "1", paramLabel = "B", description = "The right operand, k by n.")
    private String b;

    @Parameters(index = "2", paramLabel = "RESULT", description = "Their product, m by n.")
    private String result;

    @Override
    Output run(Progress progress) {
        Session session = new Session(
                Settings.USUAL.with(Setting.PROFILE, profile).with(Setting.FULL, String.valueOf(full)), new Ledger());
        progress.doing("checking " + result);
        Entry entry = FileCheck.run(session, mode, MatrixFile.open(a), MatrixFile.open(b), MatrixFile.open(result));
        Map<String, Object> json = document();
        json.putAll(RunJson.of(entry));
        return new Output(exitStatus(entry.status()), figures(entry) + "\n" + entry + "\n", json);
    }

    private static String figures(Entry entry) {
        Function<String, String> sci = key -> Text.sci(entry.figure(key));
        return Text.table(
                List.of(
                        List.of("max absolute error", sci.apply("maxAbsolute")),
                        List.of("max relative error", sci.apply("maxRelative")),
                        List.of("normwise error", sci.apply("normwise")),
                        List.of("RMS error", sci.apply("rms")),
                        List.of("max error in ULPs", Text.factor(entry.figure("maxUlps"))),
                        List.of("signed bias", Text.fixed(entry.figure("bias"), 2)),
                        List.of("effective bits", Text.fixed(entry.figure("effectiveBits"), 1)),
                        List.of(
                                "worst element",
                                "C[" + (int) entry.figure("worstRow") + ", " + (int) entry.figure("worstColumn") + "]"),
                        List.of(
                                "budget used",
                                Double.isNaN(entry.figure("budgetUsed"))
                                        ? "all"
                                        : Text.percent(entry.figure("budgetUsed")))),
                Set.of(1));
    }
}
