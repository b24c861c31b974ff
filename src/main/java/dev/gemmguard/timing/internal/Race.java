package dev.gemmguard.timing.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.timing.Verdict;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.function.Predicate;

/**
 * Times subjects in rounds, each in a fresh random order, so that drift and bursts hit all alike. The samples are looked at
 * only at fixed counts, and the looks share one error rate, so stopping early does not inflate it.
 */
public record Race(Computation operation, double band, double limitSeconds, DoubleSupplier clock) {
    public static final double USUAL_BAND = 0.05;
    public static final Predicate<List<Timed>> UNTIL_VERDICT =
            results -> results.stream().noneMatch(result -> result.verdict() == Verdict.INCONCLUSIVE);

    private static final double ALPHA = 0.01;
    private static final int FIRST_LOOK = 24;
    private static final int ROUNDS_PER_PLACEMENT = 3;
    /** Per subject; the JIT compiler rests between its tiers for longer than the steadiness test looks back. */
    private static final double LEAST_WARM_UP = 0.25;

    public Race {
        if (!(band > 0 && band < 1) || !(limitSeconds > 0)) {
            throw new GemmGuardException("the noise band must lie between 0 and 1, and the time limit above 0");
        }
    }

    public Race(Computation operation, double band, double limitSeconds) {
        this(operation, band, limitSeconds, () -> System.nanoTime() * 1e-9);
    }

    /** The last subject is the baseline. */
    public List<Timed> run(List<Kernel> subjects, Predicate<List<Timed>> decided) {
        Memory.require((8 + 16L * subjects.size()) * operation.elements(), "timing at " + operation);
        List<Dense> inputs = operation.draw("normal", 0, false);
        List<Runner> runners = new ArrayList<>();
        try {
            return Subjects.guarded(() -> {
                subjects.forEach(subject -> runners.add(new Runner(subject.at(operation), inputs)));
                double start = clock.getAsDouble();
                warmUp(runners, start);
                return sample(runners, start, decided);
            });
        } finally {
            runners.forEach(Runner::close);
        }
    }

    private void warmUp(List<Runner> runners, double start) {
        double elapsed;
        do {
            runners.forEach(Runner::warmUp);
            elapsed = clock.getAsDouble() - start;
        } while (elapsed < 0.4 * limitSeconds
                && (elapsed < LEAST_WARM_UP * runners.size()
                        || !runners.stream().allMatch(Runner::isSteady)));
    }

    private List<Timed> sample(List<Runner> runners, double start, Predicate<List<Timed>> decided) {
        List<Runner> order = new ArrayList<>(runners);
        Random random = new Random(Double.doubleToLongBits(start));
        double relocating = 0;
        int look = 1;
        for (int round = 1, nextLook = FIRST_LOOK; ; round++) {
            Collections.shuffle(order, random);
            double now = clock.getAsDouble();
            if (round % ROUNDS_PER_PLACEMENT == 0 && relocating < 0.25 * (now - start)) {
                order.forEach(Runner::relocate);
                relocating += clock.getAsDouble() - now;
                Collections.shuffle(order, random);
            }
            order.forEach(Runner::sample);
            if (clock.getAsDouble() - start >= limitSeconds) {
                break;
            }
            if (round == nextLook) {
                if (decided.test(results(runners, look))) {
                    break;
                }
                look++;
                nextLook += nextLook / 2;
            }
        }
        runners.forEach(runner -> runner.measureOverhead(clock));
        return results(runners, look);
    }

    /** Look j may err with probability alpha / (j (j + 1)), which sums to alpha over any number of looks. */
    private List<Timed> results(List<Runner> runners, int look) {
        Runner baseline = runners.get(runners.size() - 1);
        return runners.stream()
                .map(runner ->
                        runner.against(baseline, 2 * operation.multiplyAdds(), ALPHA / (look * (look + 1.0)), band))
                .toList();
    }
}
