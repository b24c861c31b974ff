package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;

/** The error that honest arithmetic makes in one step of a formula. docs/method.md has the table. */
final class StepErrors {
    /** Times the roundoff: what good libraries' exp, log, tanh and their like are off by. */
    private static final double FUNCTION = 2;

    /** An exponent is multiplied by a rounded constant and rounded again, which moves the result by its size. */
    private static final double EXPONENT = 0.64;

    private final Recipe mode;
    private final Sums sums;
    private final boolean replays;

    StepErrors(Sums sums, boolean replays) {
        this.sums = sums;
        this.replays = replays;
        mode = sums.mode;
    }

    void add(Step step, List<Drawn> args, Shaker shaker) {
        Node node = step.node;
        Op op = node.op;
        if (op instanceof Op.Input || op instanceof Op.Constant) {
            boolean isNumber = op instanceof Op.Constant && node.count() == 1;
            if (isNumber || (step.result.isWide() && !mode.isWide())) {
                shaker.round(Input.of(isNumber ? mode.stepFormat() : mode.storage()), false);
            }
            if (op instanceof Op.Input && mode.algorithm() == Recipe.Algorithm.STABLE) {
                move(shaker, Math.sqrt(sums.longest));
            }
        } else if (op instanceof Op.Moved moved) {
            move(shaker, moved.roundings());
        } else if (op instanceof Op.MayRound may) {
            shaker.round(Input.of(may.format().apply(mode)), false);
            ofNarrowErf(node, shaker);
        } else if (op instanceof Op.Within within) {
            approximate(shaker, within.relative(), 0);
        } else if (op instanceof Op.Apply apply ? apply.function().kind != Fn.Kind.EXACT : !op.onlyMoves()) {
            if (op instanceof Op.Apply apply) {
                function(step, apply.function(), shaker);
            } else {
                sums.shake(step, args, shaker, replays);
            }
            mode.steps().format().ifPresent(format -> {
                if (shiftsRows(node)) {
                    shaker.roundShifted(format, node.length());
                } else {
                    shaker.round(Input.of(format), false);
                }
            });
        }
    }

    private void move(Shaker shaker, double roundings) {
        double[] sizes = new double[shaker.values().length];
        shaker.relative(sizes, roundings * ErrorModel.ROUNDING * mode.storage().unitRoundoff(), mode.storage());
        shaker.scatter(sizes, mode.storage().bits());
    }

    /** For a 16-bit result, PyTorch takes an erf that is good only to float32's last places of 1. */
    private void ofNarrowErf(Node stored, Shaker shaker) {
        if (stored.origin().op.equals(new Op.Apply(Fn.ERF)) && !mode.isWide()) {
            shaker.scatter(
                    DoubleStream.of(shaker.values())
                            .map(value -> Double.isNaN(value) ? 0 : FUNCTION * FloatFormat.FP32.unitRoundoff())
                            .toArray(),
                    FloatFormat.FP32.bits());
        }
    }

    private static boolean shiftsRows(Node node) {
        return node.op instanceof Op.Apply apply
                && (apply.function() == Fn.ADD || apply.function() == Fn.SUBTRACT)
                && node.args.stream().anyMatch(arg -> arg.length() < node.length());
    }

    private void function(Step step, Fn function, Shaker shaker) {
        // In float64, the reference's own error is as large as a kernel's.
        double roundoff = mode.storage().unitRoundoff() * (mode.isWide() ? Math.sqrt(2) : 1);
        double[] y = shaker.values();
        double[] sizes = new double[y.length];
        Fn.Kind kind = function.kind;
        boolean hasFloor = kind == Fn.Kind.ABSOLUTE || kind == Fn.Kind.ODD;
        if (hasFloor) {
            double[] x = step.spread(0);
            Arrays.setAll(sizes, at -> {
                double floor = kind == Fn.Kind.ODD ? Math.min(1, Math.abs(x[at])) : 1;
                return FUNCTION * roundoff * Math.max(0, Math.sqrt(floor * floor + y[at] * y[at]) - Math.abs(y[at]));
            });
        } else if (kind == Fn.Kind.EXPONENTIAL) {
            // Many exponentials stop at the smallest normal number, and never reach zero.
            Arrays.setAll(
                    sizes,
                    at -> EXPONENT * roundoff * Math.abs(y[at] * Math.getExponent(y[at])) * Math.log(2)
                            + mode.storage().minNormal());
        } else if (function == Fn.ADD) {
            sums.startingFromAddend(step, sizes);
            asOneFunction(step, FUNCTION * roundoff, sizes);
        }
        boolean isBasic = kind == Fn.Kind.ROUNDED || kind == Fn.Kind.ROUNDED_TWICE;
        shaker.relative(
                sizes,
                roundoff * (!isBasic ? FUNCTION : ErrorModel.ROUNDING * (kind == Fn.Kind.ROUNDED ? 1 : Math.sqrt(2))),
                mode.storage());
        if (function == Fn.MULTIPLY) {
            shaker.capNearOne(sizes);
        } else if (function == Fn.TANH || function == Fn.ERF || function == Fn.SIGMOID) {
            clearSaturated(step, function, sizes);
        }
        shaker.scatter(sizes, mode.storage().bits());
        if (mode.steps().functionBits() > 0 && (!isBasic || function == Fn.SQRT)) {
            approximate(shaker, Math.scalb(1.0, -mode.steps().functionBits()), hasFloor ? 1 : 0);
        }
    }

    /** Libraries give exactly 1 from twice the argument on at which the function rounds to that. */
    private void clearSaturated(Step step, Fn function, double[] sizes) {
        double roundoff = mode.storage().unitRoundoff();
        for (int at = 0; at < sizes.length; at++) {
            if (1 - Math.abs(step.result.at(at)) < roundoff
                    && 1 - Math.abs(function.apply(step.args.get(0).at(at) / 2, 0)) < roundoff) {
                // That is the true distance from 1 at most, which another form of the formula may keep.
                sizes[at] = roundoff * roundoff;
            }
        }
    }

    /** A kernel may compute 1 + erf(x) as one function, as PyTorch's GELU does. Near zero, that errs relative to the 1. */
    private static void asOneFunction(Step addition, double error, double[] sizes) {
        for (int arg = 0; arg < 2; arg++) {
            if (addition.node.args.get(arg).origin().op instanceof Op.Apply apply
                    && apply.function().kind == Fn.Kind.ODD
                    && addition.node.args.get(1 - arg).number().isPresent()) {
                double[] odd = addition.spread(arg);
                double size =
                        error * Math.min(1, Math.abs(addition.args.get(1 - arg).at(0)));
                Arrays.setAll(sizes, at -> size * (1 - Math.abs(odd[at])));
            }
        }
    }

    /** An approximation may wobble, or lean one way all over. */
    private void approximate(Shaker shaker, double bound, double leastValue) {
        double[] sizes = DoubleStream.of(shaker.values())
                .map(value -> Double.isFinite(value) ? bound / 2 * Math.max(leastValue, Math.abs(value)) : 0)
                .toArray();
        shaker.scatter(sizes, mode.storage().bits());
        shaker.lean(sizes);
    }
}
