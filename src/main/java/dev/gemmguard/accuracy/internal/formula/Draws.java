package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Link;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** Evaluates a formula in float64, and carries along a few draws: possible runs, with the errors of honest arithmetic at each step. */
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
    private final Look look;
    private final Signs signs = new Signs();
    private final AtomicReference<@Nullable Node> firstJump = new AtomicReference<>();

    Draws(Sums sums, List<Dense> inputs, int count, long seed, Look look) {
        this.sums = sums;
        this.inputs = inputs;
        this.count = count;
        this.seed = seed;
        this.look = look;
        mode = sums.mode;
        products = sums.products;
    }

    /** Computes what the tiles share, and then gives any one of them. */
    Function<Tiles.Tile, Drawn> over(Schedule schedule) {
        Map<Node, Drawn> shared = run(schedule.shared, Map.of(), 0);
        return tile -> Graph.of(
                run(List.of(tile.node()), shared, 1 + tile.start() + ((long) tile.result() << 32)), tile.node());
    }

    /** The first step at which a draw has taken a jump. */
    Optional<Node> firstJump() {
        return Optional.ofNullable(firstJump.get());
    }

    /** The place tells apart the parts of one formula, which must not share their draws. */
    private Map<Node, Drawn> run(Collection<Node> roots, Map<Node, Drawn> known, long place) {
        SplittableRandom seeds = new SplittableRandom(seed + (place << 8));
        return Graph.evaluate(roots, known, (node, args) -> step(node, args, seeds.nextLong()));
    }

    private Drawn step(Node node, List<Drawn> args, long ownSeed) {
        Step step = new Step(node, args.stream().map(Drawn::values).toList(), inputs, products.referenceFor(mode))
                .multiplyingBy(products::reference);
        Op op = node.op;
        if (op instanceof Op.Reshape
                || (op instanceof Op.MayRound may && may.format().apply(mode).holds(mode.storage()))) {
            return args.get(0);
        }
        if (Jumps.areAt(node)) {
            return jump(step, args, ownSeed);
        }
        Shaker shaker = new Shaker(step.result, count, ownSeed);
        if (op instanceof Op.Again) {
            shaker.toss(args.get(0).deviations());
            return shaker.done();
        }
        List<Drawn> used = op instanceof Op.Product && !node.isWhole
                ? List.of(operand(args.get(0), mode.a(), shaker), operand(args.get(1), mode.b(), shaker))
                : args;
        if (!used.stream().allMatch(Drawn::isExact)) {
            carry(step, used, shaker);
        }
        if (look == Look.BREAKING && !node.isWhole) {
            storedIn(node).ifPresent(format -> shaker.overflow(format, look.reach));
        }
        if (!node.isWhole) {
            addOwn(step, used, shaker);
        }
        return shaker.done();
    }

    private Drawn jump(Step step, List<Drawn> args, long ownSeed) {
        if (look == Look.FIRST || args.stream().allMatch(Drawn::isExact)) {
            return new Drawn(step.result, new double[0][]);
        }
        Drawn taken = new Jumps(step, args, look, ownSeed).take(count);
        if (!taken.isExact()) {
            firstJump.compareAndSet(null, step.node);
        }
        return taken;
    }

    private void carry(Step step, List<Drawn> args, Shaker shaker) {
        if (step.node.op instanceof Op.Apply apply) {
            Fn function = apply.function();
            boolean keepsSign = (look == Look.RARE || look == Look.BREAKING)
                    && signs.isNeverNegative(step.node.args.get(function == Fn.DIVIDE ? 1 : 0));
            new Curves(step, function, args, shaker.values(), look, keepsSign).carry(shaker.moves());
        } else {
            new Lines(step, args, products::reference).carry(shaker, look);
        }
    }

    /** The narrowest format that a step's own value may pass through. */
    private Optional<FloatFormat> storedIn(Node node) {
        if (node.op instanceof Op.MayRound may) {
            return Optional.of(may.format().apply(mode));
        } else if (node.op instanceof Op.Rounded rounded) {
            return Optional.of(rounded.format());
        }
        return node.op.onlyMoves() ? Optional.empty() : Optional.of(mode.stepFormat());
    }

    /** An exact operand's rounding is left to the product's model, because draws of a weight would cost a product each. */
    private Drawn operand(Drawn given, Input input, Shaker ofProduct) {
        if (given.isExact() || (input.terms() == 1 && input.format().holds(mode.storage()))) {
            return given;
        }
        Shaker shaker = new Shaker(given.values(), count, ofProduct.nextSeed());
        shaker.carry(new Link.Gather(null, null), given);
        if (look == Look.BREAKING) {
            shaker.overflow(input.format(), look.reach);
        }
        shaker.round(input, sums.truncation);
        return shaker.done();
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
                function(step, apply.function(), shaker);
            } else {
                sums.shake(step, args, shaker, look == Look.LIKELY);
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
        shaker.scatter(sizes, mode.storage().bits());
        if (mode.steps().functionBits() > 0 && (!isBasic || function == Fn.SQRT)) {
            approximate(shaker, Math.scalb(1.0, -mode.steps().functionBits()), hasFloor ? 1 : 0);
        }
    }

    /** A kernel may compute 1 + erf(x) as one function, as PyTorch's GELU does. Near zero, that errs relative to the 1. */
    private static void asOneFunction(Step addition, double error, double[] sizes) {
        for (int arg = 0; arg < 2; arg++) {
            Node source = addition.node.args.get(arg);
            while (source.op.keepsValues()) {
                source = source.args.get(0);
            }
            if (source.op instanceof Op.Apply apply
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
