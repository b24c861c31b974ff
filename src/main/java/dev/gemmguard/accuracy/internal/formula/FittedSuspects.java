package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Suspects with something to fit: the value of a constant, or the size of each row's error. */
final class FittedSuspects {
    /** A first step that explains less than this share of the squared error leads nowhere. */
    private static final double PROMISING = 0.25;

    /** A rounder value is named if it leaves at most this many times the squared error. */
    private static final double AS_GOOD = 1.5;

    /** Among fewer elements, a fitted factor explains much by chance. */
    private static final int SHORTEST_ROW = 8;

    /** A plain loop is the worst order of addition. Others err by down to this share of its error, and chance by up to the next. */
    private static final double LEAST_OF_A_LOOP = 1.0 / 64;

    private static final double MOST_OF_A_LOOP = 4;

    private final Trials trials;
    private final double[] errors;
    private final WrittenSteps parts;

    FittedSuspects(Trials trials, WrittenSteps parts) {
        this.parts = parts;
        this.trials = trials;
        errors = trials.witnesses.errors;
    }

    /** A number that a step adds, such as an epsilon, or multiplies or divides by. */
    Stream<Hypothesis> constants() {
        Map<Double, List<Node>> users = new LinkedHashMap<>();
        for (Node node : trials.steps) {
            if (!node.isWhole && node.op instanceof Op.Apply && errors.length >= SHORTEST_ROW) {
                node.args.stream()
                        .flatMap(arg -> arg.number().stream())
                        .forEach(value -> users.computeIfAbsent(value, unused -> new ArrayList<>())
                                .add(node));
            }
        }
        // Each layer has an epsilon of its own, so those are also tried one by one.
        Stream<Map.Entry<Double, List<Node>>> alone = users.entrySet().stream()
                .filter(same -> same.getValue().size() > 1 && Math.abs(same.getKey()) < Node.EPSILON)
                .flatMap(same -> same.getValue().stream().map(node -> Map.entry(same.getKey(), List.of(node))));
        return Stream.of(List.copyOf(users.entrySet()), alone.toList())
                .flatMap(all -> trials.likeliest(
                        all,
                        same -> same.getValue().stream()
                                .map(node -> trials.agreement(
                                        node, replacing(same.getKey(), ConstantFit.firstGuess(same.getKey()))))
                                .reduce(Trials.Agreement::plus)
                                .orElseThrow()
                                .ofAnySize()))
                .flatMap(same -> fit(same.getValue(), same.getKey()).stream());
    }

    private static UnaryOperator<Node> replacing(double declared, double value) {
        return node -> node.on(
                node.args.stream()
                        .map(arg -> arg.number().equals(Optional.of(declared))
                                ? Moves.reshape(Node.of(value), arg.sizes)
                                : arg)
                        .toList(),
                node.sizes);
    }

    private Optional<Hypothesis> fit(List<Node> at, double declared) {
        OptionalDouble fitted = ConstantFit.of(
                trials.witnesses,
                declared,
                ConstantFit.firstGuess(declared),
                PROMISING,
                AS_GOOD,
                value -> trials.exactly(at, replacing(declared, value)));
        if (fitted.isEmpty()) {
            return Optional.empty();
        }
        double named = fitted.getAsDouble();
        Optional<String> step = at.size() == 1 ? Optional.of(at.get(0).toString()) : Optional.empty();
        String place = step.map(name -> ", in " + name).orElse("");
        Supplier<double[]> results = () -> trials.predict(at, replacing(declared, named));
        Hypothesis fault = at.stream().anyMatch(node -> states(node, declared))
                ? Hypothesis.fault(
                        "another constant in place of " + Text.digits(declared, 6),
                        ", " + (named == 0 ? "one too small to matter" : "about " + Text.digits(named, 6)) + place,
                        "Check that the kernel and the formula have the same constant.",
                        results)
                : Hypothesis.fault(
                        "another definition of an operator",
                        ": "
                                + at.stream()
                                        .map(Node::toString)
                                        .distinct()
                                        .limit(2)
                                        .collect(Collectors.joining(" and ")),
                        "Check that the kernel defines it as the formula does, and gets the same options.",
                        results);
        return Optional.of(fault.at(step, Hypothesis.REPRODUCED));
    }

    private boolean states(Node step, double value) {
        return step.args.stream().anyMatch(arg -> arg.number().equals(Optional.of(value)) && parts.isStated(step, arg));
    }

    /**
     * A form that cancels has errors that no one can predict without its order of addition. But they enter through one value
     * of each row, and are about as large as those of a plain loop in that form.
     */
    Stream<Hypothesis> cancellations() {
        return trials.steps.stream()
                .filter(node -> node.op instanceof Op.Mistake mistake
                        && mistake.cancels()
                        && trials.root.length() >= SHORTEST_ROW)
                .flatMap(node -> byRows(node, (Op.Mistake) node.op).stream());
    }

    private Optional<Hypothesis> byRows(Node node, Op.Mistake mistake) {
        double[] looped = trials.witnesses.difference(
                trials.exactly(List.of(node), step -> step.args.get(1).abs()), trials.witnesses.references);
        double ratio = Math.sqrt(RowSums.dot(errors, errors) / RowSums.dot(looped, looped));
        if (!(ratio > LEAST_OF_A_LOOP && ratio < MOST_OF_A_LOOP)) {
            return Optional.empty();
        }
        double[] moved = trials.exactly(List.of(node), step -> step.times(1 + 0x1p-6));
        double[] direction = trials.witnesses.difference(moved, trials.witnesses.references);
        double[][] sums = new double[2][trials.row(errors.length - 1) + 1];
        for (int slot = 0; slot < errors.length; slot++) {
            sums[0][trials.row(slot)] += errors[slot] * direction[slot];
            sums[1][trials.row(slot)] += direction[slot] * direction[slot];
        }
        return Optional.of(Hypothesis.fault(
                        mistake.what(),
                        mistake.advice(),
                        () -> IntStream.range(0, errors.length)
                                .mapToDouble(slot -> trials.witnesses.references[slot]
                                        + (sums[0][trials.row(slot)] == 0
                                                ? 0
                                                : (moved[slot] - trials.witnesses.references[slot])
                                                        * sums[0][trials.row(slot)]
                                                        / sums[1][trials.row(slot)]))
                                .toArray())
                .at(Optional.of(node.toString()), Hypothesis.REPRODUCED));
    }
}
