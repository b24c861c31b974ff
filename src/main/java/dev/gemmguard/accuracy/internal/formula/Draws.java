package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Link;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;

/** Evaluates a formula in float64, and carries along a few draws of the errors that honest arithmetic makes at each step. */
final class Draws {
    /** Times the roundoff: what good libraries' exp, log, tanh and their like are off by. */
    private static final double FUNCTION = 2;

    /** An exponent is multiplied by a rounded constant and rounded again, which moves the result by its size. */
    private static final double EXPONENT = 0.64;

    private final Recipe mode;
    private final List<Dense> inputs;
    private final Products products;
    private final Sums sums;
    private final int count;
    private final long seed;
    private final Optional<Jumps> jumps;

    /** With jumps, it is thorough: it also replays sums. */
    Draws(Sums sums, List<Dense> inputs, int count, long seed, Optional<Jumps> jumps) {
        this.sums = sums;
        this.inputs = inputs;
        this.count = count;
        this.seed = seed;
        this.jumps = jumps;
        mode = sums.mode;
        products = sums.products;
    }

    /** The place tells apart the parts of one formula, which must not share their draws. */
    Map<Node, Drawn> run(Collection<Node> roots, Map<Node, Drawn> known, long place) {
        SplittableRandom seeds = new SplittableRandom(seed + (place << 8));
        return Graph.evaluate(roots, known, (node, args) -> step(node, args, seeds.nextLong()));
    }

    private Drawn step(Node node, List<Drawn> args, long ownSeed) {
        Step step = new Step(node, args.stream().map(Drawn::values).toList(), inputs, products::reference);
        Op op = node.op;
        if (op instanceof Op.Reshape
                || (op instanceof Op.MayRound may && may.format().apply(mode).holds(mode.storage()))) {
            return args.get(0);
        }
        Shaker shaker = new Shaker(step.result, count, ownSeed);
        if (op instanceof Op.Again) {
            shaker.toss(args.get(0).deviations());
            return shaker.done();
        }
        List<Drawn> used = op instanceof Op.Product && !node.isWhole
                ? List.of(operand(args.get(0), mode.a(), shaker), operand(args.get(1), mode.b(), shaker))
                : args;
        for (int arg = 0; arg < used.size(); arg++) {
            if (!used.get(arg).isExact() && step.follows(arg)) {
                carry(step, arg, used.get(arg), shaker);
            }
        }
        jumps.ifPresent(near -> near.shake(step, args, shaker));
        if (!node.isWhole) {
            addOwn(step, used, shaker);
        }
        return shaker.done();
    }

    /** An exact operand's rounding is left to the product's model, because draws of a weight would cost a product each. */
    private Drawn operand(Drawn given, Input input, Shaker ofProduct) {
        if (given.isExact() || (input.terms() == 1 && input.format().holds(mode.storage()))) {
            return given;
        }
        Shaker shaker = new Shaker(given.values(), count, ofProduct.nextSeed());
        shaker.carry(new Link.Gather(null, null), given);
        shaker.round(input, sums.truncation);
        return shaker.done();
    }

    private static void carry(Step step, int arg, Drawn from, Shaker shaker) {
        if (!(step.node.op instanceof Op.Apply apply) || apply.function().isStraightIn(arg)) {
            shaker.carry(step.link(arg), from);
        } else if (apply.function().kind != Fn.Kind.JUMPS) {
            shaker.carry(new Link.Gather(step.sources(arg), Secants.of(step, apply.function(), arg, from)), from);
        }
    }

    private void addOwn(Step step, List<Drawn> args, Shaker shaker) {
        Node node = step.node;
        Op op = node.op;
        if (op instanceof Op.Input || op instanceof Op.Constant) {
            boolean isNumber = op instanceof Op.Constant && node.count() == 1;
            if (isNumber || (step.result.isWide() && !mode.isWide())) {
                shaker.round(Input.of(isNumber ? mode.stepFormat() : mode.storage()), false);
            }
        } else if (op instanceof Op.MayRound may) {
            shaker.round(Input.of(may.format().apply(mode)), false);
        } else if (op instanceof Op.Within within) {
            approximate(shaker, within.relative(), 0);
        } else if (op instanceof Op.Apply apply ? apply.function().kind != Fn.Kind.EXACT : !op.onlyMoves()) {
            if (op instanceof Op.Apply apply) {
                function(step, apply.function(), args, shaker);
            } else {
                sums.shake(step, args, shaker, jumps.isPresent());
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

    private static boolean shiftsRows(Node node) {
        return node.op instanceof Op.Apply apply
                && (apply.function() == Fn.ADD || apply.function() == Fn.SUBTRACT)
                && node.args.stream().anyMatch(arg -> arg.length() < node.length());
    }

    private void function(Step step, Fn function, List<Drawn> args, Shaker shaker) {
        // In float64, the reference's own error is as large as a kernel's.
        double roundoff = mode.storage().unitRoundoff() * (mode.isWide() ? Math.sqrt(2) : 1);
        double[] y = shaker.values();
        double[] sizes = new double[y.length];
        Fn.Kind kind = function.kind;
        if (kind == Fn.Kind.ABSOLUTE) {
            Arrays.setAll(sizes, at -> FUNCTION * roundoff * (Math.sqrt(1 + y[at] * y[at]) - Math.abs(y[at])));
        } else if (kind == Fn.Kind.EXPONENTIAL) {
            // Many exponentials stop at the smallest normal number, and never reach zero.
            Arrays.setAll(
                    sizes,
                    at -> EXPONENT * roundoff * Math.abs(y[at] * Math.getExponent(y[at])) * Math.log(2)
                            + mode.storage().minNormal());
        } else if (function == Fn.MULTIPLY
                && !args.get(0).isExact()
                && !args.get(1).isExact()) {
            secondOrder(step, args, sizes);
        } else if (function == Fn.ADD) {
            sums.startingFromAddend(step, sizes);
        }
        boolean isBasic = kind == Fn.Kind.ROUNDED || kind == Fn.Kind.ROUNDED_TWICE;
        shaker.relative(
                sizes,
                roundoff * (!isBasic ? FUNCTION : ErrorModel.ROUNDING * (kind == Fn.Kind.ROUNDED ? 1 : Math.sqrt(2))),
                mode.storage());
        if (kind == Fn.Kind.EXPONENTIAL) {
            double[] exponents = step.spread(0);
            Arrays.setAll(
                    sizes, at -> Double.isInfinite(y[at]) && Double.isFinite(exponents[at]) ? Double.NaN : sizes[at]);
        }
        shaker.scatter(sizes, mode.storage().bits());
        if (mode.steps().functionBits() > 0 && (!isBasic || function == Fn.SQRT)) {
            approximate(shaker, Math.scalb(1.0, -mode.steps().functionBits()), kind == Fn.Kind.ABSOLUTE ? 1 : 0);
        }
    }

    /** Where both factors are about zero, neither's error is multiplied by anything but the other's. */
    private static void secondOrder(Step step, List<Drawn> args, double[] sizes) {
        double[] one = step.spread(
                0, Dense.wrap(1, args.get(0).values().size(), args.get(0).deviations()));
        double[] other = step.spread(
                1, Dense.wrap(1, args.get(1).values().size(), args.get(1).deviations()));
        for (int at = 0; at < sizes.length; at++) {
            sizes[at] = Double.isFinite(one[at] * other[at]) ? one[at] * other[at] : 0;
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
