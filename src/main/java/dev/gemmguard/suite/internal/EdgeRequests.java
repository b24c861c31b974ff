package dev.gemmguard.suite.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.formula.PlainForm;
import dev.gemmguard.backend.internal.remote.Peer;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.InputRange;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.operation.internal.formula.HardData;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.check.EdgeReport;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.suite.internal.search.Exploration;
import dev.gemmguard.suite.internal.search.InputTrial;
import dev.gemmguard.suite.internal.shrink.Literals;
import dev.gemmguard.suite.internal.shrink.Shrinker;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.array.Wire;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What the Python package asks about hard data: to draw it, to explore a kernel's edges, and to shrink a failure. */
public final class EdgeRequests {
    private final Session session;
    private final Wire request;
    private final JsonNode fields;

    public EdgeRequests(Session session, Wire request) {
        this.session = session;
        this.request = request;
        fields = request.header();
    }

    /** The entries of the call that stands for the case, and which call that was. */
    public record Explored(List<Entry> entries, int call) {}

    private Edges edges() {
        List<String> without =
                fields.path("without").valueStream().map(JsonNode::asText).toList();
        Edges.requireKnown(
                without,
                Stream.concat(HardData.KINDS.stream(), Stream.of(Edges.KIND)).toList());
        return Edges.without(without, true);
    }

    /** An end that is null is infinite. */
    private static InputRange range(JsonNode ends) {
        return new InputRange(
                ends.path(0).isNumber() ? ends.path(0).asDouble() : Double.NEGATIVE_INFINITY,
                ends.path(1).isNumber() ? ends.path(1).asDouble() : Double.POSITIVE_INFINITY);
    }

    /** One kind of data, for inputs of some shapes. With no formula to go by, edges are as many finite rows as fit. */
    public List<Shaped> draw() {
        List<Node> inputs = new ArrayList<>();
        for (JsonNode shape : fields.path("shapes")) {
            List<Integer> sizes = shape.valueStream().map(JsonNode::asInt).toList();
            inputs.add(Node.input(inputs.size(), "", Domain.REAL, 0, sizes));
        }
        inputs.stream()
                .filter(input -> input.sizes.equals(inputs.get(0).sizes))
                .forEach(input -> input.keepIn(range(fields.path("between"))));
        Edges edges = edges();
        HardData data = new HardData(inputs);
        long seed = fields.path("seed").asLong();
        String kind = fields.path("kind").asText();
        List<Dense> drawn = kind.equals(Edges.KIND)
                ? data.drawEdges(edges, seed)
                : data.draw(Names.find("kind of values", kind, data.kinds(), name -> name), seed, true);
        return IntStream.range(0, drawn.size())
                .mapToObj(at -> Shaped.of(inputs.get(at).sizes, drawn.get(at)))
                .toList();
    }

    /** The request is a check of a traced function on normal values. The asker makes one more for each set of inputs. */
    public Explored explore(Peer asker) {
        Requests first = new Requests(session, request);
        FileOperation.Fitted fitted = first.fit();
        FormulaLayer formula = (FormulaLayer) fitted.computation();
        JsonNode varied = fields.path("varied");
        List<Node> inputs = formula.inputNodes();
        List<Integer> sent = IntStream.range(0, inputs.size())
                .filter(input -> varied.has(inputs.get(input).toString()))
                .boxed()
                .toList();
        sent.forEach(input ->
                inputs.get(input).keepIn(range(varied.path(inputs.get(input).toString()))));
        List<String> names =
                sent.stream().map(input -> inputs.get(input).toString()).toList();

        IdentityHashMap<Attempt, Wire> replies = new IdentityHashMap<>();
        InputTrial trial = given -> {
            Wire reply = asker.exchange(
                    Map.of("request", "run", "names", names),
                    sent.stream().map(given::get).toList());
            Optional<Attempt> attempt = attempt(given, reply, false);
            attempt.filter(made -> replies.isEmpty() || made.outcome() != Outcome.PASSED)
                    .ifPresent(made -> replies.put(made, reply));
            return attempt;
        };
        Recipe mode = new ResultTypes(fields, fitted).mode(0);
        Optional<Exploration.Found> found = sent.isEmpty()
                ? Optional.empty()
                : Exploration.run(
                        formula,
                        fitted.inputs(),
                        mode,
                        fitted.files().get(sent.get(0)).format().orElse(FloatFormat.FP32),
                        input -> varied.has(input.toString()),
                        edges(),
                        trial);
        return found.map(each -> record(Objects.requireNonNull(replies.get(each.attempt())), each, mode))
                .orElseGet(() -> new Explored(first.compare(), -1));
    }

    private Explored record(Wire reply, Exploration.Found found, Recipe mode) {
        Requests chosen = new Requests(session, reply);
        List<Entry> entries = found.attempt().results().isEmpty()
                ? List.of(chosen.misbehaved(
                        Stream.concat(Stream.of(found.attempt().way()), found.advice().stream())
                                .toList()))
                : chosen.compare(Optional.of(EdgeReport.of(found, mode)));
        return new Explored(entries, reply.header().path("call").asInt());
    }

    /** The request's tensors are the arguments of a call that has failed. */
    public Optional<String> shrink(Peer asker) {
        List<String> names = request.tensors().stream().map(Stored::label).toList();
        List<Literals.Variable> variables = request.tensors().stream()
                .map(tensor -> new Literals.Variable(
                        tensor.label(),
                        fields.path("types").path(tensor.label()).asText(),
                        tensor.format().isEmpty(),
                        tensor.format().orElse(FloatFormat.FP64)))
                .toList();
        Function<List<Shaped>, Wire> ask = given -> asker.exchange(Map.of("request", "run", "names", names), given);
        List<Shaped> arguments = request.tensors().stream()
                .map(tensor -> new Shaped(tensor.sizes(), tensor.values()))
                .toList();
        return attempt(arguments, ask.apply(arguments), false)
                .flatMap(failure -> Shrinker.example(
                        failure, given -> attempt(given, ask.apply(given), true), variables, Literals.PYTHON));
    }

    private Optional<Attempt> attempt(List<Shaped> shown, Wire reply, boolean mustBeFair) {
        JsonNode header = reply.header();
        if (header.has("refused")) {
            return Optional.empty();
        }
        if (header.has("findings")) {
            return Optional.of(
                    Attempt.misbehaved(shown, header.path("findings").path(0).asText()));
        }
        FileOperation.Fitted fitted;
        try {
            fitted = new Requests(session, reply).fit();
        } catch (GemmGuardException noFormula) {
            // The reference took another way on these inputs, which no formula states.
            return Optional.empty();
        }
        ResultTypes types = new ResultTypes(header, fitted);
        FormulaLayer formula = (FormulaLayer) fitted.computation();
        if (mustBeFair && !new PlainForm(formula, types.mode(0)).worksOn(fitted.inputs())) {
            return Optional.empty();
        }
        String subject = header.path("subject").asText();
        return Optional.of(Attempt.judged(
                shown,
                formula,
                fitted.inputs(),
                fitted.results(),
                types::mode,
                mode -> session.profile.tolerance(mode, subject, formula.depth())));
    }
}
