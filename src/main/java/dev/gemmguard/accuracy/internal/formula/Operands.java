package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Step;
import java.util.List;

/** The two arguments of a function of each element, broadcast to its result. A function of one argument has it twice. */
final class Operands {
    final double[] a;
    final double[] b;
    final double[] y;

    private final Step step;
    private final List<StepValues> args;
    private final double[][] broadcast = new double[2][];

    Operands(Step step, List<StepValues> args, double[] result) {
        this.step = step;
        this.args = args;
        a = step.spread(0);
        b = step.spread(args.size() - 1);
        y = result;
    }

    /** An argument's moves in one draw, in an array that serves until the next call. A missing argument has none. */
    double[] moves(int arg, int draw) {
        boolean moves = arg < args.size() && !args.get(arg).isExact();
        int[] sources = moves ? step.sources(arg) : null;
        if (moves && sources == null) {
            return args.get(arg).moves()[draw];
        }
        if (broadcast[arg] == null) {
            broadcast[arg] = new double[y.length];
        }
        double[] into = broadcast[arg];
        if (sources != null) {
            double[] from = args.get(arg).moves()[draw];
            for (int at = 0; at < into.length; at++) {
                into[at] = from[sources[at]];
            }
        }
        return into;
    }

    /** Whether a run has finite arguments at an element, as the reference has. */
    boolean areFinite(int at, double da, double db) {
        return Double.isFinite(a[at] + da) && Double.isFinite(b[at] + db);
    }
}
