package dev.gemmguard.accuracy.internal.diagnosis;

import dev.gemmguard.accuracy.internal.budget.BadElements;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.fingerprint.Fitter;
import dev.gemmguard.accuracy.internal.fingerprint.Observed;
import dev.gemmguard.accuracy.internal.fingerprint.ScaleFit;
import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.SchemeSearch;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Names the cause of a failure, by testing every hypothesis on a sample of the bad elements. */
final class CauseSearch {
    /** Once a hypothesis leaves this little of the squared error, no later one can beat it by enough to matter. */
    private static final double SETTLED = 4e-4;

    /** Fits that leave less than this differ by the sums' own noise. */
    private static final double NOISE = 1e-8;

    /** Honest errors stay within this many scales on so small a sample. */
    private static final double USUAL_SCALES = 5;

    /** And their RMS within this many. */
    private static final double USUAL_RMS = 1.25;

    /** A plainer arithmetic is named if it leaves at most this many times what the best fit does, as its sums' noise may. */
    private static final double PLAINER_ARITHMETIC = 4;

    /** The same for a fault, of which many are near one another. */
    private static final double PLAINER_FAULT = 1.2;

    /** No quantised format costs a smaller relative error. */
    private static final double FINEST_QUANTISING = 1e-5;

    /** A format or a factor that is fitted needs more elements than a prediction does. */
    private static final int FEWEST_TO_FIT = 4;

    /** Half of the least that any cause must explain of the whole error. */
    private static final double SHARE_BESIDE_SHIFT = 0.125;

    /** The explanation, with what it names; see {@link Diagnosis}. */
    record Found(
            List<String> lines,
            Optional<Recipe> mode,
            Optional<String> topic,
            List<Recipe> twins,
            Optional<String> step) {
        static Found only(String line) {
            return new Found(List.of(line), Optional.empty(), Optional.empty(), List.of(), Optional.empty());
        }
    }

    private final Budget budget;
    private final Recipe mode;
    private final Dense result;
    private final Sample sample;
    private final Observed observed;
    private final Fitter fitter;

    private CauseSearch(Budget budget, Dense result, int[] indices) {
        this.budget = budget;
        this.mode = budget.mode;
        this.result = result;
        sample = budget.oracle.sample(indices);
        observed = new Observed(budget, result, sample);
        fitter = new Fitter(observed, observed.references(), List.of());
    }

    /** Empty if nothing reproduces the errors. */
    static Optional<Found> of(Budget budget, Dense result, BadElements bad) {
        if (bad.indices.isEmpty()) {
            return Optional.empty();
        }
        int[] indices = Arrays.stream(budget.oracle.witnesses(bad.indices))
                .filter(index -> !Unwritten.is(result.at(index)) && budget.isLive(index))
                .toArray();
        if (indices.length == 0) {
            return Optional.of(Found.only("This is no rounding effect."));
        }
        CauseSearch diagnosis = new CauseSearch(budget, result, indices);
        return diagnosis
                .plainLimit()
                .or(() ->
                        diagnosis.bestFit(IntStream.of(indices).allMatch(bad.indices::get) ? "bad element" : "element"))
                .or(() -> diagnosis.sample.whyNoCauses().map(Found::only))
                .or(diagnosis::offset);
    }

    private Optional<Found> plainLimit() {
        boolean usual = IntStream.of(sample.indices)
                .allMatch(index -> Math.abs(error(index)) <= USUAL_SCALES * budget.scale(index));
        if (!usual || budget.isExact) {
            return Optional.empty();
        }
        boolean capped = IntStream.of(sample.indices)
                .anyMatch(index -> budget.capsUsed(index, Math.abs(error(index)) * budget.unit) > 1);
        double rms = Math.sqrt(IntStream.range(0, result.size())
                .filter(budget::isLive)
                .mapToDouble(index -> Math.pow(error(index) / budget.scale(index), 2))
                .average()
                .orElse(0));
        boolean tightened =
                rms <= USUAL_RMS && (budget.tolerance.get(Limit.RMS_HEADROOM) < rms || budget.maxLimit < USUAL_SCALES);
        return capped || tightened
                ? Optional.of(Found.only("These errors are usual for " + mode + " on this data: the profile's "
                        + (capped ? "plain limit" : "headroom") + " asks for more than the mode gives."))
                : Optional.empty();
    }

    private List<Supplier<Stream<Hypothesis>>> rounds() {
        List<Supplier<Stream<Hypothesis>>> own = new ArrayList<>(sample.causes(mode, observed.results()));
        if (!own.isEmpty()) {
            own.add(own.size() - 1, () -> faults(mode));
            return own;
        }
        return List.of(
                () -> variants().stream().flatMap(variant -> promising(of -> of.quantisationFaults(variant))),
                () -> roundings(Presets.ALL.stream()
                        .filter(preset ->
                                preset.accumulator().format() == FloatFormat.FP32 && !preset.equals(Presets.BF16X9))),
                () -> roundings(parts()),
                // On data of one sign, a factor fits miscast codes nearly as well as they do, so both are in one round.
                () -> Stream.concat(
                        Stream.concat(variants().stream(), Stream.of(mode.withInputs(Input.EXACT, Input.EXACT)))
                                .flatMap(this::faults),
                        mode.quantises() ? promising(of -> of.faults(mode)) : Stream.empty()),
                () -> mode.quantises() ? Stream.empty() : promising(of -> of.faults(mode)),
                this::quantised);
    }

    private Optional<Found> bestFit(String element) {
        List<Supplier<Stream<Hypothesis>>> rounds = rounds();
        List<Fitter.Fit> fits = new ArrayList<>();
        for (int round = 0;
                round < rounds.size() && fits.stream().noneMatch(fit -> fit.explained() > 1 - SETTLED);
                round++) {
            rounds.get(round)
                    .get()
                    .map(fitter::fit)
                    .filter(fit -> fit.reproduces(Fitter.CONVINCING_BITS) && isMoreThanShift(fit))
                    .forEach(fits::add);
        }
        double least =
                1 - fits.stream().mapToDouble(Fitter.Fit::explained).max().orElse(1);
        // Among equally good fits, the order of the hypotheses prefers the plainest.
        List<Fitter.Fit> best = fits.stream()
                .filter(fit -> 1 - fit.explained()
                        <= (fit.hypothesis().isArithmetic() && budget.oracle.hasFingerprint()
                                ? Math.max(PLAINER_ARITHMETIC * least, SETTLED)
                                : Math.max(PLAINER_FAULT * least, NOISE)))
                .toList();
        return best.stream().findFirst().map(fit -> {
            Hypothesis named = fit.hypothesis();
            List<Recipe> twins = best.stream()
                    .map(Fitter.Fit::hypothesis)
                    .filter(other -> other.detail().isEmpty() && !other.mode().equals(named.mode()))
                    .flatMap(other -> other.mode().stream())
                    .filter(Recipe::isPreset)
                    .distinct()
                    .toList();
            String verdict = "It looks like " + named.what() + ": "
                    + (named.mode().isPresent() ? "emulating " : "")
                    + "that explains " + Text.percent(fit.explained()) + " of the error in "
                    + Text.count(sample.indices.length, element)
                    + (twins.isEmpty()
                            ? "."
                            : " (" + twins.stream().map(Recipe::toString).collect(Collectors.joining(" or "))
                                    + " would give the same on this data).");
            boolean onlyTruncates = named.mode()
                    .filter(ran -> ran.rounding() == Rounding.TRUNCATE
                            && ran.withRound(mode.round()).isAtLeast(mode))
                    .isPresent();
            String advice = onlyTruncates
                    ? "Round the inputs to nearest, or declare that mode, or set accept-truncation = true in the profile."
                    : named.advice();
            Stream<String> rival = best.stream()
                    .map(Fitter.Fit::hypothesis)
                    .filter(other -> isRival(other, named))
                    .limit(1)
                    .map(CauseSearch::alsoFits);
            return new Found(
                    Stream.concat(Stream.of(verdict, advice), rival).toList(),
                    named.mode(),
                    Optional.of(named.topic()),
                    twins,
                    named.step());
        });
    }

    /** Many faults shrink or grow all results alike, so a partial fit must also explain some of what is left beside that. */
    private boolean isMoreThanShift(Fitter.Fit fit) {
        if (fit.explained() >= Hypothesis.REPRODUCED) {
            return true;
        }
        Fitter besideShift = new Fitter(observed, observed.references(), observed.alongReference());
        return besideShift.fit(fit.hypothesis()).explained() >= SHARE_BESIDE_SHIFT;
    }

    /** Whether it sends the reader somewhere else. A whole mode covers the roundings that it is made of, and has its twins. */
    private static boolean isRival(Hypothesis other, Hypothesis named) {
        if (named.isArithmetic() && (named.step().isEmpty() || other.isArithmetic())) {
            return false;
        }
        boolean isElsewhere = named.step().isPresent()
                && other.step().isPresent()
                && !other.step().equals(named.step());
        return other.topic().equals(named.topic())
                ? isElsewhere && !other.what().equals(named.what())
                : named.step().isEmpty() || other.step().isPresent();
    }

    static String alsoFits(Hypothesis other) {
        return "Another cause fits as well: " + other.what() + ". " + other.advice();
    }

    /** The mode under each scale rule, the same for both operands. */
    private List<Recipe> variants() {
        List<Input> ofA = mode.a().variants();
        List<Input> ofB = mode.b().variants();
        return IntStream.range(0, Math.max(ofA.size(), ofB.size()))
                .mapToObj(rule -> mode.withInputs(ofA.get(rule % ofA.size()), ofB.get(rule % ofB.size())))
                .toList();
    }

    /** The quantised formats that fit best, where the error is of a size that one of them could cause. */
    private Stream<Hypothesis> quantised() {
        double error = observed.distance(observed.results(), observed.references());
        if (budget.window.of().asProduct().isEmpty()
                || observed.count() < FEWEST_TO_FIT
                || !(error > FINEST_QUANTISING && error < 1)) {
            return Stream.empty();
        }
        Recipe from =
                mode.quantises() ? mode.withInputs(mode.base().a(), mode.base().b()) : mode;
        Recipe best =
                SchemeSearch.best(from, recipe -> observed.distance(observed.results(), sample.ideal(recipe)) / error);
        return Stream.of(best, Coarser.rounded(best, Rounding.NEAREST_AWAY))
                .filter(Recipe::quantises)
                .map(each -> Hypothesis.arithmetic(
                        best,
                        "",
                        () -> DoubleStream.of(sample.ideal(each))
                                .map(mode.result()::round)
                                .toArray()));
    }

    /** These are slow to compute, so each is tried on two elements first. */
    private Stream<Hypothesis> promising(Function<Sample, List<Hypothesis>> faults) {
        List<Hypothesis> all = faults.apply(sample);
        if (all.isEmpty()) {
            return Stream.empty();
        }
        CauseSearch scout = new CauseSearch(
                budget, result, new int[] {sample.indices[0], sample.indices[sample.indices.length / 2]});
        List<Hypothesis> tried = faults.apply(scout.sample);
        return IntStream.range(0, all.size())
                .filter(index -> scout.fitter.fit(tried.get(index)).isPromising())
                .mapToObj(all::get);
    }

    /** Any operand or output in any common format. */
    private Stream<Recipe> parts() {
        Recipe plain = mode.isWide() ? Presets.FP64 : Presets.FP32;
        List<Input> formats = Coarser.INPUTS.stream()
                .filter(input -> input.terms() == 1
                        && input.bits() < plain.a().bits()
                        && input.format().hasInfinity())
                .toList();
        List<Recipe> inputs = Stream.of(
                        Stream.of(plain, mode),
                        formats.stream().flatMap(input -> Coarser.than(plain, input).stream()),
                        Coarser.INPUTS.stream()
                                .flatMap(input ->
                                        Coarser.than(mode, input).stream().limit(1)))
                .flatMap(each -> each)
                .toList();
        return Stream.of(plain.output(), FloatFormat.FP32, FloatFormat.FP16, FloatFormat.BF16)
                .distinct()
                .flatMap(output -> inputs.stream().map(each -> each.withOutput(output)));
    }

    private Stream<Hypothesis> roundings(Stream<Recipe> modes) {
        return modes.distinct()
                .flatMap(each -> Stream.of(each, Coarser.rounded(each, Rounding.TRUNCATE)))
                .map(each -> Hypothesis.arithmetic(
                        each,
                        "",
                        () -> DoubleStream.of(sample.ideal(each))
                                .map(each.result()::round)
                                .toArray()));
    }

    /** Faults in a kernel that rounds its operands in the given way. */
    private Stream<Hypothesis> faults(Recipe rounding) {
        double[] ideal = sample.ideal(rounding);
        double[] right = observed.relative(ideal);
        double factor = RowSums.dot(observed.relative(observed.results()), right) / RowSums.dot(right, right);

        Stream<Hypothesis> scale = observed.count() >= FEWEST_TO_FIT || factor == 0
                ? Stream.of(ScaleFit.of(factor, ideal))
                : Stream.empty();
        Hypothesis flushed = Hypothesis.fault(
                "subnormal values flushed to zero",
                "Turn flush-to-zero off, or scale the data into the normal range.",
                () -> sample.flushed(mode));
        return Stream.of(Stream.of(flushed), sample.subtleFaults(rounding).stream(), scale)
                .flatMap(each -> each);
    }

    /** Errors that are the same all down each column, or all along each row. */
    private Optional<Found> offset() {
        int rows = budget.window.rows().length;
        int columns = budget.window.columns().length;
        for (boolean byColumn : new boolean[] {true, false}) {
            double[] fromNeighbours = IntStream.range(0, sample.indices.length)
                    .mapToDouble(slot -> {
                        int index = sample.indices[slot];
                        int length = byColumn ? rows : columns;
                        int along = byColumn ? index / columns % rows : index % columns;
                        int other = index + ((along + length / 2) % length - along) * (byColumn ? columns : 1);
                        return budget.values[other] == budget.values[index]
                                ? Double.NaN
                                : budget.values[index] + error(other) * budget.unit;
                    })
                    .toArray();
            Hypothesis bias = Hypothesis.fault(
                    "a missing or extra bias",
                    "Check that a bias is added on both sides or on neither.",
                    () -> fromNeighbours);
            if (DoubleStream.of(fromNeighbours).allMatch(Double::isFinite)
                    && fitter.fit(bias).reproduces(Fitter.CONVINCING_BITS)) {
                if (!leavesHonestErrors(fromNeighbours)) {
                    return Optional.of(
                            Found.only(
                                    "No cause was found. Each " + (byColumn ? "column" : "row")
                                            + " is off by about a constant, but too unevenly for a bias. Roundings that all go one way do that."));
                }
                return Optional.of(new Found(
                        List.of(
                                "It looks like " + bias.what() + ": each " + (byColumn ? "column" : "row")
                                        + " is off by a constant of its own.",
                                bias.advice()),
                        Optional.empty(),
                        Optional.of(bias.topic()),
                        List.of(),
                        Optional.empty()));
            }
        }
        return Optional.empty();
    }

    /** What is left holds two elements' errors, and the rounding of a result that the bias may have made far larger. */
    private boolean leavesHonestErrors(double[] predicted) {
        double left = IntStream.range(0, predicted.length)
                .mapToDouble(slot -> {
                    int index = sample.indices[slot];
                    double usual = budget.scale(index) * budget.unit
                            + mode.result().unitRoundoff() * Math.abs(result.at(index));
                    return Math.abs(result.at(index) - predicted[slot]) / usual;
                })
                .sorted()
                .toArray()[predicted.length / 2];
        return left <= 2 * USUAL_RMS;
    }

    private double error(int index) {
        return (result.at(index) - budget.values[index]) * budget.toUnits;
    }
}
