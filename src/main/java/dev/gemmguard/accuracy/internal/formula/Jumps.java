package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Link;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Near a comparison, a rounding to a code or a tie, either side is honest. Draws rarely land on both, so the jump itself is an error. */
final class Jumps {
    /** In deviations: the limit on one element, and half as much again because few draws estimate a deviation. */
    static final double REACH = 12;

    /** An element that does jump is then two scales off. */
    private static final double SHARE = 0.5;

    private final AtomicReference<@Nullable Node> first = new AtomicReference<>();

    /** The first step at which a value lay within reach of a jump. */
    Optional<Node> first() {
        return Optional.ofNullable(first.get());
    }

    void shake(Step step, List<Drawn> args, Shaker shaker) {
        Op op = step.node.op;
        if (args.stream().allMatch(Drawn::isExact)) {
            return;
        }
        if (op instanceof Op.Apply apply && apply.function().kind == Fn.Kind.JUMPS) {
            jump(step, shaker, ofFunction(step, apply.function(), args));
        } else if (op instanceof Op.Rank rank && !rank.isSettled()) {
            jump(step, shaker, ofTies(step, args.get(0)));
        } else if (op instanceof Op.Where && !args.get(0).isExact()) {
            double[] doubts = deviations(step, args, 0);
            Arrays.setAll(
                    doubts, at -> doubts[at] == 0 ? 0 : doubts[at] * Math.abs(step.spread(1)[at] - step.spread(2)[at]));
            shaker.toss(doubts);
        } else if (op instanceof Op.Pick && !args.get(1).isExact()) {
            double largest = Extent.of(List.of(step.args.get(0))).largest();
            shaker.toss(DoubleStream.of(args.get(1).deviations())
                    .map(doubt -> doubt == 0 ? 0 : SHARE * largest)
                    .toArray());
        }
    }

    private void jump(Step step, Shaker shaker, double[] sizes) {
        if (DoubleStream.of(sizes).anyMatch(size -> size > 0)) {
            first.compareAndSet(null, step.node);
        }
        shaker.toss(sizes);
    }

    private static double[] deviations(Step step, List<Drawn> args, int arg) {
        return step.spread(
                arg, Dense.wrap(1, step.args.get(arg).size(), args.get(arg).deviations()));
    }

    private static double[] ofFunction(Step step, Fn function, List<Drawn> args) {
        double[] a = step.spread(0);
        double[] b = step.spread(args.size() - 1);
        if (function == Fn.LESS || function == Fn.EQUAL) {
            double[] apart = ofDifference(step, args);
            Arrays.setAll(
                    apart, at -> apart[at] > 0 && Math.abs(a[at] - b[at]) <= REACH * apart[at] ? SHARE : 0 * apart[at]);
            return apart;
        }
        double[] sizes = deviations(step, args, 0);
        Arrays.setAll(sizes, at -> {
            double reach = REACH * sizes[at];
            return function.apply(a[at] - reach, b[at]) == function.apply(a[at] + reach, b[at])
                    ? 0
                    : Math.max(SHARE, sizes[at]);
        });
        return sizes;
    }

    /** Two sides that move together, as a value and its row's maximum do, never change places. */
    private static double[] ofDifference(Step step, List<Drawn> args) {
        int draws = Math.max(args.get(0).moves().length, args.get(1).moves().length);
        double[][] moves = new double[draws][step.node.count()];
        double[] negative = new double[step.node.count()];
        Arrays.fill(negative, -1);
        IntStream.range(0, 2)
                .filter(arg -> !args.get(arg).isExact())
                .forEach(arg -> new Link.Gather(step.sources(arg), arg == 0 ? null : negative)
                        .push(args.get(arg).moves(), moves));
        return new Drawn(step.result, moves).deviations();
    }

    private static double[] ofTies(Step step, Drawn ranked) {
        double[] places = step.result.asDoubles();
        double[] deviations = ranked.deviations();
        double[] sizes = new double[places.length];
        int length = step.node.length();
        for (int at = 1; at < places.length; at++) {
            int one = at / length * length + (int) places[at - 1];
            int other = at / length * length + (int) places[at];
            double reach = REACH * Math.hypot(deviations[one], deviations[other]);
            if (at % length > 0
                    && reach > 0
                    && ranked.values().at(one) - ranked.values().at(other) <= reach) {
                Arrays.fill(sizes, at - 1, at + 1, SHARE * Math.max(Math.abs(one - other), sizes[at - 1]));
            }
        }
        return sizes;
    }
}
