package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Replays a sample, and every element over the limit that the replays in its row and column do not clear twice over. */
public final class Replays {
    /** Once so many elements stay over the limit, more replays cannot change the verdict. */
    private static final int ENOUGH_FAILURES = 16;

    private static final int SAMPLE = 128;

    /** With more elements over the limit than this, a replay also speaks for its row and its column. */
    private static final int MOST_REPLAYED_ALONE = 4096;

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
            if (replayed == count) {
                return after;
            }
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

    private final Budget budget;
    private final Dense result;
    private final Tally tally;
    private final IntFunction<Oracle.Replayed> replay;
    private final LineWidenings lines;
    private final BitSet over = new BitSet();
    private final BitSet under = new BitSet();
    private final BitSet excused = new BitSet();
    private final Group outliers = new Group();
    private final Group rest = new Group();
    private final Group picked = new Group();
    private final Tally.Peak peak = new Tally.Peak();
    private int failures;

    private Replays(Budget budget, Dense result, Tally tally) {
        this.budget = budget;
        this.result = result;
        this.tally = tally;
        replay = budget.model.replay();
        lines = new LineWidenings(budget.window);
    }

    public static ScaledErrors of(Budget budget, Dense result, Tally tally) {
        Replays replays = new Replays(budget, result, tally);
        replays.sortByLimit();
        replays.replayInTurn();
        return replays.standing();
    }

    /** Away from zero is positive. */
    private double error(int index) {
        return (result.at(index) - budget.values[index]) * budget.toUnits * Math.copySign(1, budget.values[index]);
    }

    private double unwidened(int index) {
        return error(index) / budget.scale(index);
    }

    private void sortByLimit() {
        for (int index = 0; index < result.size(); index++) {
            double scaled = unwidened(index);
            if (!Double.isNaN(scaled)
                    && Double.isFinite(result.at(index))
                    && !budget.overflows(index, result.at(index))
                    && (scaled != 0 || budget.isLive(index))) {
                boolean isOver = Math.abs(scaled) > budget.maxLimit;
                (isOver ? over : under).set(index);
                (isOver ? outliers : rest).count(scaled, 1);
            }
        }
    }

    private void replayInTurn() {
        int[] sampled = Stream.of(
                        new int[] {tally.scaled.index}, Spread.among(over, SAMPLE), Spread.among(under, SAMPLE))
                .flatMapToInt(IntStream::of)
                .toArray();
        boolean many = outliers.count > MOST_REPLAYED_ALONE && budget.model.sharesErrorsAlongLines();
        BitSet done = new BitSet();
        int position = 0;
        for (var order = IntStream.concat(Arrays.stream(sampled), over.stream()).iterator();
                order.hasNext() && failures < ENOUGH_FAILURES; ) {
            int index = order.nextInt();
            boolean isExtra = position++ >= sampled.length && many && lines.knows(index);
            if (done.get(index) || !(over.get(index) || under.get(index))) {
                continue;
            }
            done.set(index);
            if (isExtra && Math.abs(unwidened(index)) <= budget.maxLimit / 2 * lines.of(index)) {
                excused.set(index);
            } else {
                replayOne(index, isExtra);
            }
        }
    }

    private void replayOne(int index, boolean isExtra) {
        double unwidened = unwidened(index);
        Oracle.Replayed met = replay.apply(index);
        Noise usual = budget.model.noise(index);
        double scale = met.noise().scale();
        double scaled = error(index) / scale;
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
                                Math.sqrt(usual.inputs() + Math.pow(met.noise().scaleOfSums(), 2))
                                        - 1.5 * usual.scale()))
                / scale;
        group.widening += Math.log(scale / usual.scale());
        peak.offer(Math.abs(scaled), index);
        failures += Math.abs(scaled) > budget.maxLimit ? 1 : 0;
        excused.set(index, Math.abs(scaled) <= budget.maxLimit && over.get(index));
    }

    private double mean(ToDoubleFunction<Group> whole) {
        return tally.mean(Stream.of(outliers, rest, picked).mapToDouble(whole).sum());
    }

    /** The mean over all elements of a sum that only the replayed ones have. */
    private double estimated(ToDoubleFunction<Group> sum) {
        return mean(group -> group.whole(sum.applyAsDouble(group)));
    }

    private ScaledErrors standing() {
        double ofRoundings = Math.abs(estimated(group -> group.ofA))
                + Math.abs(estimated(group -> group.ofB))
                + Math.max(0, Math.abs(estimated(group -> group.ofSums)) - 2 / Math.sqrt(SAMPLE));
        return new ScaledErrors(
                peak.value,
                peak.index,
                Math.sqrt(mean(Group::squares)),
                mean(Group::signed),
                estimated(group -> group.explained) + ofRoundings / 2,
                Math.min((double) tally.live, Math.min(independent(), budget.model.independent())),
                Math.exp(estimated(group -> group.widening)),
                excused);
    }

    /** One over the chance that two elements have the same error, as they do where rows or columns repeat. */
    private double independent() {
        Map<Double, Long> repeats = Arrays.stream(Spread.indices(budget.values.length, 4 * SAMPLE))
                .mapToObj(this::unwidened)
                .filter(scaled -> scaled != 0 && Double.isFinite(scaled))
                .collect(Collectors.groupingBy(scaled -> scaled, Collectors.counting()));
        double count = repeats.values().stream().mapToDouble(Long::doubleValue).sum();
        double pairs = repeats.values().stream()
                .mapToDouble(same -> same * (same - 1.0))
                .sum();
        return pairs == 0 ? Double.POSITIVE_INFINITY : count * (count - 1) / pairs;
    }
}
