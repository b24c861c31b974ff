package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;

/** One fused pass over a result: its error figures, and its errors in multiples of the unwidened scale. */
public final class Tally {
    private static final int CHUNK = 1 << 18;

    private static final int RANK_OF_BROKEN = 1;
    private static final int RANK_OF_UNWRITTEN = 2;

    /** The largest of some figure, and the element that has it. */
    public static final class Peak {
        public double value;
        public int index;

        void offer(double candidate, int at) {
            if (candidate > value) {
                value = candidate;
                index = at;
            }
        }
    }

    public final Peak absolute = new Peak();
    public final Peak relative = new Peak();
    final Peak scaled = new Peak();
    public final Peak closeness = new Peak();
    /** The first unwritten element, or else the first that is wrong in another way that has no size, such as a NaN. */
    public final Peak broken = new Peak();

    /** The elements that are behind the figures. */
    public long live;

    public long unwritten;

    /** Elements with an unexpected NaN or infinity, or without an expected one. */
    public long notFinite;

    /** Elements that are rightly NaN or infinite, and so say nothing of the kernel's accuracy. */
    public long propagated;

    /** Elements with several right answers that hold one of them. */
    public long answered;

    /** Those that hold none. */
    public long misanswered;

    /** Elements whose reference is beyond the output's range, and that hold what its format makes of that. */
    public long overflowed;

    /** Finite elements that are what honest arithmetic gives after a step has left its range or its domain. */
    public long disturbed;

    /** Elements that may be disturbed in that way, or may be wrong. */
    public long unjudged;

    public final Peak firstUnjudged = new Peak();

    public double maxUlps;
    public double errorSquares;
    public double referenceSquares;
    public double relativeSquares;
    public double signedRelative;

    public double scaledSquares;
    double signedScaled;
    double systematicShare;

    public static Tally of(Budget budget, Dense result) {
        Tally total = new Tally();
        Parallel.map(result.size(), CHUNK, (from, to) -> new Tally().scan(budget, result, from, to))
                .forEach(total::add);
        return total;
    }

    /** The same for a run of the elements, on the caller's thread. */
    public static Tally of(Budget budget, Dense result, int from, int to) {
        return new Tally().scan(budget, result, from, to);
    }

    /** Works in strips that are small enough for the cache. */
    private Tally scan(Budget budget, Dense result, int from, int to) {
        Strip strip = new Strip(budget);
        Moments errors = new Moments();
        Moments references = new Moments();
        Moments relatives = new Moments();
        Moments scaleds = new Moments();
        Moments systematics = new Moments();
        for (int first = from; first < to; first += Strip.LENGTH) {
            int count = Math.min(Strip.LENGTH, to - first);
            strip.load(result, first, count);
            live += count;
            inspect(budget, result, strip, first, count);
            errors.addSquares(strip.errors);
            references.addSquares(strip.references);
            relatives.addProducts(strip.errors, strip.perSize);
            scaleds.addProducts(strip.errors, strip.perScale);
            systematics.addProducts(strip.systematic, strip.perScale);
        }
        errorSquares = errors.sumOfSquares();
        referenceSquares = references.sumOfSquares();
        relativeSquares = relatives.sumOfSquares();
        signedRelative = relatives.sum();
        scaledSquares = scaleds.sumOfSquares();
        signedScaled = scaleds.sum();
        systematicShare = systematics.sum();
        return this;
    }

    /** The one loop that cannot vectorise. It also signs the errors, so that away from zero is positive. */
    private void inspect(Budget budget, Dense result, Strip strip, int first, int count) {
        double[] errors = strip.errors;
        double[] references = strip.references;
        double[] perSize = strip.perSize;
        double[] perScale = strip.perScale;
        double knownError = Math.min(absolute.value * budget.toUnits, Double.MAX_VALUE);
        double knownRelative =
                Math.min(relative.value, maxUlps * budget.mode.output().unitRoundoff());
        double knownScaled = scaled.value;
        double largestOutput = budget.mode.output().max() * budget.toUnits;
        for (int j = 0; j < count; j++) {
            double error = Math.abs(errors[j]);
            errors[j] *= Math.copySign(1, references[j]);
            // Nearly every element is finite and below all the peaks so far, and costs only this test.
            if (!(error <= knownError && error * perSize[j] <= knownRelative && error * perScale[j] <= knownScaled)
                    || references[j] == 0
                    || Math.abs(references[j]) > largestOutput) {
                lookCloser(budget, result, strip, j, first + j);
            }
        }
        for (int j = 0; j < count && budget.hasCloseness; j++) {
            closeness.offer(budget.closeness(first + j, Math.abs(errors[j]) * budget.unit), first + j);
        }
    }

    private void lookCloser(Budget budget, Dense result, Strip strip, int j, int index) {
        double error = Math.abs(strip.errors[j]);
        if (error != 0 && budget.overflows(index, result.at(index))) {
            overflowed++;
            strip.leaveOut(j);
            live--;
            return;
        }
        if (!Double.isFinite(error) || (error == 0 && !budget.isLive(index))) {
            if (error != 0) {
                countSpecial(budget, index, result.at(index));
            }
            strip.leaveOut(j);
            live--;
            return;
        }
        FloatFormat output = budget.mode.output();
        double unit = budget.unit;
        absolute.offer(error * unit, index);
        relative.offer(error * strip.perSize[j], index);
        scaled.offer(error * strip.perScale[j], index);
        maxUlps = Math.max(
                maxUlps, Math.scalb(error * unit, output.bits() - 1 - output.exponentOf(budget.size(index) * unit)));
    }

    private void countSpecial(Budget budget, int index, double value) {
        if (budget.model.cannotJudge(index)) {
            unjudged++;
            firstUnjudged.offer(1, index);
        } else if (budget.propagates(index, value)) {
            if (budget.oracle.hasSeveralAnswers(index)) {
                answered++;
            } else if (Double.isFinite(value)) {
                disturbed++;
            } else {
                propagated++;
            }
        } else if (Unwritten.is(value)) {
            unwritten++;
            broken.offer(RANK_OF_UNWRITTEN, index);
        } else if (Double.isFinite(value) && budget.oracle.hasSeveralAnswers(index)) {
            misanswered++;
            broken.offer(RANK_OF_BROKEN, index);
        } else {
            notFinite++;
            broken.offer(RANK_OF_BROKEN, index);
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
        answered += other.answered;
        misanswered += other.misanswered;
        overflowed += other.overflowed;
        disturbed += other.disturbed;
        unjudged += other.unjudged;
        firstUnjudged.offer(other.firstUnjudged.value, other.firstUnjudged.index);
        maxUlps = Math.max(maxUlps, other.maxUlps);
        errorSquares += other.errorSquares;
        referenceSquares += other.referenceSquares;
        relativeSquares += other.relativeSquares;
        signedRelative += other.signedRelative;
        scaledSquares += other.scaledSquares;
        signedScaled += other.signedScaled;
        systematicShare += other.systematicShare;
    }

    public double mean(double sum) {
        return live == 0 ? 0 : sum / (double) live;
    }
}
