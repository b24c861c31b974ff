package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Near a comparison, a rounding to a code or a tie, either side is honest. A draw takes the jumps that its error reaches. */
final class Jumps {
    /** Values too near to have errors of their own may still round to one value, so each error varies by this share. */
    private static final double WOBBLE = 0.25;

    private final Step step;
    private final List<StepValues> args;
    private final double reach;
    private final SplittableRandom random;

    Jumps(Step step, List<StepValues> args, Look look, long seed) {
        this.step = step;
        this.args = args;
        // Whole numbers move by whole jumps, and nothing lies beyond those.
        boolean areWhole = step.node.args.stream().allMatch(arg -> arg.isWhole);
        reach = areWhole || step.node.op.equals(new Op.Rank(true)) ? 1 : look.reach;
        random = new SplittableRandom(seed);
    }

    static boolean areAt(Node node) {
        return node.op instanceof Op.Rank
                || node.op instanceof Op.Doubt
                || (node.op instanceof Op.Apply apply && apply.function().kind == Fn.Kind.JUMPS);
    }

    /** Exact where no draw jumps. */
    StepValues take(int draws) {
        double[] exact = step.result.asDoubles();
        double[][] moves = new double[draws][];
        boolean jumps = false;
        for (int draw = 0; draw < draws; draw++) {
            double[] run = step.node.op instanceof Op.Apply apply
                    ? ofFunction(apply.function(), new Operands(step, args, exact), draw)
                    : step.node.op instanceof Op.Rank ? ofRanks(draw) : ofDoubts(draw);
            Arrays.setAll(run, at -> StepValues.moveOf(exact[at], run[at]));
            moves[draw] = run;
            jumps |= Arrays.stream(run).anyMatch(move -> move != 0);
        }
        return new StepValues(step.result, jumps ? moves : new double[0][]);
    }

    private double[] ofFunction(Fn function, Operands of, int draw) {
        double[] da = of.moves(0, draw);
        double[] db = of.moves(1, draw);
        double[] run = new double[of.y.length];
        for (int at = 0; at < run.length; at++) {
            double near = function.apply(StepValues.valueOf(of.a[at], da[at]), StepValues.valueOf(of.b[at], db[at]));
            if (function == Fn.SIGN && reach > 1 && of.areFinite(at, da[at], 0)) {
                // A sum that cancels in a narrow format may be exactly zero.
                double far = Math.signum(of.a[at] + reach * da[at]);
                run[at] = far != of.y[at] && random.nextBoolean() ? 0 : far;
            } else if (near != of.y[at] || reach == 1 || !of.areFinite(at, da[at], db[at])) {
                run[at] = near;
            } else if (function == Fn.LESS || function == Fn.EQUAL) {
                run[at] = compared(function, of.a[at] - of.b[at], da[at], db[at]);
            } else {
                // Reaching further must not multiply the steps that a staircase takes.
                double far = function.apply(of.a[at] + reach * da[at], of.b[at]);
                run[at] = near + Math.signum(far - near);
            }
        }
        return run;
    }

    /** Two sides that move together, as a value and its row's maximum do, never change places. */
    private double compared(Fn function, double gap, double da, double db) {
        double wobble = gap == 0 ? 0 : wobble() * Math.min(Math.abs(da), Math.abs(db));
        double reached = gap + reach * (da - db + wobble);
        boolean meet = gap == 0 ? reached == 0 : reached / gap <= 0;
        return (function == Fn.LESS ? reached < 0 : meet) ? 1 : 0;
    }

    private double wobble() {
        return random.nextBoolean() ? WOBBLE : -WOBBLE;
    }

    private double[] reached(int draw) {
        StepValues arg = args.get(0);
        double[] run = arg.values().toDoubles();
        for (int at = 0; at < run.length; at++) {
            double factor = reach == 1 || !Double.isFinite(run[at]) ? 1 : reach * (1 + wobble());
            run[at] = StepValues.valueOf(run[at], factor * arg.moves()[draw][at]);
        }
        return run;
    }

    private double[] ofRanks(int draw) {
        double[] run = reached(draw);
        return Step.on(step.node, List.of(Dense.wrap(1, run.length, run)), List.of(), Matrices.Multiply.NEVER)
                .toDoubles();
    }

    private double[] ofDoubts(int draw) {
        return Arrays.stream(reached(draw)).map(margin -> margin < 0 ? 1 : 0).toArray();
    }
}
