package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Unwritten;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;

/** One fused pass over a result: its error figures, and its errors in multiples of the unwidened scale. */
final class Tally {
    private static final int CHUNK = 1 << 18;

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
    final Peak relative = new Peak();
    final Peak scaled = new Peak();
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

    double scaledSquares;
    double signedScaled;
    double systematicShare;

    static Tally of(Budget budget, Dense result) {
        Tally total = new Tally();
        Parallel.map(result.size(), CHUNK, (from, to) -> new Tally().scan(budget, result, from, to))
                .forEach(total::add);
        return total;
    }

    /** Strips small enough for the cache: the divisions run as vector loops, and the sums in registers. */
    private Tally scan(Budget budget, Dense result, int from, int to) {
        Strip strip = new Strip(budget);
        for (int first = from; first < to; first += Strip.LENGTH) {
            int count = Math.min(Strip.LENGTH, to - first);
            strip.load(result, first, count);
            live += count;
            // A zero error needs a closer look only if the element has no products at all.
            for (int j = 0; j < count; j++) {
                double error = strip.errors[j];
                if (!Double.isFinite(error) || (strip.references[j] == 0 && error == 0 && !budget.isLive(first + j))) {
                    if (error != 0) {
                        countSpecial(budget, first + j, result.at(first + j));
                    }
                    strip.leaveOut(j);
                    live--;
                }
            }
            addSums(strip, count);
            findPeaks(budget, strip, first, count);
        }
        return this;
    }

    private void addSums(Strip strip, int count) {
        double errors = 0;
        double references = 0;
        double relatives = 0;
        double signedRelatives = 0;

        double scaleds = 0;
        double signedScaleds = 0;
        double systematic = 0;
        for (int j = 0; j < count; j++) {
            double reference = strip.references[j];
            double error = strip.errors[j] * Math.copySign(1, reference);
            double relative = error * strip.perSize[j];
            double scaled = error * strip.perScale[j];
            errors += error * error;
            references += reference * reference;
            relatives += relative * relative;
            signedRelatives += relative;

            scaleds += scaled * scaled;
            signedScaleds += scaled;
            systematic += strip.systematic[j] * strip.perScale[j];
        }
        errorSquares += errors;
        referenceSquares += references;
        relativeSquares += relatives;
        signedRelative += signedRelatives;

        scaledSquares += scaleds;
        signedScaled += signedScaleds;
        systematicShare += systematic;
    }

    private void findPeaks(Budget budget, Strip strip, int first, int count) {
        FloatFormat output = Recipe.of(budget.mode).output();
        double mostUlps = 1 / output.unitRoundoff();
        double unit = budget.reference.unit;
        double[] errors = strip.errors;
        double[] perSize = strip.perSize;
        double[] perScale = strip.perScale;
        // Nearly every element is below all the peaks so far, and costs only this test.
        double knownError = absolute.value * budget.toUnits;
        double knownRelative = Math.min(relative.value, maxUlps / mostUlps);
        double knownScaled = scaled.value;
        for (int j = 0; j < count; j++) {
            double error = Math.abs(errors[j]);
            if (error > knownError || error * perSize[j] > knownRelative || error * perScale[j] > knownScaled) {
                absolute.offer(error * unit, first + j);
                relative.offer(error * perSize[j], first + j);
                scaled.offer(error * perScale[j], first + j);
                maxUlps = Math.max(
                        maxUlps,
                        Math.scalb(error * unit, output.bits() - 1 - output.exponentOf(budget.size(first + j) * unit)));
            }
        }
        for (int j = 0; j < count && budget.hasCloseness; j++) {
            closeness.offer(budget.closeness(first + j, Math.abs(strip.errors[j]) * unit), first + j);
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
        relative.offer(other.relative.value, other.relative.index);
        scaled.offer(other.scaled.value, other.scaled.index);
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

        scaledSquares += other.scaledSquares;
        signedScaled += other.signedScaled;
        systematicShare += other.systematicShare;
    }

    double mean(double sum) {
        return live == 0 ? 0 : sum / (double) live;
    }
}
