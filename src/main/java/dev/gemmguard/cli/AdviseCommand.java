package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.operation.internal.table.Operations;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.Engine;
import dev.gemmguard.suite.internal.advice.Advised;
import dev.gemmguard.suite.internal.advice.Advisor;
import dev.gemmguard.suite.internal.advice.DecoderAdvice;
import dev.gemmguard.suite.internal.advice.ModePlan;
import dev.gemmguard.suite.internal.advice.Planner;
import dev.gemmguard.suite.internal.files.FileAdvice;
import dev.gemmguard.suite.internal.files.FileDecoder;
import dev.gemmguard.suite.internal.files.FileModel;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.suite.internal.files.MeasuredOutputs;
import dev.gemmguard.suite.internal.files.Twin;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "advise",
        description =
                "Gives each mode's error, memory and speed-up on your own tensors, and recommends the fastest that is accurate enough.")
@SuppressWarnings("NullAway.Init")
final class AdviseCommand extends BaseCommand {
    @Parameters(paramLabel = "FILE", description = "A and B; or a weight alone, such as model.safetensors:LAYER.")
    private List<String> files = new ArrayList<>();

    @Mixin
    private ModelOptions modelOptions = new ModelOptions();

    @Option(
            names = "--twin",
            paramLabel = "MODEL",
            order = 7,
            description = "Plan nothing, and measure this quantised twin of the model.")
    private @Nullable Path twin;

    @Option(
            names = "--reports",
            paramLabel = "DIR",
            order = 8,
            description = "Where a model's report goes. Default: ${DEFAULT-VALUE}.")
    private Path reports = Path.of("target", "gemmguard-plan");

    @Option(
            names = "--bits",
            paramLabel = "N",
            required = true,
            description = "The effective bits to keep. Ten are about three decimal digits.")
    private double bits;

    @Option(
            names = "--gpu",
            paramLabel = "GPU",
            description = "One of ${COMPLETION-CANDIDATES}. Default: ${DEFAULT-VALUE}.")
    private Card card = Card.H100;

    @Option(
            names = "--mode",
            paramLabel = "M",
            split = ",",
            description = "Only these modes. Default: all that the card has, and the usual quantised ones.")
    private List<DeclaredMode> modes = new ArrayList<>();

    @Option(names = "--op", paramLabel = "OP", description = "matmul, the default, or linear, which takes B as n by k.")
    private String op = "matmul";

    @Option(names = "--backend", paramLabel = "B", description = "Run and time the modes that this back end has.")
    private @Nullable String backend;

    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    List<Path> outputs() {
        return modelOptions.model == null ? List.of() : new ReportFolder(reports).files();
    }

    private Advisor.Question question() {
        return new Advisor.Question(
                card,
                bits,
                modes.stream().map(Handles::open).toList(),
                Optional.ofNullable(backend).map(Backends::named).map(Engine::available));
    }

    private List<Stored> inputs(FileOperation model) {
        if (backend != null || (twin != null && !modes.isEmpty())) {
            throw new GemmGuardException("--model takes no --backend, and --twin no --mode");
        }
        return modelOptions.files(List.of()).stream()
                .map(TensorFiles::open)
                .map(model::load)
                .toList();
    }

    private Output costs(FileDecoder model, Progress progress) {
        List<Stored> inputs = inputs(model);
        BoundProgram bound = model.bind(inputs);
        Consumer<String> reading = step -> progress.doing("running the twin's " + step);
        DecoderAdvice advice = twin == null
                ? DecoderAdvice.ofModes(bound, question())
                : DecoderAdvice.ofTwin(
                        bound,
                        FileDecoder.read(twin, model.inputs(), List.of(), reading)
                                .bind(inputs),
                        bits);
        Map<String, Object> json = document();
        json.putAll(advice.json());
        return new Output(advice.isMet() ? Policy.PASSED : Policy.FINDING, advice + "\n", json);
    }

    private Output plan(FileModel model, Progress progress) {
        List<Stored> inputs = inputs(model);
        Advisor.Question question = question();
        Consumer<String> starting = step -> progress.doing("trying " + step);
        MeasuredOutputs measured = MeasuredOutputs.of(model, inputs);
        ModePlan plan = (twin == null
                        ? Planner.plan(question, measured.model().bind(inputs), starting)
                        : Twin.measure(
                                measured.model(),
                                measured.alike(FileModel.read(twin, model.inputs(), List.of()), inputs),
                                inputs,
                                bits,
                                starting))
                .noting(measured.notes());
        new ReportFolder(reports).write(Run.of(Settings.USUAL, List.of(), plan.entries()), List.of());
        Map<String, Object> json = document();
        json.putAll(plan.json());
        return new Output(
                plan.isMet() ? Policy.PASSED : Policy.FINDING,
                plan + "\nReport: " + reports.resolve(ReportFolder.HTML) + "\n",
                json);
    }

    @Override
    Output run(Progress progress) {
        Optional<FileOperation> model = modelOptions.read(List.of(), files, progress);
        if (model.isPresent()) {
            return model.get() instanceof FileDecoder decoder
                    ? costs(decoder, progress)
                    : plan((FileModel) model.get(), progress);
        }
        if (twin != null) {
            throw new GemmGuardException("--twin needs --model");
        }
        if (files.isEmpty() || files.size() > 2) {
            throw new GemmGuardException(
                    "advise takes A and B, a weight alone, or --model, but got " + files.size() + " files");
        }
        open(backendOptions.apply(Settings.USUAL));
        progress.doing("trying each mode on " + String.join(" and ", files));
        Advised advised = FileAdvice.of(
                question(),
                Operations.ofTensors(op),
                files.stream().map(TensorFiles::open).toList());
        Map<String, Object> json = document();
        json.put("gpu", card.toString());
        json.putAll(advised.json());
        return new Output(advised.recommended().isPresent() ? Policy.PASSED : Policy.FINDING, advised + "\n", json);
    }
}
