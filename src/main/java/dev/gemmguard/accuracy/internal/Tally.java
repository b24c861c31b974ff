package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Unwritten;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;

/** One fused pass over a result: its error figures, and its errors in multiples of the unwidened scale. */
final class Tally {
    private static final int CHUNK = 1 << 16;

    /** The largest of some figure, and the element that has it. */
    static final class Peak {
        double value;
        int index;

        void offer(double candidate, int at) {
            if (candidate > value) {
                value = candidate;
                index = at;
            }
        }
    }

    final Peak absolute = new Peak();
    final Peak relativeSquared = new Peak();
    final Peak scaledSquared = new Peak();
    final Peak closeness = new Peak();
    /** Counts an unexpected NaN or infinity as 1, and an unwritten element as 2. */
    final Peak broken = new Peak();

    long live;
    long unwritten;
    long notFinite;
    long propagated;
    double maxUlps;
    double errorSquares;
    double referenceSquares;
    double relativeSquares;
    double signedRelative;
    double scaleSquares;
    double scaledSquares;
    double signedScaled;
    double systematicShare;

    static Tally of(Budget budget, Dense result) {
        Tally total = new Tally();
        Parallel.map(result.size(), CHUNK, (from, to) -> new Tally().scan(budget, result, from, to))
                .forEach(total::add);
        return total;
    }

    private Tally scan(Budget budget, Dense result, int from, int to) {
        FloatFormat output = Recipe.of(budget.mode).output();
        int lowestExponent = output.minExponent() - Math.getExponent(budget.reference.unit);
        for (int index = from; index < to; index++) {
            double error = result.at(index) - budget.values[index];
            if (!Double.isFinite(error)) {
                countSpecial(budget, index, result.at(index));
            } else if (budget.isLive(index) || error != 0) {
                count(budget, index, error, lowestExponent, output.bits());
            }
        }
        return this;
    }

    private void count(Budget budget, int index, double absoluteError, int lowestExponent, int bits) {
        double reference = budget.values[index] * budget.toUnits;
        double error = Math.copySign(1, reference) * absoluteError * budget.toUnits;
        double systematic = budget.systematic(index);
        double sizeSquared = Math.max(reference * reference, budget.squares[index]);
        double variance = budget.variance(index, systematic);
        double size = Math.sqrt(sizeSquared > 0 ? sizeSquared : 1);
        double scale = Math.sqrt(variance);
        double perScale = 1 / scale;
        double relative = error / size;
        double scaled = error * perScale;
        live++;
        errorSquares += error * error;
        referenceSquares += reference * reference;
        relativeSquares += relative * relative;
        signedRelative += relative;
        scaleSquares += variance / (size * size);
        scaledSquares += scaled * scaled;
        signedScaled += scaled;
        systematicShare += systematic * perScale;
        absolute.offer(Math.abs(absoluteError), index);
        relativeSquared.offer(relative * relative, index);
        scaledSquared.offer(scaled * scaled, index);
        double ulps =
                Math.abs(error) * FloatFormat.powerOfTwo(bits - 1 - Math.max(Math.getExponent(size), lowestExponent));
        if (ulps > maxUlps) {
            maxUlps = ulps;
        }
        if (budget.hasCloseness) {
            closeness.offer(budget.closeness(index, Math.abs(absoluteError)), index);
        }
    }

    private void countSpecial(Budget budget, int index, double value) {
        if (budget.propagates(index, value)) {
            propagated++;
        } else if (Unwritten.is(value)) {
            unwritten++;
            broken.offer(2, index);
        } else {
            notFinite++;
            broken.offer(1, index);
        }
    }

    private void add(Tally other) {
        absolute.offer(other.absolute.value, other.absolute.index);
        relativeSquared.offer(other.relativeSquared.value, other.relativeSquared.index);
        scaledSquared.offer(other.scaledSquared.value, other.scaledSquared.index);
        closeness.offer(other.closeness.value, other.closeness.index);
        broken.offer(other.broken.value, other.broken.index);
        live += other.live;
        unwritten += other.unwritten;
        notFinite += other.notFinite;
        propagated += other.propagated;
        maxUlps = Math.max(maxUlps, other.maxUlps);
        errorSquares += other.errorSquares;
        referenceSquares += other.referenceSquares;
        relativeSquares += other.relativeSquares;
        signedRelative += other.signedRelative;
        scaleSquares += other.scaleSquares;
        scaledSquares += other.scaledSquares;
        signedScaled += other.signedScaled;
        systematicShare += other.systematicShare;
    }

    double mean(double sum) {
        return live == 0 ? 0 : sum / (double) live;
    }
}
