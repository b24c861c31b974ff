package dev.gemmguard.accuracy.internal.diagnosis;

import dev.gemmguard.accuracy.internal.budget.BadElements;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.fingerprint.Fitter;
import dev.gemmguard.accuracy.internal.fingerprint.Observed;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Names the cause of a failure, by testing hypotheses on a sample of the bad elements. */
final class CauseSearch {
    /** Honest errors stay within this many scales on so small a sample. */
    private static final double USUAL_SCALES = 5;

    /** And their RMS within this many. */
    static final double USUAL_RMS = 1.25;

    /** Once a hypothesis leaves this little of the squared error, no later one can beat it by enough to matter. */
    private static final double SETTLED = 4e-4;

    /** Fits that leave less than this differ by the sums' own noise. */
    private static final double NOISE = 1e-8;

    /** A plainer arithmetic is named if it leaves at most this many times what the best fit does, as its sums' noise may. */
    private static final double PLAINER_ARITHMETIC = 4;

    /** The same for a fault, of which many are near one another. */
    private static final double PLAINER_FAULT = 1.2;

    /** Half of the least that any cause must explain of the whole error. */
    private static final double SHARE_BESIDE_SHIFT = 0.125;

    private final Budget budget;
    private final Recipe mode;
    private final Dense result;
    private final Sample sample;
    private final Observed observed;

    private CauseSearch(Budget budget, Dense result, int[] indices) {
        this.budget = budget;
        this.mode = budget.mode;
        this.result = result;
        sample = budget.oracle.sample(indices);
        observed = new Observed(budget, result, sample);
    }

    /** Empty if nothing reproduces the errors. */
    static Optional<FoundCause> of(Budget budget, Dense result, BadElements bad) {
        if (bad.indices.isEmpty()) {
            return Optional.empty();
        }
        int[] indices = Arrays.stream(budget.oracle.witnesses(bad.indices))
                .filter(index -> !Unwritten.is(result.at(index)) && budget.isLive(index))
                .toArray();
        if (indices.length == 0) {
            return Optional.of(FoundCause.remark("This is no rounding effect."));
        }
        String noun = IntStream.of(indices).allMatch(bad.indices::get) ? "bad element" : "element";
        CauseSearch search = new CauseSearch(budget, result, indices);
        return search.profileTooTight()
                .or(() -> search.bestHypothesis(Text.count(indices.length, noun)))
                .or(() -> search.sample.whyNoCauses().map(FoundCause::remark))
                .or(() -> new ConstantOffset(budget, result, search.observed).cause());
    }

    /** Errors of the usual size can fail only a profile that asks for more than the mode gives. */
    private Optional<FoundCause> profileTooTight() {
        boolean areUsual = IntStream.of(sample.indices)
                .allMatch(index -> Math.abs(error(index)) <= USUAL_SCALES * budget.scale(index));
        if (!areUsual || budget.isExact) {
            return Optional.empty();
        }
        boolean isOverCap = IntStream.of(sample.indices)
                .anyMatch(index -> budget.capsUsed(index, Math.abs(error(index)) * budget.unit) > 1);
        if (!isOverCap && !hasTooLittleHeadroom()) {
            return Optional.empty();
        }
        return Optional.of(FoundCause.remark("These errors are usual for " + mode + " on this data: the profile's "
                + (isOverCap ? "plain limit" : "headroom") + " asks for more than the mode gives."));
    }

    private boolean hasTooLittleHeadroom() {
        double rms = Math.sqrt(IntStream.range(0, result.size())
                .filter(budget::isLive)
                .mapToDouble(index -> Math.pow(error(index) / budget.scale(index), 2))
                .average()
                .orElse(0));
        return rms <= USUAL_RMS && (budget.tolerance.get(Limit.RMS_HEADROOM) < rms || budget.maxLimit < USUAL_SCALES);
    }

    private double error(int index) {
        return (result.at(index) - budget.values[index]) * budget.toUnits;
    }

    /** Among equally good fits the first is named, because plainer hypotheses are tried first. */
    private Optional<FoundCause> bestHypothesis(String elements) {
        List<Fitter.Fit> fits = reproducingFits();
        if (fits.isEmpty()) {
            return Optional.empty();
        }
        double leastLeft =
                1 - fits.stream().mapToDouble(Fitter.Fit::explained).max().orElseThrow();
        List<Fitter.Fit> best =
                fits.stream().filter(fit -> isAsGood(fit, leastLeft)).toList();
        return Optional.of(
                describe(best.get(0), best.stream().map(Fitter.Fit::hypothesis).toList(), elements));
    }

    private List<Fitter.Fit> reproducingFits() {
        Fitter fitter = Fitter.againstReference(observed);
        List<Fitter.Fit> fits = new ArrayList<>();
        for (Supplier<Stream<Hypothesis>> round : new CauseRounds(budget, result, observed).inOrder()) {
            round.get()
                    .map(fitter::fit)
                    .filter(fit -> fit.reproduces(Fitter.CONVINCING_EVIDENCE) && isMoreThanShift(fit))
                    .forEach(fits::add);
            if (fits.stream().anyMatch(fit -> fit.explained() > 1 - SETTLED)) {
                break;
            }
        }
        return fits;
    }

    /** Many faults shrink or grow all results alike, so a partial fit must also explain some of what is left beside that. */
    private boolean isMoreThanShift(Fitter.Fit fit) {
        if (fit.explained() >= Hypothesis.REPRODUCED) {
            return true;
        }
        Fitter besideShift = new Fitter(observed, observed.references(), observed.alongReference());
        return besideShift.fit(fit.hypothesis()).explained() >= SHARE_BESIDE_SHIFT;
    }

    private boolean isAsGood(Fitter.Fit fit, double leastLeft) {
        double mayLeave = fit.hypothesis().isArithmetic() && budget.oracle.hasFingerprint()
                ? Math.max(PLAINER_ARITHMETIC * leastLeft, SETTLED)
                : Math.max(PLAINER_FAULT * leastLeft, NOISE);
        return 1 - fit.explained() <= mayLeave;
    }

    private FoundCause describe(Fitter.Fit fit, List<Hypothesis> asGood, String elements) {
        Hypothesis named = fit.hypothesis();
        List<Recipe> twins = asGood.stream()
                .filter(other -> other.detail().isEmpty() && !other.mode().equals(named.mode()))
                .flatMap(other -> other.mode().stream())
                .filter(Recipe::isPreset)
                .distinct()
                .toList();
        String ofTwins = twins.isEmpty()
                ? ""
                : " (" + twins.stream().map(Recipe::toString).collect(Collectors.joining(" or "))
                        + " would give the same on this data)";
        List<String> lines = new ArrayList<>();
        lines.add("It looks like " + named.what() + ": " + (named.isArithmetic() ? "emulating " : "") + "that explains "
                + Text.percent(fit.explained()) + " of the error in " + elements + ofTwins + ".");
        lines.add(advice(named));
        asGood.stream()
                .filter(other -> isRival(other, named))
                .findFirst()
                .ifPresent(rival -> lines.add(FoundCause.alsoFits(rival)));
        return new FoundCause(lines, named.mode(), Optional.of(named.topic()), twins, named.step());
    }

    private String advice(Hypothesis named) {
        boolean onlyTruncates = named.mode()
                .filter(ran -> ran.rounding() == Rounding.TRUNCATE
                        && ran.withRound(mode.round()).isAtLeast(mode))
                .isPresent();
        return onlyTruncates
                ? "Round the inputs to nearest, or declare that mode, or set accept-truncation = true in the profile."
                : named.advice();
    }

    /** Whether another cause that fits as well would send the reader to another place, and so is worth a line. */
    private static boolean isRival(Hypothesis other, Hypothesis named) {
        // A mode for the whole kernel covers the roundings that it is made of, and other modes are listed as its twins.
        if (named.isArithmetic() && (named.step().isEmpty() || other.isArithmetic())) {
            return false;
        }
        if (!other.topic().equals(named.topic())) {
            return named.step().isEmpty() || other.step().isPresent();
        }
        boolean isAtAnotherStep = named.step().isPresent()
                && other.step().isPresent()
                && !other.step().equals(named.step());
        return isAtAnotherStep && !other.what().equals(named.what());
    }
}
