package dev.gemmguard.formula.random;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;

/** A kernel for a graph: every addition really rounds, in a seeded number of lanes, and a seeded share of the casts is made. */
final class RealRun {
    private final RandomGraph graph;
    private final Recipe mode;
    private final SplittableRandom random;
    private final int lanes;
    private final double shareRounded;

    /** Libraries give zeros for a softmax over nothing, and saturate 8-bit casts. */
    private final boolean guards;

    RealRun(RandomGraph graph, long seed, double shareRounded, boolean guards) {
        this.shareRounded = shareRounded;
        this.guards = guards;
        this.graph = graph;
        mode = graph.mode;
        random = new SplittableRandom(~seed);
        lanes = 1 << random.nextInt(4);
    }

    Dense result() {
        return rounded(Graph.of(Graph.evaluate(List.of(graph.root), Map.of(), this::step), graph.root), mode.output());
    }

    private static Dense rounded(Dense values, FloatFormat format) {
        return values.map(true, format::round);
    }

    private Dense step(Node node, List<Dense> args) {
        Dense result = computed(node, args);
        boolean rounds = random.nextDouble() < shareRounded;
        if (node.op instanceof Op.MayRound may) {
            FloatFormat format = may.format().apply(mode);
            boolean saturates = guards && format.width() == Byte.SIZE;
            return rounds ? rounded(saturates ? result.map(true, format::saturate) : result, format) : result;
        }
        if (node.isWhole || node.op.onlyMoves()) {
            return result;
        }
        return rounded(result, rounds && !args.isEmpty() ? mode.stepFormat() : mode.storage());
    }

    private Dense computed(Node node, List<Dense> args) {
        int k = Graph.terms(node);
        if (node.op instanceof Op.Sum sum) {
            return Dense.generate(
                    1,
                    node.count(),
                    true,
                    (unused, row) ->
                            total(k, lanes, mode.storage(), at -> args.get(0).at(row * k + at))
                                    / (sum.isMean() ? k : 1));
        }
        if (node.op instanceof Op.RunningSum) {
            return Dense.generate(
                    1,
                    node.count(),
                    true,
                    (unused, end) -> total(
                            end % k + 1, 1, mode.storage(), at -> args.get(0).at(end / k * k + at)));
        }
        Dense result = Step.on(node, args, graph.inputs, this::product);
        return guards && node.op instanceof Op.Apply apply
                ? guarded(apply.function(), new Step(node, args, graph.inputs, this::product))
                : result;
    }

    /** A guard keeps a NaN from being made. It does not swallow one that is already there. */
    private static Dense guarded(Fn function, Step step) {
        Dense result = step.result;
        double[] first = step.spread(0);
        double[] last = step.spread(step.args.size() - 1);
        return Dense.generate(1, result.size(), true, (row, at) -> {
            boolean isEmpty = Double.isNaN(result.at(at))
                    && !Double.isNaN(last[at])
                    && ((function == Fn.SUBTRACT && first[at] == Double.NEGATIVE_INFINITY)
                            || (function == Fn.DIVIDE && first[at] == 0));
            return isEmpty ? first[at] : result.at(at);
        });
    }

    private double[] product(Dense a, Dense b) {
        Dense left = a.map(true, value -> mode.a().keep(value, mode.rounding()));
        Dense right = b.map(true, value -> mode.b().keep(value, mode.rounding()));
        FloatFormat sums = mode.accumulator().format();
        return Dense.generate(
                        a.rows(),
                        b.columns(),
                        true,
                        (row, column) ->
                                total(a.columns(), lanes, sums, at -> left.get(row, at) * right.get(at, column)))
                .toDoubles();
    }

    private static double total(int count, int lanes, FloatFormat format, IntToDoubleFunction term) {
        double total = 0;
        for (int lane = 0; lane < lanes; lane++) {
            double sum = 0;
            for (int at = lane; at < count; at += lanes) {
                sum = format.round(sum + term.applyAsDouble(at));
            }
            total = format.round(total + sum);
        }
        return total;
    }
}
