package dev.gemmguard.accuracy.internal.formula;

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
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Evaluates a formula in float64, and carries along a few draws: possible runs, with the errors of honest arithmetic at each step. */
final class Draws {
    private final Recipe mode;
    private final List<Dense> inputs;
    private final Products products;
    private final SumErrors sums;
    private final int count;
    private final long seed;
    private final Look look;
    private final StepErrors errors;
    private final Signs signs = new Signs();
    private final AtomicReference<@Nullable Node> firstJump = new AtomicReference<>();

    Draws(SumErrors sums, List<Dense> inputs, int count, long seed, Look look) {
        this.sums = sums;
        this.inputs = inputs;
        this.count = count;
        this.seed = seed;
        this.look = look;
        errors = new StepErrors(sums, look == Look.LIKELY);
        mode = sums.mode;
        products = sums.products;
    }

    /** Computes what the tiles share, and then gives any one of them. */
    Function<Tiles.Tile, StepValues> over(Schedule schedule) {
        Map<Node, StepValues> shared = run(schedule.shared, Map.of(), 0);
        return tile -> Graph.of(
                run(List.of(tile.node()), shared, 1 + tile.start() + ((long) tile.result() << 32)), tile.node());
    }

    /** The first step at which a draw has taken a jump. */
    Optional<Node> firstJump() {
        return Optional.ofNullable(firstJump.get());
    }

    /** The place tells apart the parts of one formula, which must not share their draws. */
    private Map<Node, StepValues> run(Collection<Node> roots, Map<Node, StepValues> known, long place) {
        SplittableRandom seeds = new SplittableRandom(seed + (place << 8));
        return Graph.evaluate(roots, known, (node, args) -> step(node, args, seeds.nextLong()));
    }

    private StepValues step(Node node, List<StepValues> args, long ownSeed) {
        Step step = new Step(node, args.stream().map(StepValues::values).toList(), inputs, products.referenceFor(mode))
                .multiplyingBy(products::ofMoves);
        Op op = node.op;
        if (op instanceof Op.Reshape
                || op instanceof Op.Logits
                || (op instanceof Op.MayRound may && may.format().apply(mode).holds(mode.storage()))) {
            return args.get(0);
        }
        if (Jumps.areAt(node)) {
            return jump(step, args, ownSeed);
        }
        StepDraws stepDraws = new StepDraws(step.result, count, ownSeed);
        if (op instanceof Op.Again) {
            stepDraws.toss(args.get(0).deviations());
            return stepDraws.done();
        }
        List<StepValues> used = op instanceof Op.Product && !node.isWhole
                ? List.of(
                        operand(node.args.get(0), args.get(0), mode.a(), stepDraws),
                        operand(node.args.get(1), args.get(1), mode.b(), stepDraws))
                : args;
        if (!used.stream().allMatch(StepValues::isExact)) {
            carry(step, used, stepDraws);
        }
        if (look == Look.BREAKING && !node.isWhole) {
            storedIn(node).ifPresent(format -> stepDraws.overflow(format, look.reach));
        }
        if (!node.isWhole) {
            errors.add(step, used, stepDraws);
        }
        return stepDraws.done();
    }

    private StepValues jump(Step step, List<StepValues> args, long ownSeed) {
        if (look == Look.FIRST || args.stream().allMatch(StepValues::isExact)) {
            return new StepValues(step.result, new double[0][]);
        }
        StepValues taken = new Jumps(step, args, look, ownSeed).take(count);
        if (!taken.isExact()) {
            firstJump.compareAndSet(null, step.node);
        }
        return taken;
    }

    private void carry(Step step, List<StepValues> args, StepDraws stepDraws) {
        if (step.node.op instanceof Op.Apply apply) {
            Fn function = apply.function();
            boolean keepsSign = (look == Look.RARE || look == Look.BREAKING)
                    && signs.isNeverNegative(step.node.args.get(function == Fn.DIVIDE ? 1 : 0));
            new Curves(step, function, args, stepDraws.values(), look, keepsSign).carry(stepDraws.moves());
        } else {
            new LineSteps(step, args, products::reference).carry(stepDraws, look);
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
    private StepValues operand(Node node, StepValues given, Input input, StepDraws ofProduct) {
        boolean keepsAll = input.format().holds(mode.storage()) || FinalStore.isAlreadyIn(input.format(), node, mode);
        if (given.isExact() || (input.terms() == 1 && keepsAll)) {
            return given;
        }
        StepDraws stepDraws = new StepDraws(given.values(), count, ofProduct.nextSeed());
        stepDraws.carry(new Link.Gather(null, null), given);
        if (look == Look.BREAKING) {
            stepDraws.overflow(input.format(), look.reach);
        }
        stepDraws.round(input, sums.truncation);
        return stepDraws.done();
    }
}
