package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Carries moves through the steps that move, select, add up or multiply whole lines. */
final class LineSteps {
    /** A smaller share of a value is the rounding of a step that was run again, and no move. */
    private static final double ROUNDING_OF_RERUN = 0x1p-40;

    private final Step step;
    private final List<StepValues> args;
    private final Matrices.Multiply multiply;

    LineSteps(Step step, List<StepValues> args, Matrices.Multiply multiply) {
        this.step = step;
        this.args = args;
        this.multiply = multiply;
    }

    void carry(StepDraws stepDraws, Look look) {
        double[][] moves = stepDraws.moves();
        Op op = step.node.op;
        if (op instanceof Op.Largest) {
            ofLargest(stepDraws.values(), moves);
        } else if (op instanceof Op.Product
                && !args.get(0).isExact()
                && !args.get(1).isExact()) {
            stepDraws.carry(step.link(0), args.get(0));
            ofSecondFactor(moves);
        } else {
            IntStream.range(0, args.size())
                    .filter(arg -> step.follows(arg) && !args.get(arg).isExact())
                    .forEach(arg -> stepDraws.carry(step.link(arg), args.get(arg)));
        }
        boolean onlyCopies = op.onlyMoves() && !(op instanceof Op.Largest);
        boolean hasSpecials = !onlyCopies && !StepValues.areFinite(stepDraws.values());
        for (int draw = 0; draw < moves.length; draw++) {
            if (look == Look.FIRST) {
                if (hasSpecials) {
                    clearSpecials(stepDraws.values(), moves[draw]);
                }
            } else if (hasSpecials || choosesOtherwise(draw) || (!onlyCopies && hasSpecialMoves(draw))) {
                runAgain(draw, stepDraws.values(), moves[draw]);
            }
        }
    }

    /** Another element may become the largest. */
    private void ofLargest(double[] largest, double[][] moves) {
        double[] x = args.get(0).values().asDoubles();
        int length = step.node.args.get(0).length();
        for (int draw = 0; draw < moves.length; draw++) {
            double[] dx = args.get(0).moves()[draw];
            for (int row = 0; row < largest.length; row++) {
                double move = Double.NEGATIVE_INFINITY;
                for (int at = row * length; at < (row + 1) * length; at++) {
                    double candidate = x[at] - largest[row] + dx[at];
                    move = candidate > move ? candidate : move;
                }
                moves[draw][row] = move;
            }
        }
    }

    /** With the run's own first factor, so that the product of the two moves counts too. */
    private void ofSecondFactor(double[][] moves) {
        Matrices matrices = step.matrices();
        IntStream.range(0, moves.length).parallel().forEach(draw -> {
            double[] db = args.get(1).moves()[draw];
            RowSums.addOne(moves[draw], 1, matrices.times(args.get(0).in(draw), Dense.wrap(1, db.length, db)));
        });
    }

    private static void clearSpecials(double[] exact, double[] moves) {
        Arrays.setAll(moves, at -> Double.isFinite(exact[at]) ? moves[at] : 0);
    }

    /** Whether a condition or an index has moved. */
    private boolean choosesOtherwise(int draw) {
        return IntStream.range(0, args.size())
                .anyMatch(arg -> !step.follows(arg) && args.get(arg).movesIn(draw));
    }

    private boolean hasSpecialMoves(int draw) {
        return args.stream().filter(arg -> !arg.isExact()).anyMatch(arg -> {
            double[] exact = arg.values().asDoubles();
            double[] moves = arg.moves()[draw];
            return IntStream.range(0, moves.length)
                    .anyMatch(at -> moves[at] != 0 && !Double.isFinite(exact[at] + moves[at]));
        });
    }

    private void runAgain(int draw, double[] exact, double[] moves) {
        Dense run = Step.on(step.node, args.stream().map(arg -> arg.in(draw)).toList(), List.of(), multiply);
        for (int at = 0; at < moves.length; at++) {
            double move = StepValues.moveOf(exact[at], run.at(at));
            boolean isSame =
                    Double.isFinite(exact[at]) && Math.abs(move - moves[at]) <= ROUNDING_OF_RERUN * Math.abs(exact[at]);
            moves[at] = isSame ? moves[at] : move;
        }
    }
}
