package dev.gemmguard.cli;

import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.suite.internal.Engine;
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
            description = "The mode that the result claims: " + MODES)
    private DeclaredMode mode;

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
        Engine engine = open(Settings.USUAL.with(Setting.PROFILE, profile).with(Setting.FULL, String.valueOf(full)));
        progress.doing("checking " + result);
        Entry entry = engine.compare(mode, a, b, result);
        Map<String, Object> json = document();
        json.putAll(RunJson.of(entry));
        return new Output(exitCode(entry), figures(entry) + "\n" + withAdvice(entry), json);
    }

    private static String figures(Entry entry) {
        Function<Figure, String> sci = key -> Text.sci(entry.figure(key));
        return Text.table(
                List.of(
                        List.of("max absolute error", sci.apply(Figure.MAX_ABSOLUTE)),
                        List.of("max relative error", sci.apply(Figure.MAX_RELATIVE)),
                        List.of("normwise error", sci.apply(Figure.NORMWISE)),
                        List.of("RMS error", sci.apply(Figure.RMS)),
                        List.of("max error in ULPs", Text.factor(entry.figure(Figure.MAX_ULPS))),
                        List.of("signed bias", Text.fixed(entry.figure(Figure.BIAS), 2)),
                        List.of("effective bits", Text.fixed(entry.figure(Figure.EFFECTIVE_BITS), 1)),
                        List.of("worst element", entry.fact(Fact.WORST)),
                        List.of(
                                "budget used",
                                Double.isNaN(entry.figure(Figure.BUDGET_USED))
                                        ? "all"
                                        : Text.percent(entry.figure(Figure.BUDGET_USED)))),
                Set.of(1));
    }
}
