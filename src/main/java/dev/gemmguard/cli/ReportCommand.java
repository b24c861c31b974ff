package dev.gemmguard.cli;

import dev.gemmguard.report.internal.MlflowLog;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.report.internal.SideBySide;
import dev.gemmguard.report.internal.Tables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "report", description = "Merges saved runs into one report, and shows them side by side.")
@SuppressWarnings("NullAway.Init")
final class ReportCommand extends BaseCommand {
    @Parameters(paramLabel = "DIR", arity = "1..*", description = "A folder with a run.json, or that file itself.")
    private List<Path> sources;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "DIR",
            description = "Where the merged reports go. Default: ${DEFAULT-VALUE}.")
    private Path output = Path.of("target", "gemmguard-merged");

    @Option(
            names = "--mlflow",
            paramLabel = "URI",
            description = "Also log the merged run to this MLflow server, one run for each mode.")
    private @Nullable String mlflow;

    @Option(
            names = "--experiment",
            paramLabel = "NAME",
            description = "MLflow's experiment. Default: ${DEFAULT-VALUE}.")
    private String experiment = "gemmguard";

    @Override
    List<Path> outputs() {
        return new ReportFolder(output).files();
    }

    @Override
    Output run(Progress progress) {
        List<Path> files = sources.stream()
                .map(source -> Files.isDirectory(source) ? source.resolve(ReportFolder.JSON) : source)
                .toList();

        List<Run> read = files.stream().map(RunJson::read).toList();
        // Environment labels name the runs if they tell them apart, and otherwise the paths do.
        boolean labelled = read.stream()
                        .map(Run::label)
                        .filter(label -> !label.isEmpty())
                        .distinct()
                        .count()
                == read.size();
        List<Run> runs = IntStream.range(0, read.size())
                .mapToObj(index -> labelled
                        ? read.get(index)
                        : read.get(index).labelled(sources.get(index).toString()))
                .toList();
        Run merged = Run.merged(
                runs.size() == 1
                        ? runs
                        : runs.stream().map(Run::withLabelledEntries).toList());
        new ReportFolder(output).write(merged, runs);
        progress.doing("logging to MLflow");
        String logged = mlflow == null ? "" : MlflowLog.send(merged, mlflow, experiment) + "\n";
        String table = runs.size() > 1
                ? SideBySide.of(runs).text()
                : Tables.summary(merged).text();
        return new Output(
                merged.exitCode(),
                table + "\n" + logged + merged.verdict().toUpperCase(Locale.ROOT) + ": " + merged.counts()
                        + ". Report: " + output.resolve(ReportFolder.HTML) + "\n",
                RunJson.of(merged));
    }
}
