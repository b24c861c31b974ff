package dev.gemmguard.suite.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.internal.remote.Peer;
import dev.gemmguard.backend.internal.remote.RemoteGemm;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.formula.internal.onnx.TracedFunction;
import dev.gemmguard.golden.internal.Goldens;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.formula.ModelFile;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.operation.internal.table.OperationRow;
import dev.gemmguard.operation.internal.table.Operations;
import dev.gemmguard.operation.internal.table.Option;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.advice.Advised;
import dev.gemmguard.suite.internal.advice.Advisor;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.EdgeReport;
import dev.gemmguard.suite.internal.check.HandedIn;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.suite.internal.check.Problem;
import dev.gemmguard.suite.internal.check.RunnableModel;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.files.FileAdvice;
import dev.gemmguard.suite.internal.files.FileCheck;
import dev.gemmguard.suite.internal.files.FileDecoder;
import dev.gemmguard.suite.internal.files.FileLayer;
import dev.gemmguard.suite.internal.files.FileModel;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.suite.internal.files.FileScales;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.array.Wire;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What the Python package asks of the engine. Each request's tensors come with it, or are named as files. */
public final class Requests {
    private final Session session;
    private final Wire request;
    private final JsonNode fields;

    public Requests(Session session, Wire request) {
        this.session = session;
        this.request = request;
        fields = request.header();
    }

    private Optional<String> text(String key) {
        return Optional.of(fields.path(key)).filter(JsonNode::isTextual).map(JsonNode::asText);
    }

    private Optional<Integer> sent(String name) {
        return IntStream.range(0, request.tensors().size())
                .boxed()
                .filter(index -> request.tensors().get(index).label().equals(name))
                .findFirst();
    }

    private Optional<MatrixFile> tensor(String name) {
        return sent(name)
                .map(request.tensors()::get)
                .map(MatrixFile::holding)
                .or(() -> Optional.of(fields.path("files").path(name))
                        .filter(JsonNode::isTextual)
                        .map(file -> TensorFiles.open(file.asText())));
    }

    /** An option that adds an input is given by its tensor's role. */
    private Map<String, String> options(OperationRow row) {
        Map<String, String> options = new HashMap<>();
        for (Map.Entry<String, JsonNode> option : fields.path("options").properties()) {
            options.put(option.getKey(), option.getValue().asText());
        }
        for (Option<?> option : row.optionsIn(Option.Front.TENSORS)) {
            if (option.takes() == Option.Takes.TENSOR && roles().contains(option.name())) {
                options.put(option.name(), "");
            }
        }
        return options;
    }

    private List<String> roles() {
        return fields.path("roles").valueStream().map(JsonNode::asText).toList();
    }

    private String operation() {
        return fields.path("operation").asText();
    }

    FileOperation.Fitted fit() {
        if (fields.has("program")) {
            return FileCheck.fit(session, tracedModel(), operands());
        }
        if (fields.has("checkpoint")) {
            return FileCheck.fit(session, decoder(), operands());
        }
        OperationRow row = Operations.ofTensors(operation());
        FileLayer layer = FileLayer.of(row, options(row), List.of(scales("a"), scales("b")));
        return withAlphaAndBeta(FileCheck.fit(session, layer, operands()));
    }

    private FileDecoder decoder() {
        List<String> roles = roles();
        int inputs = roles.size() - fields.path("results").asInt();
        return FileDecoder.read(
                Path.of(fields.path("checkpoint").asText()),
                roles.subList(0, inputs),
                roles.subList(inputs, roles.size()),
                step -> {});
    }

    private FileModel tracedModel() {
        List<String> roles = roles();
        List<String> inputs =
                roles.subList(0, roles.size() - fields.path("results").asInt());
        List<Program.Port> ports = inputs.stream()
                .map(name -> new Program.Port(name, request.type(sent(name).orElseThrow()), Optional.empty()))
                .toList();
        return new FileModel(
                operation(),
                TracedFunction.read(operation(), ports, fields.path("program")),
                inputs,
                roles.subList(inputs.size(), roles.size()),
                false);
    }

    private FileScales scales(String operand) {
        return new FileScales(
                operand, tensor(operand + "_scale"), text(operand + "_block").flatMap(Size::parse));
    }

    /** BLAS's alpha multiplies the first operand, and its beta the bias, which is the third input. */
    private FileOperation.Fitted withAlphaAndBeta(FileOperation.Fitted fitted) {
        List<Dense> inputs = new ArrayList<>(fitted.inputs());
        multiply(inputs, 0, fields.path("alpha").asDouble(1));
        multiply(inputs, 2, fields.path("beta").asDouble(1));
        return new FileOperation.Fitted(fitted.computation(), inputs, fitted.results(), fitted.files());
    }

    private static void multiply(List<Dense> inputs, int input, double factor) {
        if (factor != 1 && input < inputs.size()) {
            inputs.set(input, inputs.get(input).map(true, value -> value * factor));
        }
    }

    /** The budget's entry, and the golden's if there is one to meet. */
    public List<Entry> compare() {
        return compare(Optional.of(EdgeReport.HANDED_OUT)
                .filter(unused -> fields.path("onEdges").asBoolean()));
    }

    List<Entry> compare(Optional<EdgeReport> edges) {
        FileOperation.Fitted fitted = fit();
        ResultTypes types = new ResultTypes(fields, fitted);
        List<String> wrongTypes = types.faults();
        if (!wrongTypes.isEmpty()) {
            return List.of(misbehaved(wrongTypes));
        }
        boolean withGolden = withGolden();
        Commands commands = commands();
        Optional<String> name = withGolden
                ? text("name").map(given -> goldenName(given + " " + fitted.computation(), fitted))
                : Optional.empty();

        Problem problem = fitted.problem(name, session);
        edges.ifPresent(problem::foundAmongEdges);
        return AccuracyCheck.of(
                        session,
                        IntStream.range(0, fitted.results().size())
                                .mapToObj(result -> Subject.recorded(
                                        text("subject").orElse("result"), types.mode(result), commands))
                                .toList(),
                        problem,
                        fitted.handedIn(types::undeclared, circumstances()))
                .entries(withGolden);
    }

    private boolean withGolden() {
        return fields.path("golden").isBoolean() ? fields.path("golden").asBoolean() : session.expectsGoldens();
    }

    private Commands commands() {
        String again = text("rerun").orElse("");
        return new Commands() {
            @Override
            public String rerun(String unusedSubject, String unusedMode, String unusedName) {
                return again;
            }

            @Override
            public String record(String unusedSubject, String unusedMode, String unusedName) {
                return (again.isEmpty() ? "pytest" : again) + " --gemmguard-update";
            }

            @Override
            public String environmentOption() {
                return "--gemmguard-environment=";
            }
        };
    }

    /** Judges an ONNX file, which the asker runs through the same pipe. The request's tensors are the inputs, and then any masks. */
    public List<Entry> onnx(Peer asker) {
        ModelFile read = ModelFile.read(Path.of(fields.path("file").asText()));
        Map<String, Shaped> inputs = new HashMap<>();
        Map<String, Shaped> masks = new HashMap<>();
        for (int at = 0; at < request.tensors().size(); at++) {
            Stored tensor = request.tensors().get(at);
            (at < fields.path("inputs").asInt() ? inputs : masks)
                    .put(tensor.label(), new Shaped(tensor.sizes(), tensor.values()));
        }
        Recipe mode = text("mode").map(Recipe::parse).orElse(read.program().isWide() ? Presets.FP64 : Presets.FP32);
        return new RunnableModel(
                        new ModelFile(read.file(), read.program(), read.outputs(), masks),
                        inputs,
                        file -> run(asker, file))
                .check(
                        session,
                        Subject.recorded(text("subject").orElse("result"), mode, commands()),
                        text("name").filter(unused -> withGolden()))
                .entries(withGolden());
    }

    private static List<Dense> run(Peer asker, Path file) {
        Wire reply = asker.exchange(Map.of("request", "run", "file", file.toString()), List.of());
        if (reply.header().has("error")) {
            throw new Subjects.Misbehaved(reply.header().path("error").asText(), null);
        }
        reply.tensors().forEach(Stored::requireExact);
        return reply.tensors().stream().map(Stored::values).toList();
    }

    /** What the asker found wrong with a call, beside its values. */
    public Entry misbehaved() {
        return misbehaved(
                fields.path("findings").valueStream().map(JsonNode::asText).toList());
    }

    Entry misbehaved(List<String> findings) {
        return session.record(new Entry.Builder(
                        Kind.BUDGET,
                        text("subject").orElse("result"),
                        text("mode").orElse(""),
                        text("operation").orElse(""))
                .from(Provenance.HANDED_IN)
                .rerun(text("rerun").orElse(""))
                .findings(findings.stream().map(Finding.Cause.MISBEHAVED::says).toList())
                .build());
    }

    private Set<HandedIn.Circumstance> circumstances() {
        return Stream.of(HandedIn.Circumstance.values())
                .filter(each -> fields.path(Names.camelCase(each)).asBoolean())
                .collect(Collectors.toSet());
    }

    /** A step that a watch saw in a type which the mode does not allow. */
    public Entry narrowStep() {
        Recipe mode = Recipe.parse(fields.path("mode").asText());
        FloatFormat format =
                ElementType.valueOf(fields.path("dtype").asText()).format().orElseThrow();
        String step = fields.path("step").asText();
        return session.record(HandedIn.place(
                        new Entry.Builder(Kind.BUDGET, fields.path("subject").asText(), mode.toString(), step),
                        circumstances())
                .from(Provenance.HANDED_IN)
                .rerun(text("rerun").orElse(""))
                .fact(Fact.LOOKS_LIKE, "a step in " + format)
                .finding(Finding.Cause.ARITHMETIC.says("declared " + mode + ", but " + step + " ran in " + format
                        + HandedIn.underAutocast(circumstances())))
                .diagnosis(
                        List.of(
                                "Keep that step in float32, or give its layer a mode with a 16-bit output, such as bf16-out16, in layers=."))
                .build());
    }

    private String goldenName(String name, FileOperation.Fitted fitted) {
        return fields.path("unordered").asBoolean()
                ? Goldens.byInputs(name, Snapshot.of(fitted.computation(), fitted.inputs()))
                : name;
    }

    /** Probes the asker's own function, through the same pipe. Without an expected mode, nothing is recorded. */
    public Engine.Probed probe(Peer asker) {
        Lowering operation = LayerParser.parseShape(fields.path("shape").asText());
        Optional<Recipe> expected = text("mode").map(Recipe::parse);
        Gemm kernel = new RemoteGemm(
                () -> asker, Optional.empty(), List.of("batch", "conv2d"), Provenance.OWN_CODE, Optional.empty());
        Subject subject = Subject.of(
                text("subject").orElse("kernel"), Kernel.of(kernel), expected.orElse(Presets.FP32), Commands.NONE);
        Measured measured = subject.probe(operation);
        Entry.Builder entry = subject.entry(Kind.PROBE, operation.toString());
        return new Engine.Probed(
                expected.map(mode -> session.record(
                                ProbeCheck.describe(entry, mode, measured).build()))
                        .orElseGet(() -> entry.notes(measured.limits())
                                .skipped(Outcome.MEASURED_ONLY, "measured only: no mode was expected")
                                .build()),
                measured);
    }

    /** On two operands, or on those of a watched layer. */
    public Advised advise() {
        Advisor.Question question = new Advisor.Question(
                Card.parse(fields.path("gpu").asText()),
                fields.path("bits").asDouble(),
                fields.path("modes")
                        .valueStream()
                        .map(mode -> Recipe.parse(mode.asText()))
                        .toList(),
                text("backend").map(Backends::named).map(Engine::available));
        if (sent("result").isEmpty()) {
            return FileAdvice.of(question, Operations.ofTensors(operation()), operands());
        }
        FileOperation.Fitted fitted = fit();
        return Advisor.advise(question, fitted.computation(), fitted.inputs());
    }

    private List<MatrixFile> operands() {
        return roles().stream().flatMap(role -> tensor(role).stream()).toList();
    }

    /** Something that a watch could not see, which belongs in the report. */
    public Entry unseen() {
        return session.record(
                new Entry.Builder(Kind.AVAILABILITY, fields.path("subject").asText(), "", "")
                        .skipped(Outcome.NOT_APPLICABLE, fields.path("reason").asText())
                        .build());
    }
}
