package dev.gemmguard.suite.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.internal.remote.Peer;
import dev.gemmguard.backend.internal.remote.RemoteGemm;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.formula.internal.onnx.TracedFunction;
import dev.gemmguard.golden.internal.Goldens;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.Activation;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.operation.internal.Builtin;
import dev.gemmguard.operation.internal.ConvOptions;
import dev.gemmguard.operation.internal.HardData;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.operation.internal.ModelFile;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Subjects;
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
import dev.gemmguard.suite.internal.check.HandedIn;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.suite.internal.check.RunnableModel;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.files.FileAdvice;
import dev.gemmguard.suite.internal.files.FileCheck;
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
import java.util.OptionalDouble;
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

    private Map<String, String> options() {
        return fields.path("options")
                .propertyStream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, option -> option.getValue().asText()));
    }

    private List<String> roles() {
        return fields.path("roles").valueStream().map(JsonNode::asText).toList();
    }

    private FileOperation.Fitted fit() {
        String operation = fields.path("operation").asText();
        if (fields.has("program")) {
            List<String> inputs =
                    roles().subList(0, roles().size() - fields.path("results").asInt());
            List<Program.Port> ports = inputs.stream()
                    .map(name -> new Program.Port(name, request.type(sent(name).orElseThrow()), Optional.empty()))
                    .toList();
            return FileCheck.fit(
                    session,
                    new FileModel(
                            operation,
                            TracedFunction.read(operation, ports, fields.path("program")),
                            inputs,
                            roles().subList(inputs.size(), roles().size()),
                            false),
                    operands());
        }
        return Builtin.named(Names.find("operation", operation, FileOperation.names(), name -> name))
                .map(builtin -> FileCheck.fit(session, FileOperation.of(builtin, options()), operands()))
                .orElseGet(this::fitLayer);
    }

    private FileOperation.Fitted fitLayer() {
        FileLayer layer = new FileLayer(
                FileLayer.Op.parse(fields.path("operation").asText()),
                ConvOptions.of(option -> Optional.ofNullable(
                        fields.path("convolution").path(option).textValue())),
                Activation.parse(text("activation").orElse("none")),
                Names.find("causal rule", text("causal").orElse("no"), List.of(Attention.Causal.values()), Names::of),
                fields.path("scale").isNumber()
                        ? OptionalDouble.of(fields.path("scale").asDouble())
                        : OptionalDouble.empty(),
                Stream.of("a", "b")
                        .map(operand -> new FileScales(
                                operand,
                                tensor(operand + "_scale"),
                                text(operand + "_block").flatMap(Size::parse)))
                        .toList(),
                options());
        FileOperation.Fitted fitted = FileCheck.fit(session, layer, operands());
        // BLAS's alpha scales the first operand, and its beta the bias.
        List<Dense> inputs = IntStream.range(0, fitted.inputs().size())
                .mapToObj(input -> {
                    double factor = fields.path(input == 0 ? "alpha" : input == 2 ? "beta" : "")
                            .asDouble(1);
                    return factor == 1
                            ? fitted.inputs().get(input)
                            : fitted.inputs().get(input).map(true, value -> value * factor);
                })
                .toList();
        return new FileOperation.Fitted(fitted.computation(), inputs, fitted.results(), fitted.files());
    }

    /** The budget's entry, and the golden's if there is one to meet. */
    public List<Entry> compare() {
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

        return AccuracyCheck.of(
                        session,
                        IntStream.range(0, fitted.results().size())
                                .mapToObj(result -> Subject.recorded(
                                        text("subject").orElse("result"), types.mode(result), commands))
                                .toList(),
                        fitted.problem(name, session),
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

    private Entry misbehaved(List<String> findings) {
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

    /** The hard data of one kind, for inputs of some shapes. */
    public List<Shaped> draw() {
        List<Node> inputs = new ArrayList<>();
        fields.path("shapes")
                .forEach(shape -> inputs.add(Node.input(
                        inputs.size(),
                        "",
                        Domain.REAL,
                        0,
                        shape.valueStream().map(JsonNode::asInt).toList())));
        HardData data = new HardData(inputs);
        List<Dense> drawn = data.draw(
                Names.find("kind of values", fields.path("kind").asText(), data.kinds(), name -> name),
                fields.path("seed").asLong(),
                true);
        return IntStream.range(0, drawn.size())
                .mapToObj(at -> Shaped.of(inputs.get(at).sizes, drawn.get(at)))
                .toList();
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
        Lowering operation = Lowering.parse(fields.path("shape").asText());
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
            return FileAdvice.of(
                    question, FileLayer.Op.parse(fields.path("operation").asText()), operands());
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
