package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.files.FileLayer;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "compare",
        description = {
            "Judges a result that was computed anywhere.",
            "Files: .npy, .npz, .safetensors, .gguf, .pt, .mtx, CSV, TSV or plain text. Name an array as FILE.npz:NAME, or a quantised layer as FILE.safetensors:LAYER."
        })
@SuppressWarnings("NullAway.Init")
final class CompareCommand extends BaseCommand {
    @Option(
            names = "--mode",
            paramLabel = "M",
            description =
                    "The mode that the result claims: " + MODES
                            + " Required for a product, unless --explain finds it. For a formula or a model, the inputs' types give the default.")
    private @Nullable DeclaredMode mode;

    @Option(
            names = "--explain",
            description = "Also search cards, promotion and split-K for a recipe that gives the same bits.")
    private boolean explain;

    @Option(names = "--profile", paramLabel = "P", description = "A tolerance profile's name or path.")
    private String profile = "";

    @Option(names = "--full", description = "Check every element exactly, however large the product.")
    private boolean full;

    @Mixin
    private LayerOptions layerOptions = new LayerOptions();

    @Option(
            names = "--name",
            paramLabel = "NAME",
            order = 30,
            description =
                    "Also compare with the golden of this name. Default, with --golden or --update: the result's path.")
    private String name = "";

    @Option(
            names = "--golden",
            paramLabel = "DIR",
            order = 31,
            description = "The golden folder. Default, with --name or --update: golden.")
    private String golden = "";

    @Option(names = "--update", order = 32, description = "Record the golden, if the result is within its budget.")
    private boolean update;

    @Option(
            names = "--environment",
            paramLabel = "LABEL",
            order = 33,
            description = "Keeps this machine's goldens apart from others'.")
    private String environment = "";

    @Mixin
    private ModelOptions modelOptions = new ModelOptions();

    @Option(
            names = "--output",
            paramLabel = "NAME=FILE",
            order = 7,
            description = "What your engine gave for a value of the model, final or not. Repeat it for each.")
    private List<String> outputs = new ArrayList<>();

    @Parameters(
            paramLabel = "FILE",
            description = "The operands and then the result: A B RESULT, or Q K V RESULT for attention.")
    private List<String> named = new ArrayList<>();

    private FileOperation operation(CommandLine.ParseResult parsed, Progress progress) {
        if (modelOptions.model != null) {
            LayerOptions.requireNone(parsed);
            if (outputs.isEmpty()) {
                throw new GemmGuardException("--model needs at least one --output NAME=FILE");
            }
        }
        return modelOptions.read(outputs, named, progress).orElseGet(() -> layerOptions.layer(parsed));
    }

    @Override
    Output run(Progress progress) {
        CommandLine.ParseResult parsed = spec.commandLine().getParseResult();
        FileOperation operation = operation(parsed, progress);
        List<String> files = operation instanceof FileLayer layer
                ? LayerOptions.files(layer, parsed, named)
                : modelOptions.files(outputs);
        if (mode == null
                && !explain
                && operation instanceof FileLayer layer
                && layer.row().tensorForm().needsMode()) {
            throw new GemmGuardException("Missing required option: '--mode=M'");
        }
        Settings settings = Settings.USUAL
                .with(Setting.PROFILE, profile)
                .with(Setting.FULL, String.valueOf(full))
                .with(Setting.ENVIRONMENT, environment)
                .with(Setting.UPDATE, String.valueOf(update));
        String result = files.get(files.size() - 1);
        Optional<String> goldenName = !update && (name + golden).isEmpty()
                ? Optional.empty()
                : Optional.of(name.isEmpty() ? fromProject(result) : name);
        progress.doing("checking " + result);
        List<Entry> all = open(golden.isEmpty() ? settings : settings.with(Setting.GOLDEN, golden))
                .compare(Optional.ofNullable(mode), operation, files, goldenName, explain, new Commands() {
                    @Override
                    public String rerun(String subject, String modeName, String caseName) {
                        return "";
                    }

                    @Override
                    public String record(String subject, String modeName, String caseName) {
                        return "run this command again with --update";
                    }

                    @Override
                    public String environmentOption() {
                        return "--environment ";
                    }
                });
        List<Entry> entries = all.subList(0, all.size() - (explain ? 1 : 0));
        Entry budget = entries.get(0);
        Map<String, Object> json = document();
        json.putAll(RunJson.of(budget));
        json.put("status", Policy.overall(entries).status().toString());
        StringBuilder text = new StringBuilder(figures(budget) + "\n"
                + (budget.outcome() == Outcome.PASSED && entries.stream().anyMatch(Entry::failed)
                        ? ""
                        : withAdvice(budget)));
        if (budget.has(Fact.STEP)) {
            json.put("step", budget.fact(Fact.STEP));
        }
        List<Entry> budgets =
                entries.stream().filter(entry -> entry.kind() == Kind.BUDGET).toList();
        if (budgets.size() > 1) {
            json.put("results", budgets.stream().map(RunJson::of).toList());
            budgets.stream()
                    .skip(1)
                    .forEach(entry -> text.append(
                                    entry.outcome() == Outcome.PASSED ? "budget passed: " + entry.title() : entry)
                            .append('\n'));
        }
        for (Entry entry : entries.subList(budgets.size(), entries.size())) {
            json.putIfAbsent("golden", RunJson.of(entry));
            text.append(entry)
                    .append(entry.has(Fact.RECORDED) ? "\n  Recorded: " + entry.fact(Fact.RECORDED) : "")
                    .append('\n');
        }
        for (Entry found : all.subList(entries.size(), all.size())) {
            json.put(
                    "explanation",
                    new TreeMap<>(Map.of(
                            "gpu",
                            found.fact(Fact.GPU),
                            "mode",
                            found.fact(Fact.DECLARATION),
                            "splitK",
                            (int) found.figure(Figure.SPLIT_K),
                            "equalShare",
                            found.figure(Figure.EQUAL_SHARE),
                            "summary",
                            found.fact(Fact.SUMMARY))));
            text.append("\nEmulated: ").append(found.fact(Fact.SUMMARY)).append(".\n");
        }
        return new Output(Policy.exitCodeOfWhole(entries), text.toString(), json);
    }

    /** The result's path from the folder that holds the goldens' folder, so that files of one name in two folders stay apart. */
    private String fromProject(String result) {
        Path file = TensorFiles.filesOf(result).stream()
                .findFirst()
                .orElseThrow(() -> new GemmGuardException(Text.quote(result) + ": not a file name"));
        Path project = Path.of(golden.isEmpty() ? Settings.USUAL.get(Setting.GOLDEN) : golden)
                .toAbsolutePath()
                .resolve("..")
                .normalize();
        String fileName = String.valueOf(file.getFileName());
        return project.relativize(file.toAbsolutePath().normalize()).toString().replace('\\', '/')
                + result.substring(result.lastIndexOf(fileName) + fileName.length());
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
