package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Recurrent layers, unrolled token by token. An instance runs one direction. */
final class Recurrences {
    static final Map<String, Operator> ALL = new Operator.Table()
            .several("RNN", call -> layer(call, Cell.PLAIN))
            .several("GRU", call -> layer(call, Cell.GATED))
            .several("LSTM", call -> layer(call, Cell.WITH_MEMORY))
            .build();

    /** The activations that have no parameters. */
    private static final Set<String> ACTIVATIONS = Set.of("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh");

    private enum Cell {
        PLAIN(1, "Tanh"),
        GATED(1, "Sigmoid Tanh"),
        WITH_MEMORY(2, "Sigmoid Tanh Tanh");

        final int states;
        final String usualActivations;

        Cell(int states, String usualActivations) {
            this.states = states;
            this.usualActivations = usualActivations;
        }
    }

    private final OperatorCall call;
    private final Cell cell;
    private final int direction;
    private final int width;
    private final List<String> activations;
    private final Node recurrent;

    private Recurrences(OperatorCall call, Cell cell, int direction) {
        this.call = call;
        this.cell = cell;
        this.direction = direction;
        width = call.input(2).length();
        List<String> usual = List.of(cell.usualActivations.split(" ", -1));
        activations = call.attribute("activations", String.class)
                .map(names ->
                        List.of(names.split(" ", -1)).subList(direction * usual.size(), (direction + 1) * usual.size()))
                .orElse(usual);
        activations.forEach(name -> call.require(ACTIVATIONS.contains(name), "the activation " + Text.quote(name)));
        recurrent = Moves.transpose(own(call.input(2)));
    }

    /** The state after every token, and then each last state. */
    private static List<Node> layer(OperatorCall call, Cell cell) {
        call.requireUsual("input_forget", 0);
        call.require(
                call.optional(4)
                        .map(lengths -> Collections.min(call.integers(lengths)) > 0)
                        .orElse(true),
                "a sequence of no tokens, which engines disagree on,");
        String order = call.text("direction", "forward");
        List<List<Node>> runs = IntStream.range(0, order.equals("bidirectional") ? 2 : 1)
                .mapToObj(direction ->
                        new Recurrences(call, cell, direction).run(direction == 1 || order.equals("reverse")))
                .toList();
        IntFunction<Node> stacked = output -> Moves.join(
                0, runs.stream().map(run -> Moves.unsqueeze(run.get(output), 0)).toList());
        Node all = Moves.permute(stacked.apply(0), call.flag("layout") ? List.of(2, 1, 0, 3) : List.of(1, 0, 2, 3));
        return Stream.concat(
                        Stream.of(all),
                        IntStream.rangeClosed(1, cell.states).mapToObj(state -> laidOut(call, stacked.apply(state))))
                .toList();
    }

    /** To or from the layout that has the batch first. */
    private static Node laidOut(OperatorCall call, Node x) {
        return call.flag("layout") ? Moves.swap(x, 0, 1) : x;
    }

    private static Node at(Node x, int place) {
        return Moves.squeeze(Moves.slice(x, 0, place, place + 1), 0);
    }

    private Node own(Node ofDirections) {
        return at(ofDirections, direction);
    }

    private Node gate(Node gates, int gate) {
        return Moves.slice(gates, -1, gate * width, (gate + 1) * width);
    }

    private Node activated(int activation, Node x) {
        return call.stored(call.standard(activations.get(activation), Map.of(), List.of(call.stored(x))));
    }

    /** The first half of the bias belongs to the input's product, and the second to the state's. */
    private Optional<Node> bias(int half) {
        return call.optional(3).map(both -> at(Moves.reshape(own(both), 2, -1), half));
    }

    private List<Node> run(boolean isBackward) {
        Node x = laidOut(call, call.x());
        Node product = call.stored(x.matmul(Moves.transpose(own(call.input(1)))));
        Node fromInput = bias(0).map(product::plus).orElse(product);
        Node zeros = Moves.expand(Node.of(0), List.of(x.size(1), width)).real();
        List<Node> states = IntStream.range(0, cell.states)
                .mapToObj(state -> call.optional(5 + state)
                        .map(given -> own(laidOut(call, given)))
                        .orElse(zeros))
                .toList();
        List<Node> outputs = new ArrayList<>(Collections.nCopies(x.size(0), zeros));
        for (int step = 0; step < x.size(0); step++) {
            int token = isBackward ? x.size(0) - 1 - step : step;
            List<Node> before = states;
            List<Node> next = next(at(fromInput, token), before);
            states = IntStream.range(0, cell.states)
                    .mapToObj(state -> unlessEnded(token, call.stored(next.get(state)), before.get(state)))
                    .toList();
            outputs.set(token, Moves.unsqueeze(unlessEnded(token, states.get(0), zeros), 0));
        }
        return Stream.concat(Stream.of(Moves.join(0, outputs)), states.stream()).toList();
    }

    private Node unlessEnded(int token, Node within, Node beyond) {
        return call.optional(4)
                .map(lengths ->
                        Node.of(token).less(Moves.unsqueeze(lengths, -1)).choose(within, beyond))
                .orElse(within);
    }

    /** A state's part in the gates from one up to but excluding another. */
    private Node fromState(Node state, int from, int to) {
        UnaryOperator<Node> gates = all -> Moves.slice(all, -1, from * width, to * width);
        Node product = call.stored(state.matmul(gates.apply(recurrent)));
        return bias(1).map(gates).map(product::plus).orElse(product);
    }

    private List<Node> next(Node fromInput, List<Node> states) {
        Node hidden = states.get(0);
        return switch (cell) {
            case PLAIN -> List.of(activated(0, fromInput.plus(fromState(hidden, 0, 1))));
            case GATED -> List.of(gated(fromInput, hidden));
            case WITH_MEMORY -> withMemory(fromInput.plus(fromState(hidden, 0, 4)), states.get(1));
        };
    }

    /** The gates are update, reset and candidate. */
    private Node gated(Node fromInput, Node hidden) {
        Node gates = activated(0, Moves.slice(fromInput, -1, 0, 2 * width).plus(fromState(hidden, 0, 2)));
        Node update = gate(gates, 0);
        Node reset = gate(gates, 1);
        Node recalled = call.flag("linear_before_reset")
                ? reset.times(fromState(hidden, 2, 3))
                : fromState(call.stored(reset.times(hidden)), 2, 3);
        Node candidate = activated(1, gate(fromInput, 2).plus(recalled));
        return Node.of(1).minus(update).times(candidate).plus(update.times(hidden));
    }

    /** The gates are input, output, forget and candidate. */
    private List<Node> withMemory(Node gates, Node memory) {
        Node next = peeping(gates, 2, memory)
                .times(memory)
                .plus(peeping(gates, 0, memory).times(activated(1, gate(gates, 3))));
        return List.of(peeping(gates, 1, next).times(activated(2, next)), next);
    }

    /** A gate, which may also see the memory. */
    private Node peeping(Node gates, int gate, Node memory) {
        Node plain = gate(gates, gate);
        return activated(
                0,
                call.optional(7)
                        .map(holes -> plain.plus(gate(own(holes), gate).times(memory)))
                        .orElse(plain));
    }
}
