package dev.gemmguard.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.internal.remote.Peer;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Shutdown;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.report.internal.FailureGroup;
import dev.gemmguard.report.internal.Hints;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.report.internal.Warnings;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.EdgeRequests;
import dev.gemmguard.suite.internal.Engine;
import dev.gemmguard.suite.internal.Requests;
import dev.gemmguard.suite.internal.advice.Advised;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.WarmUp;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.array.Wire;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;

/** The JVM behind the Python package. Its messages are private to that package, which carries its own copy of this jar. */
@Command(name = "serve", hidden = true)
final class ServeCommand implements Callable<Integer>, Peer {
    private final InputStream in = new BufferedInputStream(System.in);
    private final OutputStream out = new BufferedOutputStream(System.out);
    private final Map<Settings, Session> sessions = new HashMap<>();
    private Ledger ledger = new Ledger();
    private List<Shaped> replied = List.of();
    private Optional<Shutdown> interruption = Optional.empty();
    private Optional<ReportFolder> reports = Optional.empty();

    @Override
    public Integer call() throws IOException {
        System.setOut(System.err);
        WarmUp.run();
        Wire.write(out, Map.of("version", Run.version()), List.of());
        for (Optional<Wire> request = Wire.read(in); request.isPresent(); request = Wire.read(in)) {
            Wire.write(out, reply(request.get()), replied);
            replied = List.of();
        }
        return Policy.PASSED;
    }

    private Map<String, Object> reply(Wire request) {
        try {
            if (request.header().has("settings") && !isReported(request.header())) {
                // Nothing will be published, and a long training run must not fill the heap.
                ledger.clear();
            }
            return answer(request);
        } catch (GemmGuardException | Subjects.Misbehaved e) {
            if (isReported(request.header()) && request.header().has("subject")) {
                ledger.addError(request.header().path("subject").asText(), e);
            }
            return Map.of("error", String.valueOf(e.getMessage()));
        }
    }

    private static boolean isReported(JsonNode fields) {
        return fields.path("settings").has(Setting.RUN.key());
    }

    private Map<String, Object> answer(Wire request) {
        JsonNode fields = request.header();
        JsonNode given = fields.path("settings");
        Settings settings = Settings.from(
                key -> Optional.of(given.path(key)).filter(JsonNode::isTextual).map(JsonNode::asText),
                given.propertyStream().map(Map.Entry::getKey).toList());
        Session session = sessions.computeIfAbsent(settings, unused -> new Session(settings, ledger));
        Requests requests = new Requests(session, request);
        String run = settings.get(Setting.RUN);
        return switch (fields.path("request").asText()) {
            case "compare" -> describe(requests.compare());
            case "validate" -> {
                Recipe mode = Recipe.parse(fields.path("mode").asText());
                int stepBits = Math.min(mode.output().bits(), mode.stepFormat().bits());
                yield Map.of(
                        "gpu",
                        Card.parse(fields.path("gpu").asText()).toString(),
                        "stepBits",
                        stepBits,
                        "operandBits",
                        Math.min(mode.a().bits(), mode.b().bits()),
                        "stepMode",
                        mode.ofFormulas().toString(),
                        "storedBits",
                        Stream.of(mode.a(), mode.b())
                                .filter(input -> input.format() != FloatFormat.TF32)
                                .mapToInt(Input::bits)
                                .reduce(stepBits, Math::min));
            }
            case "narrow-step" -> describe(List.of(requests.narrowStep()));

            case "advise" -> {
                try (Scope unused = Scope.ofRun(() -> settings)) {
                    Advised advised = requests.advise();
                    Map<String, Object> json = advised.json();
                    json.put("message", advised.toString());
                    yield json;
                }
            }
            case "draw" -> {
                replied = new EdgeRequests(session, request).draw();
                yield Map.of();
            }
            case "explore" -> {
                EdgeRequests.Explored explored = new EdgeRequests(session, request).explore(this);
                Map<String, Object> json = describe(explored.entries());
                json.put("call", explored.call());
                yield json;
            }
            case "shrink" ->
                Map.of(
                        "example",
                        new EdgeRequests(session, request)
                                .shrink(this)
                                .map(Entry::exampleLines)
                                .orElse(List.of()));
            case "refuse" -> throw new GemmGuardException(fields.path("reason").asText());
            case "contribute" -> {
                new ReportFolder(settings.path(Setting.REPORTS)).contribute(run, Run.of(settings, ledger));
                ledger.clear();
                yield Map.of();
            }
            case "compare-aside" -> describe(new Requests(new Session(settings, new Ledger()), request).compare());
            case "onnx" -> describe(requests.onnx(this));
            case "misbehaved" -> describe(List.of(requests.misbehaved()));
            case "unseen" -> describe(List.of(requests.unseen()));
            case "probe" -> {
                Engine.Probed probed = requests.probe(this);
                Map<String, Object> json =
                        ProbeCommand.describe(new LinkedHashMap<>(), probed).json();
                json.put("message", probed.entry().toString());
                yield json;
            }
            case "begin" -> {
                ledger = new Ledger();
                sessions.clear();
                reports = Optional.of(new ReportFolder(settings.path(Setting.REPORTS)));
                reports.get().begin(run);
                interruption.ifPresent(Shutdown::close);
                interruption = Optional.of(reports.get().keepOnInterrupt(run, settings, ledger));
                yield Map.of();
            }
            case "publish" -> {
                interruption.ifPresent(Shutdown::close);
                Run whole = reports.orElseThrow().publish(run, Run.of(settings, ledger));
                List<String> lines = new ArrayList<>(
                        settings.isOn(Setting.UPDATE) ? session.updateSummary(whole.entries()) : List.of());
                Warnings.of(whole.entries()).forEach(warning -> lines.add("GemmGuard warns: " + warning));
                boolean decidedNothing = Policy.decidedNothing(whole.entries());
                if (decidedNothing) {
                    lines.add("GemmGuard decided no check, so this session does not pass.");
                }
                FailureGroup.of(whole.entries()).forEach(cause -> lines.add("GemmGuard found: " + cause));
                lines.add("GemmGuard checks: " + whole.counts() + ". Report: "
                        + settings.path(Setting.REPORTS).resolve(ReportFolder.HTML));
                yield Map.of("lines", lines, "decidedNothing", decidedNothing);
            }
            default -> throw new GemmGuardException("this jar knows no request " + fields.path("request"));
        };
    }

    /** The budget's entry, with the weightiest outcome of all. */
    private Map<String, Object> describe(List<Entry> entries) {
        Map<String, Object> json = RunJson.of(entries.get(0));
        json.put("status", Policy.overall(entries).status().toString());
        json.put("message", Policy.message(entries));
        json.put("advice", Hints.advice(entries));
        return json;
    }

    @Override
    public Wire exchange(Map<String, ?> request, List<Shaped> tensors) {
        try {
            Wire.write(out, request, tensors);
            return Wire.read(in).orElseThrow(EOFException::new);
        } catch (IOException e) {
            throw new GemmGuardException("Python went away while it was to run something", e);
        }
    }
}
