package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A result's errors in multiples of their scales, and the limits on them that depend on the data.
 *
 * @param explainedBias the mean signed error that honest arithmetic of the mode accounts for
 * @param independent how many elements have errors of their own, and not repeats of another's
 * @param widening the factor by which replays raised the typical scale
 * @param excused elements over the unwidened limit that a replay cleared
 */
record Standing(
        double largest,
        int worst,
        double rms,
        double bias,
        double explainedBias,
        double independent,
        double widening,
        BitSet excused) {
    /** Once so many elements stay over the limit, more replays cannot change the verdict. */
    private static final int ENOUGH_FAILURES = 16;

    private static final int SAMPLE = 128;

    /** With more elements over the limit than this, a replay also speaks for its row and its column. */
    private static final int MOST_REPLAYED_ALONE = 4096;

    /** Errors are shared along rows and columns, so a mean settles only as fast as that of one side of a square result. */
    private static final double BIAS_NOISE = 4;

    static Standing of(Budget budget, Tally tally) {
        return new Standing(
                tally.scaled.value,
                tally.scaled.index,
                Math.sqrt(tally.mean(tally.scaledSquares)),
                tally.mean(tally.signedScaled),
                tally.mean(tally.systematicShare),
                (double) tally.live,
                1,
                new BitSet());
    }

    double biasLimit(Budget budget) {
        return budget.tolerance.get(Limit.BIAS_HEADROOM)
                + 2 * explainedBias
                + BIAS_NOISE / Math.sqrt(Math.sqrt(Math.max(1, independent)));
    }

    double rmsLimit(Budget budget) {
        return budget.tolerance.rmsLimit(Math.round(independent));
    }

    double used(Budget budget) {
        return Math.max(
                share(largest, budget.maxLimit),
                Math.max(share(rms, rmsLimit(budget)), share(Math.abs(bias), biasLimit(budget))));
    }

    static double share(double value, double limit) {
        return Double.isInfinite(limit) ? 0 : value / limit;
    }

    /** Sums over the replayed part of a group of elements, from which the whole group's are estimated. */
    private static final class Group {
        double all;
        double before;
        double after;
        double count;
        double replayed;
        double allSigned;
        double signed;
        double ofA;
        double ofB;
        double ofSums;
        double explained;
        double widening;

        void count(double scaled, int times) {
            all += times * scaled * scaled;
            allSigned += times * scaled;
            count += times;
        }

        double squares() {
            return before > 0 && Double.isFinite(before) ? all * (after / before) : all;
        }

        /** A few replays would make a noisy mean, so they only say how far the whole group's shrinks. */
        double signed() {
            return replayed == count
                    ? signed
                    : all > 0 && Double.isFinite(all) ? allSigned * Math.sqrt(squares() / all) : 0;
        }

        double whole(double sum) {
            return replayed == 0 ? 0 : sum * count / replayed;
        }
    }

    /** Replays a sample, and every element over the limit that the replays in its row and column do not clear twice over. */
    static Standing replayed(Budget budget, Dense result, Tally tally) {
        IntToDoubleFunction error = index ->
                (result.at(index) - budget.values[index]) * budget.toUnits * Math.copySign(1, budget.values[index]);
        double limit = budget.maxLimit;
        BitSet over = new BitSet();
        BitSet under = new BitSet();
        Group outliers = new Group();
        Group rest = new Group();
        Group picked = new Group();
        for (int index = 0; index < result.size(); index++) {
            double scaled = Math.abs(error.applyAsDouble(index)) / budget.scale(index);
            if (!Double.isNaN(scaled)
                    && Double.isFinite(result.at(index))
                    && !budget.overflows(index, result.at(index))
                    && (scaled != 0 || budget.isLive(index))) {
                Group group = scaled > limit ? outliers : rest;
                (scaled > limit ? over : under).set(index);
                group.count(Math.copySign(scaled, error.applyAsDouble(index)), 1);
            }
        }
        IntFunction<Oracle.Replayed> replay = budget.model.replay();
        Tally.Peak peak = new Tally.Peak();
        BitSet done = new BitSet();
        BitSet excused = new BitSet();
        IntStream first = IntStream.concat(IntStream.of(tally.scaled.index), Arrays.stream(Spread.among(over, SAMPLE)));
        int[] sampled = IntStream.concat(first, Arrays.stream(Spread.among(under, SAMPLE)))
                .toArray();
        boolean many = outliers.count > MOST_REPLAYED_ALONE;
        LineWidenings lines = new LineWidenings(budget.window);
        int failures = 0;
        int position = 0;
        for (var order = IntStream.concat(Arrays.stream(sampled), over.stream()).iterator();
                order.hasNext() && failures < ENOUGH_FAILURES; ) {
            int index = order.nextInt();
            boolean isExtra = position++ >= sampled.length && many && lines.knows(index);
            if (done.get(index) || !(over.get(index) || under.get(index))) {
                continue;
            }
            done.set(index);
            double unwidened = error.applyAsDouble(index) / budget.scale(index);
            if (isExtra && Math.abs(unwidened) <= limit / 2 * lines.of(index)) {
                excused.set(index);
                continue;
            }
            Oracle.Replayed met = replay.apply(index);
            Noise usual = budget.model.noise(index);
            double scale = met.noise().scale();
            double scaled = error.applyAsDouble(index) / scale;
            double outward = Math.copySign(1 / scale, budget.values[index]);
            Group group = over.get(index) ? outliers : rest;
            if (isExtra && Double.isFinite(unwidened * unwidened)) {
                // It stood out, so it must not speak for the others.
                group.count(unwidened, -1);
                group = picked;
                group.count(unwidened, 1);
            }
            lines.learn(index, scale / usual.scale());
            group.replayed++;
            group.before += unwidened * unwidened;
            group.after += scaled * scaled;
            group.signed += scaled;
            group.ofA += met.ofA() * outward;
            group.ofB += met.ofB() * outward;
            group.ofSums += met.ofSums() * outward;
            // Errors that pile up far beyond the usual may all lean one way.
            group.explained += (usual.drift()
                            + Math.max(
                                    0,
                                    Math.sqrt(usual.inputs()
                                                    + Math.pow(met.noise().scaleOfSums(), 2))
                                            - 1.5 * usual.scale()))
                    / scale;
            group.widening += Math.log(scale / usual.scale());
            peak.offer(Math.abs(scaled), index);
            failures += Math.abs(scaled) > limit ? 1 : 0;
            excused.set(index, Math.abs(scaled) <= limit && over.get(index));
        }
        List<Group> groups = List.of(outliers, rest, picked);
        ToDoubleFunction<ToDoubleFunction<Group>> mean = sum -> tally.mean(groups.stream()
                .mapToDouble(group -> group.whole(sum.applyAsDouble(group)))
                .sum());
        return new Standing(
                peak.value,
                peak.index,
                Math.sqrt(tally.mean(groups.stream().mapToDouble(Group::squares).sum())),
                tally.mean(groups.stream().mapToDouble(Group::signed).sum()),
                mean.applyAsDouble(group -> group.explained)
                        + (Math.abs(mean.applyAsDouble(group -> group.ofA))
                                        + Math.abs(mean.applyAsDouble(group -> group.ofB))
                                        + Math.max(
                                                0,
                                                Math.abs(mean.applyAsDouble(group -> group.ofSums))
                                                        - 2 / Math.sqrt(SAMPLE)))
                                / 2,
                Math.min((double) tally.live, independent(budget, error)),
                Math.exp(mean.applyAsDouble(group -> group.widening)),
                excused);
    }

    /** One over the chance that two elements have the same error, as they do where rows or columns repeat. */
    private static double independent(Budget budget, IntToDoubleFunction error) {
        Map<Double, Long> repeats = Arrays.stream(Spread.indices(budget.values.length, 4 * SAMPLE))
                .mapToObj(index -> error.applyAsDouble(index) / budget.scale(index))
                .filter(scaled -> scaled != 0 && Double.isFinite(scaled))
                .collect(Collectors.groupingBy(scaled -> scaled, Collectors.counting()));
        double count = repeats.values().stream().mapToDouble(Long::doubleValue).sum();
        double pairs = repeats.values().stream()
                .mapToDouble(same -> same * (same - 1.0))
                .sum();
        return pairs == 0 ? Double.POSITIVE_INFINITY : count * (count - 1) / pairs;
    }
}
