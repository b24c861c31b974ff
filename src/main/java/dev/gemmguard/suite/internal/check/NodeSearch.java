package dev.gemmguard.suite.internal.check;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Outcome;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the node at which an engine goes wrong. It exposes a few values at a time, because an engine fuses no steps across an
 * output, and the fault may lie in a fusion.
 */
final class NodeSearch {
    private static final int AT_ONCE = 7;

    /** The node is known only if the search came down to one. Then so is the check of its own result. */
    record Place(String words, Optional<String> node, Optional<Entry> ofNode) {
        Place(String words) {
            this(words, Optional.empty(), Optional.empty());
        }

        void addTo(Entry.Builder entry) {
            entry.diagnosis(List.of(words));
            node.ifPresent(name -> entry.fact(Fact.STEP, name));
            ofNode.ifPresent(own -> {
                entry.diagnosis(own.diagnosis());
                Stream.of(Fact.LOOKS_LIKE, Fact.MEASURED, Fact.DECLARATION)
                        .filter(own::has)
                        .forEach(fact -> entry.fact(fact, own.fact(fact)));
            });
        }
    }

    private record Failing(String value, Entry entry) {}

    private final RunnableModel model;
    private final Session session;
    private final Subject subject;
    private final Program program;
    private final Map<String, Program.Instruction> makers = new HashMap<>();

    /** Values that have been exposed and did not fail. Later ones are judged against the engine's values of these. */
    private final Set<String> cleared = new HashSet<>();

    NodeSearch(RunnableModel model, Session session, Subject subject) {
        this.model = model;
        this.session = session;
        this.subject = subject;
        program = model.model().program();
        program.instructions().forEach(each -> each.outputs().forEach(value -> makers.put(value, each)));
    }

    Optional<Place> find() {
        try {
            return Optional.of(search());
        } catch (GemmGuardException | Subjects.Misbehaved e) {
            return Optional.of(new Place("The search for the node stopped: " + e.getMessage()));
        }
    }

    private Place search() {
        Set<String> exposable = exposable();
        List<String> ends = model.model().outputs();
        while (true) {
            Set<String> behind = behind(ends);
            List<String> last = ends;
            List<String> open = program.values().stream()
                    .filter(value -> behind.contains(value)
                            && exposable.contains(value)
                            && !cleared.contains(value)
                            && !last.contains(value))
                    .toList();
            List<String> tried = spread(open);
            Optional<Failing> failing = firstFailing(program.values().stream()
                    .filter(value -> behind.contains(value)
                            && (last.contains(value) || tried.contains(value) || cleared.contains(value)))
                    .toList());
            if (failing.isEmpty()) {
                return new Place(
                        "No single node fails once more values are outputs. The fault may lie in steps that the engine fuses, "
                                + (open.isEmpty() ? "" : "from " + node(open.get(0)) + " ") + "up to "
                                + node(ends.get(0)) + ".");
            }
            ends = List.of(failing.get().value());
            if (behind(ends).stream()
                    .noneMatch(value -> exposable.contains(value)
                            && !cleared.contains(value)
                            && !value.equals(failing.get().value()))) {
                Program.Instruction maker =
                        Optional.ofNullable(makers.get(failing.get().value())).orElseThrow();
                return new Place(
                        "The first node that fails on the engine's own inputs is "
                                + node(failing.get().value()) + ".",
                        Optional.of(maker.name()),
                        Optional.of(failing.get().entry()));
            }
        }
    }

    private String node(String value) {
        return Optional.ofNullable(makers.get(value))
                .map(maker -> "'" + maker.name() + "' (" + maker.operator() + ")")
                .orElse(value);
    }

    private static List<String> spread(List<String> values) {
        return values.size() <= AT_ONCE
                ? values
                : IntStream.rangeClosed(1, AT_ONCE)
                        .mapToObj(at -> values.get(at * values.size() / (AT_ONCE + 1)))
                        .toList();
    }

    /** It clears the values before that one. */
    private Optional<Failing> firstFailing(List<String> values) {
        List<Entry> entries = model.exposing(values, session, subject).entriesInOrder();
        int first = entries.stream().map(Entry::outcome).toList().indexOf(Outcome.FAILED);
        cleared.addAll(values.subList(0, Math.max(0, first)));
        return first < 0 ? Optional.empty() : Optional.of(new Failing(values.get(first), entries.get(first)));
    }

    /** The values themselves and those that they come from, back to any that are cleared. */
    private Set<String> behind(List<String> values) {
        Set<String> found = new HashSet<>();
        Deque<String> waiting = new ArrayDeque<>(values);
        while (!waiting.isEmpty()) {
            String value = waiting.pop();
            Program.Instruction maker = makers.get(value);
            if (maker != null && !value.isEmpty() && found.add(value) && !cleared.contains(value)) {
                waiting.addAll(maker.inputs());
            }
        }
        return found;
    }

    /** Real values that are not empty. An engine may fold away those that do not depend on an input. */
    private Set<String> exposable() {
        Set<String> varying = new HashSet<>(model.inputs().keySet());
        for (Program.Instruction each : program.instructions()) {
            if (each.inputs().stream().anyMatch(varying::contains)) {
                each.outputs().stream().filter(value -> !value.isEmpty()).forEach(varying::add);
            }
        }
        List<String> values = new ArrayList<>(behind(model.model().outputs()));
        values.retainAll(varying);
        Set<String> exposable = new HashSet<>();
        List<Node> nodes = BoundProgram.nodes(program, model.inputs(), values);
        for (int at = 0; at < nodes.size(); at++) {
            if (!nodes.get(at).isWhole && nodes.get(at).count() > 0) {
                exposable.add(values.get(at));
            }
        }
        return exposable;
    }
}
