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

/** The error that honest arithmetic makes in one step of a formula. The package's Javadoc has the table. */
final class StepErrors {
    /** Times the roundoff: what good libraries' exp, log, tanh and their like are off by. */
    private static final double FUNCTION = 2;

    /** An exponent is multiplied by a rounded constant and rounded again, which moves the result by its size. */
    private static final double EXPONENT = 0.64;

    private final Recipe mode;
    private final SumErrors sums;
    private final boolean replays;

    StepErrors(SumErrors sums, boolean replays) {
        this.sums = sums;
        this.replays = replays;
        mode = sums.mode;
    }

    void add(Step step, List<StepValues> args, StepDraws stepDraws) {
        Node node = step.node;
        Op op = node.op;
        if (node.args.isEmpty()) {
            boolean isNumber = op instanceof Op.Constant && node.count() == 1;
            if (isNumber || (step.result.isWide() && !mode.isWide())) {
                stepDraws.round(Input.of(isNumber ? mode.stepFormat() : mode.storage()), false);
            }
            if (op instanceof Op.Input && mode.algorithm() == Recipe.Algorithm.STABLE) {
                move(stepDraws, Math.sqrt(sums.longest));
            }
        } else if (op instanceof Op.Moved moved) {
            move(stepDraws, moved.roundings());
        } else if (op instanceof Op.MayRound may) {
            stepDraws.round(Input.of(may.format().apply(mode)), false);
            ofNarrowErf(node, stepDraws);
        } else if (op instanceof Op.MayQuantise may) {
            double[] sizes = QuantisingErrors.sizes(
                    step.result, node.length(), may.scheme(), args.get(0).isExact());
            stepDraws.scatter(sizes, mode.storage().bits());
        } else if (op.equals(new Op.Codes(true))) {
            stepDraws.scatter(
                    QuantisingErrors.ofWholeCodes(stepDraws.values()),
                    mode.storage().bits());
        } else if (op instanceof Op.MayAddIn may) {
            ofNarrowTotal(step, may.format().apply(mode), stepDraws);
        } else if (op instanceof Op.Within within) {
            approximate(stepDraws, within.relative(), 0);
        } else if (op instanceof Op.Apply apply ? apply.function().kind != Fn.Kind.EXACT : !op.onlyMoves()) {
            if (op instanceof Op.Apply apply) {
                function(step, apply.function(), stepDraws);
            } else {
                sums.addErrors(step, args, stepDraws, replays);
            }
            mode.steps().format().ifPresent(format -> {
                if (shiftsRows(node)) {
                    stepDraws.roundShifted(format, node.length());
                } else {
                    stepDraws.round(Input.of(format), false);
                }
            });
        }
    }

    private void move(StepDraws stepDraws, double roundings) {
        double[] sizes = new double[stepDraws.values().length];
        stepDraws.relative(
                sizes, roundings * ErrorModel.ROUNDING * mode.storage().unitRoundoff(), mode.storage());
        stepDraws.scatter(sizes, mode.storage().bits());
    }

    /** Most kernels do better, so like any unusual way of adding it counts only in replays. */
    private void ofNarrowTotal(Step step, FloatFormat format, StepDraws stepDraws) {
        if (replays && !format.holds(mode.storage())) {
            double[] sizes = new double[step.node.count()];
            stepDraws.relative(sizes, ErrorModel.ROUNDING * format.unitRoundoff(), format);
            double[] terms = step.spread(1);
            Arrays.setAll(sizes, at -> sizes[at] * Math.sqrt(terms[at]));
            stepDraws.scatter(sizes, mode.storage().bits());
        }
    }

    /** For a 16-bit result, PyTorch takes an erf that is good only to float32's last places of 1. */
    private void ofNarrowErf(Node stored, StepDraws stepDraws) {
        if (stored.origin().op.equals(new Op.Apply(Fn.ERF)) && !mode.isWide()) {
            stepDraws.scatter(
                    DoubleStream.of(stepDraws.values())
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

    private void function(Step step, Fn function, StepDraws stepDraws) {
        // In float64, the reference's own error is as large as a kernel's.
        double roundoff = mode.storage().unitRoundoff() * (mode.isWide() ? Math.sqrt(2) : 1);
        double[] y = stepDraws.values();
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
        stepDraws.relative(
                sizes,
                roundoff * (!isBasic ? FUNCTION : ErrorModel.ROUNDING * (kind == Fn.Kind.ROUNDED ? 1 : Math.sqrt(2))),
                mode.storage());
        if (function == Fn.MULTIPLY) {
            stepDraws.capNearOne(sizes);
        } else if (function == Fn.TANH || function == Fn.ERF || function == Fn.SIGMOID) {
            clearSaturated(step, function, sizes);
        }
        stepDraws.scatter(sizes, mode.storage().bits());
        if (mode.steps().functionBits() > 0 && (!isBasic || function == Fn.SQRT)) {
            approximate(stepDraws, Math.scalb(1.0, -mode.steps().functionBits()), hasFloor ? 1 : 0);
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
    private void approximate(StepDraws stepDraws, double bound, double leastValue) {
        double[] sizes = DoubleStream.of(stepDraws.values())
                .map(value -> Double.isFinite(value) ? bound / 2 * Math.max(leastValue, Math.abs(value)) : 0)
                .toArray();
        stepDraws.scatter(sizes, mode.storage().bits());
        stepDraws.lean(sizes);
    }
}
