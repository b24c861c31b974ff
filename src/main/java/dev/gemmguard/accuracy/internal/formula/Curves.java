package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Step;
import java.util.Arrays;
import java.util.List;

/**
 * Carries moves through a continuous function of each element. A slope serves only while the function is straight over the
 * move. Beyond that the function is computed on the moved value, so that no draw leaves its range.
 */
final class Curves {
    /** Below this share of its argument, a move would be lost in computing the function twice. */
    private static final double TINY = 0x1p-40;

    /** Below this share of the argument, of 1 and of the result, a move meets no bend that matters. */
    private static final double STRAIGHT = 0x1p-6;

    /** A function bends, where a larger move has this many times the effect that its size accounts for. */
    private static final double BEND = 2;

    /** Beside a pole, a value may be this many times as large. */
    private static final double POLE = 0x1p20;

    private static final int HALVINGS = 30;

    private final Fn function;
    private final Look look;
    private final Operands of;
    private final boolean keepsSign;
    private final double[][] slopes = new double[2][];
    private final double[][] radii = new double[2][];

    /** The flag says that the argument which has a pole or an end of its domain at zero can never be negative. */
    Curves(Step step, Fn function, List<StepValues> args, double[] result, Look look, boolean keepsSign) {
        this.function = function;
        this.look = look;
        this.keepsSign = keepsSign;
        of = new Operands(step, args, result);
        if (isSmooth()) {
            for (int arg = 0; arg < 2; arg++) {
                boolean moves = arg < args.size() && !args.get(arg).isExact();
                slopes[arg] = moves ? step.slopes(function, arg) : new double[result.length];
                radii[arg] = moves ? radii(arg == 0 ? of.a : of.b, slopes[arg]) : slopes[arg];
            }
        }
    }

    private boolean isSmooth() {
        return function.kind != Fn.Kind.EXACT && function.kind != Fn.Kind.ROUNDED && function != Fn.DIVIDE;
    }

    /** How far each argument may move before its slope no longer serves. */
    private double[] radii(double[] x, double[] slope) {
        double[] all = new double[x.length];
        for (int at = 0; at < all.length; at++) {
            double size = Math.abs(x[at]);
            double steepness = Math.abs(slope[at]);
            double width =
                    Math.min(Math.min(1, size), Math.min(isPeriodic() ? steepness : 1, Math.abs(of.y[at]) / steepness));
            all[at] = Double.isFinite(steepness) ? Math.max(TINY * size, width > 0 ? STRAIGHT * width : 0) : 0;
        }
        return all;
    }

    void carry(double[][] moves) {
        boolean isPlain = look == Look.FIRST && StepValues.areFinite(of.y);
        for (int draw = 0; draw < moves.length; draw++) {
            double[] da = isPeriodic() ? stretched(of.moves(0, draw), draw) : of.moves(0, draw);
            double[] db = of.moves(1, draw);
            carry(da, db, moves[draw]);
            if (!isPlain) {
                mendSpecialValues(da, db, moves[draw]);
            }
        }
    }

    private boolean isPeriodic() {
        return function == Fn.SIN || function == Fn.COS || function == Fn.TAN;
    }

    /** One rounding moves every draw as far, which may be a whole number of periods by chance. */
    private static double[] stretched(double[] moves, int draw) {
        double factor = 1 + draw % StepDraws.USUAL_DRAWS / (Math.E * StepDraws.USUAL_DRAWS);
        return Arrays.stream(moves)
                .map(move -> Math.abs(move) > 1 ? factor * move : move)
                .toArray();
    }

    /** The commonest functions have loops of their own, which vectorise. */
    private void carry(double[] da, double[] db, double[] into) {
        double[] a = of.a;
        double[] b = of.b;
        double[] y = of.y;
        if (function == Fn.ADD || function == Fn.SUBTRACT || function == Fn.NEGATE) {
            double ofA = function == Fn.NEGATE ? -1 : 1;
            double ofB = function == Fn.SUBTRACT ? -1 : 1;
            for (int at = 0; at < into.length; at++) {
                into[at] = ofA * da[at] + ofB * db[at];
            }
        } else if (function == Fn.MULTIPLY) {
            for (int at = 0; at < into.length; at++) {
                into[at] = a[at] * db[at] + da[at] * (b[at] + db[at]);
            }
        } else if (function == Fn.DIVIDE && look == Look.FIRST) {
            for (int at = 0; at < into.length; at++) {
                into[at] = (da[at] - y[at] * db[at]) / (b[at] + db[at]);
            }
        } else if (isSmooth() && look == Look.FIRST) {
            double[] slope = slopes[0];
            double[] radius = radii[0];
            for (int at = 0; at < into.length; at++) {
                boolean isStraight = Math.abs(da[at]) < radius[at] && db[at] == 0;
                into[at] = isStraight ? slope[at] * da[at] : finiteOrZero(move(at, da[at], db[at]));
            }
        } else {
            for (int at = 0; at < into.length; at++) {
                into[at] = move(at, da[at], db[at]);
            }
        }
    }

    private static double finiteOrZero(double move) {
        return Double.isFinite(move) ? move : 0;
    }

    private double move(int at, double da, double db) {
        if (da == 0 && db == 0) {
            return 0;
        }
        double reach = look == Look.FIRST && isSmooth() ? 1 : look.reach;
        if (isSmooth() && reach * Math.abs(da) <= radii[0][at] && reach * Math.abs(db) <= radii[1][at]) {
            return (da == 0 ? 0 : slopes[0][at] * da) + (db == 0 ? 0 : slopes[1][at] * db);
        }
        double near = moved(at, da, db);
        if (!Double.isFinite(near) && look != Look.BREAKING && of.areFinite(at, da, db)) {
            // An error is as likely on the other side, which is inside the domain.
            near = moved(at, -da, -db);
        }
        return switch (look) {
            case FIRST -> function.hasKink() ? withBend(at, da, db, near) : near;
            case LIKELY -> function == Fn.DIVIDE ? near : withBend(at, da, db, near);
            case RARE -> farthest(at, da, db, near);
            case BREAKING -> broken(at, da, db, near);
        };
    }

    private double moved(int at, double da, double db) {
        double a = of.a[at];
        double b = of.b[at];
        double y = of.y[at];
        return switch (function) {
            case DIVIDE -> (da - y * db) / (b + db);
            case ABS -> Math.max(a - y + da, -a - y - da);
            case MAX -> Math.max(a - y + da, b - y + db);
            case MIN -> Math.min(a - y + da, b - y + db);
            default -> function.apply(a + da, b + db) - y;
        };
    }

    /** A bend within reach counts with the mean slope on the way there, which keeps the value in the function's range. */
    private double withBend(int at, double da, double db, double near) {
        double far = moved(at, look.reach * da, look.reach * db) / look.reach;
        return Double.isFinite(far) && Math.abs(far) > BEND * Math.abs(near) ? far : near;
    }

    private double farthest(int at, double da, double db, double near) {
        double farA = function == Fn.DIVIDE ? look.reach * da : reached(of.a[at], da);
        double farB = function == Fn.DIVIDE ? reached(of.b[at], db) : look.reach * db;
        if (passesPole(at, farA, farB)) {
            return POLE * (Math.abs(of.y[at]) + Math.abs(near));
        }
        double far = moved(at, farA, farB);
        if (!Double.isFinite(far)) {
            far = atEndOfDomain(at, farA, farB);
        }
        return Math.abs(far) > BEND * look.reach * Math.abs(near) ? far : near;
    }

    private double broken(int at, double da, double db, double near) {
        // A value that meets a kink at zero may be exactly zero, which a later logarithm or quotient cannot take.
        if (function.hasKink() && (function == Fn.ABS || of.a[at] == 0 || of.b[at] == 0)) {
            return passesZero(of.a[at], look.reach * da) || passesZero(of.b[at], look.reach * db) ? -of.y[at] : near;
        }
        double farA = function == Fn.DIVIDE ? da : reached(of.a[at], da);
        double farB = function == Fn.DIVIDE ? reached(of.b[at], db) : db;
        if (passesPole(at, farA, farB)) {
            return Math.copySign(Double.POSITIVE_INFINITY, of.y[at]);
        }
        double far = moved(at, farA, farB);
        return Double.isNaN(far) ? far : near;
    }

    /** A move at its full reach. A value that cannot be negative shrinks by a factor, and so never passes zero. */
    private double reached(double x, double move) {
        boolean shrinks = keepsSign && move < 0 && x + move > 0;
        return shrinks ? x * Math.expm1(look.reach * Math.log1p(move / x)) : look.reach * move;
    }

    private boolean passesPole(int at, double da, double db) {
        return switch (function) {
            case DIVIDE -> passesZero(of.b[at], db);
            case POW -> of.b[at] < 0 && passesZero(of.a[at], da);
            case TAN -> Math.abs(da) > Math.PI / 2 || passesZero(Math.cos(of.a[at]), -Math.sin(of.a[at]) * da);
            default -> false;
        };
    }

    private static boolean passesZero(double x, double move) {
        return x != 0 && move / x < -1;
    }

    private double atEndOfDomain(int at, double da, double db) {
        double inside = 0;
        for (int halving = 1; halving <= HALVINGS; halving++) {
            double further = inside + Math.scalb(1.0, -halving);
            inside = Double.isFinite(moved(at, further * da, further * db)) ? further : inside;
        }
        return moved(at, inside * da, inside * db);
    }

    /** Moves cannot be added to what is not finite, so there the function is computed on the run's own values. */
    private void mendSpecialValues(double[] da, double[] db, double[] moves) {
        for (int at = 0; at < moves.length; at++) {
            boolean isUsual = Double.isFinite(moves[at]) && Double.isFinite(of.y[at]);
            if (look == Look.FIRST) {
                moves[at] = isUsual ? moves[at] : 0;
            } else if (!Double.isFinite(of.y[at]) || isSpecial(of.a[at], da[at]) || isSpecial(of.b[at], db[at])) {
                moves[at] = StepValues.moveOf(of.y[at], onOwnValues(at, da[at], db[at]));
            } else if (!isUsual && look != Look.BREAKING) {
                moves[at] = 0;
            }
        }
    }

    private static boolean isSpecial(double exact, double move) {
        return move != 0 && !Double.isFinite(exact + move);
    }

    /** The reference may lie just outside a domain, where a run need not. */
    private double onOwnValues(int at, double da, double db) {
        double reach = look == Look.BREAKING && of.areFinite(at, da, db) ? look.reach : 1;
        return function.apply(StepValues.valueOf(of.a[at], reach * da), StepValues.valueOf(of.b[at], reach * db));
    }
}
