package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Accumulator;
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
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Names the cause of a failure, by testing every hypothesis on a sample of the bad elements. */
final class Diagnosis {
    /** A hypothesis fits when it leaves less than this share of the error unexplained. */
    private static final double FITS = 0.3;

    private static final String DECLARE =
            "If that is intended, declare that mode. If not, look for a flag or default that lowers precision.";

    /** The explanation, and the mode that it names. */
    record Found(List<String> lines, Optional<Recipe> mode) {
        static Found only(String... lines) {
            return new Found(List.of(lines), Optional.empty());
        }
    }

    private record Fit(Sample.Hypothesis hypothesis, double unexplained) {}

    private final Budget budget;
    private final Recipe mode;
    private final Dense result;
    private final Sample sample;
    private final Observed observed;

    private Diagnosis(Budget budget, Dense result, int[] indices) {
        this.budget = budget;
        this.mode = budget.mode;
        this.result = result;
        sample = budget.oracle.sample(indices);
        observed = new Observed(budget, result, sample);
    }

    static Sample.Hypothesis arithmetic(Recipe ran, String how, Supplier<double[]> results) {
        return new Sample.Hypothesis(Optional.of(ran), how, DECLARE, results);
    }

    /** Empty if nothing fits. A guess goes by the size of the errors alone. */
    static Optional<Found> of(Budget budget, Dense result, BadElements bad, boolean mayGuess) {
        int wanted = Math.max(8, Math.min(48, (1 << 16) / budget.window.of().depth()));
        int[] indices = Arrays.stream(Spread.among(bad.indices, wanted))
                .filter(index -> !Unwritten.is(result.at(index)) && budget.isLive(index))
                .toArray();
        if (indices.length == 0) {
            return Optional.of(Found.only("This is no rounding effect."));
        }
        Diagnosis diagnosis = new Diagnosis(budget, result, indices);
        return diagnosis
                .plainLimit()
                .or(diagnosis::bestFit)
                .or(diagnosis::offset)
                .or(() -> mayGuess ? diagnosis.bySize() : Optional.empty());
    }

    private Optional<Found> plainLimit() {
        boolean usual =
                IntStream.of(sample.indices).allMatch(index -> Math.abs(error(index)) <= 5 * budget.scale(index));
        boolean capped = IntStream.of(sample.indices)
                .anyMatch(index -> budget.capsUsed(index, Math.abs(error(index)) * budget.unit) > 1);
        return Optional.of(Found.only("These errors are usual for " + mode
                        + " on this data: the profile's plain limit asks for more than the mode gives."))
                .filter(unused -> usual && capped && !budget.isExact);
    }

    private Optional<Found> bestFit() {
        List<Supplier<Stream<Sample.Hypothesis>>> rounds = List.of(
                () -> variants().stream().flatMap(variant -> promising(of -> of.quantisationFaults(variant))),
                () -> roundings(Presets.ALL.stream()
                        .filter(preset ->
                                preset.accumulator().format() == FloatFormat.FP32 && !preset.equals(Presets.BF16X9))),
                () -> roundings(parts()),
                () -> Stream.concat(variants().stream(), Stream.of(mode.withInputs(Input.EXACT, Input.EXACT)))
                        .flatMap(this::faults),
                () -> promising(of -> of.faults(mode)),
                this::quantised);
        List<Fit> fits = new ArrayList<>();
        for (int round = 0;
                round < rounds.size() && fits.stream().noneMatch(fit -> fit.unexplained() < 0.02);
                round++) {
            fits.addAll(fitting(rounds.get(round).get()));
        }
        double least = fits.stream().mapToDouble(Fit::unexplained).min().orElse(0);
        // Among equally good fits, the order of the hypotheses prefers the plainest.
        List<Fit> best = fits.stream()
                .filter(fit -> fit.unexplained()
                        <= Math.max(
                                fit.hypothesis().isArithmetic() ? 2 * least : 1.1 * least,
                                fit.hypothesis().isArithmetic() ? 0.02 : 1e-4))
                .toList();
        return best.stream().findFirst().map(fit -> {
            Sample.Hypothesis named = fit.hypothesis();
            String twins = best.stream()
                    .map(Fit::hypothesis)
                    .filter(other -> other.mode()
                                    .filter(twin ->
                                            twin.isPreset() && twin.toString().equals(other.what()))
                                    .isPresent()
                            && !other.mode().equals(named.mode()))
                    .map(Sample.Hypothesis::what)
                    .distinct()
                    .collect(Collectors.joining(" or "));
            String verdict =
                    "It looks like " + named.what() + ": " + (named.mode().isPresent() ? "emulating " : "")
                            + "that explains " + Text.percent(1 - fit.unexplained()) + " of the error in "
                            + Text.count(sample.indices.length, "bad element")
                            + (twins.isEmpty() ? "." : " (" + twins + " would give the same on this data).");
            boolean onlyTruncates = named.mode()
                    .filter(ran -> ran.rounding() == Rounding.TRUNCATE
                            && ran.withRound(mode.round()).isAtLeast(mode))
                    .isPresent();
            return new Found(
                    List.of(
                            verdict,
                            onlyTruncates
                                    ? "Round the inputs to nearest, or declare that mode, or set accept-truncation = true in the profile."
                                    : named.advice()),
                    named.mode());
        });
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
    private Stream<Sample.Hypothesis> quantised() {
        double error = observed.distance(observed.results(), observed.references());
        if (!(budget.oracle instanceof ProductOracle || budget.oracle instanceof FusedOracle)
                || observed.count() < 4
                || !(error > 1e-5 && error < 1)) {
            return Stream.empty();
        }
        Recipe from =
                mode.quantises() ? mode.withInputs(mode.base().a(), mode.base().b()) : mode;
        Recipe best = SchemeSearch.best(from, recipe -> unexplained(sample.ideal(recipe)));
        return Stream.of(best, Coarser.rounded(best, Rounding.NEAREST_AWAY))
                .filter(Recipe::quantises)
                .map(each -> arithmetic(
                        best,
                        "",
                        () -> DoubleStream.of(sample.ideal(each))
                                .map(mode.result()::round)
                                .toArray()));
    }

    /** These are slow to compute, so each is tried on two elements first. */
    private Stream<Sample.Hypothesis> promising(Function<Sample, List<Sample.Hypothesis>> faults) {
        List<Sample.Hypothesis> all = faults.apply(sample);
        if (all.isEmpty()) {
            return Stream.empty();
        }
        Diagnosis scout =
                new Diagnosis(budget, result, new int[] {sample.indices[0], sample.indices[sample.indices.length / 2]});
        List<Sample.Hypothesis> tried = faults.apply(scout.sample);
        return IntStream.range(0, all.size())
                .filter(index -> scout.unexplained(tried.get(index).results().get()) < FITS)
                .mapToObj(all::get);
    }

    private List<Fit> fitting(Stream<Sample.Hypothesis> hypotheses) {
        return hypotheses
                .map(each -> new Fit(each, unexplained(each.results().get())))
                .filter(fit -> fit.unexplained() < FITS)
                .toList();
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

    private Stream<Sample.Hypothesis> roundings(Stream<Recipe> modes) {
        return modes.distinct()
                .flatMap(each -> Stream.of(each, Coarser.rounded(each, Rounding.TRUNCATE)))
                .map(each -> arithmetic(
                        each,
                        "",
                        () -> DoubleStream.of(sample.ideal(each))
                                .map(each.result()::round)
                                .toArray()));
    }

    /** Faults in a kernel that rounds its operands in the given way. */
    private Stream<Sample.Hypothesis> faults(Recipe rounding) {
        double[] ideal = sample.ideal(rounding);
        double[] right = observed.relative(ideal);
        double factor =
                ProductSample.dot(observed.relative(observed.results()), right) / ProductSample.dot(right, right);
        String scaled = factor == 0
                ? "a result of zeros"
                : Math.abs(factor + 1) < 1e-3
                        ? "the result negated"
                        : "a wrong overall scale, of "
                                + Text.digits(
                                        factor, 3 + (int) Math.max(0, Math.min(12, -Math.log10(Math.abs(factor - 1)))));
        Stream<Sample.Hypothesis> scale = Stream.of(Sample.Hypothesis.fault(
                        scaled,
                        factor == 0
                                ? "Check that the kernel ran, and that its result was copied back."
                                : "Check alpha, and any scale that is applied twice or not at all.",
                        () -> DoubleStream.of(ideal)
                                .map(value -> factor * value)
                                .toArray()))
                .filter(unused -> observed.count() >= 4 || factor == 0);
        Sample.Hypothesis flushed = Sample.Hypothesis.fault(
                "subnormal values flushed to zero",
                "Turn flush-to-zero off, or scale the data into the normal range.",
                () -> sample.flushed(mode));
        return Stream.of(Stream.of(flushed), sample.subtleFaults(rounding).stream(), scale)
                .flatMap(each -> each);
    }

    /** The share of the error that a prediction does not reproduce. An overflow that it shares counts as reproduced. */
    private double unexplained(double[] predicted) {
        double total = 0;
        double residual = 0;
        for (int slot = 0; slot < predicted.length; slot++) {
            int index = sample.indices[slot];
            boolean finite = Double.isFinite(result.at(index));
            total += finite ? Math.pow(error(index) / budget.size(index), 2) : 1;
            residual += finite
                    ? Math.pow((result.at(index) - predicted[slot]) * budget.toUnits / budget.size(index), 2)
                    : Double.compare(predicted[slot], result.at(index)) == 0 ? 0 : 1;
        }
        return Math.sqrt(residual / total);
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
            if (observed.count() >= 4 && unexplained(fromNeighbours) < FITS / 2) {
                return Optional.of(Found.only(
                        "It looks like a missing or extra bias: each " + (byColumn ? "column" : "row")
                                + " is off by a constant of its own.",
                        "Check that a bias is added on both sides or on neither."));
            }
        }
        return Optional.empty();
    }

    /** Errors from adding depend on the order, so they cannot be reproduced; only their size can be compared. */
    private Optional<Found> bySize() {
        double rms = observed.distance(observed.results(), observed.references());
        for (FloatFormat format : List.of(FloatFormat.FP32, FloatFormat.FP16, FloatFormat.BF16)) {
            boolean fits =
                    observed.allFit(format) && (format != FloatFormat.FP16 || !observed.allFit(FloatFormat.BF16));
            Recipe inputs = fits
                            && format.bits() < mode.a().bits()
                            && nearer(mode.withInputs(Input.of(format), Input.of(format)))
                    ? mode.withInputs(Input.of(format), Input.of(format))
                    : mode;
            Recipe partials = inputs.withSums(mode.accumulator(), mode.promote(), Optional.of(format))
                    .withOutput(fits ? format : mode.output());
            Recipe accumulator = partials.withSums(Accumulator.nearest(format), 0, Optional.empty());
            for (Recipe narrow : fits ? List.of(partials, accumulator) : List.of(partials)) {
                if (format.bits() < mode.accumulator().bits()
                        && !narrow.isAtLeast(mode)
                        && observed.count() >= 8
                        && isTypicalOf(narrow, rms)) {
                    return Optional.of(new Found(
                            List.of(
                                    "No one order of addition reproduces the errors, but their size is that of "
                                            + narrow.simplest()
                                            + (fits ? ", and the results fit " + format + "." : "."),
                                    "Look for " + (narrow.partials().isPresent() ? "partial sums" : "an accumulator")
                                            + " of " + format.bits()
                                            + " bits. If that is intended, declare that mode."),
                            Optional.of(narrow.simplest())));
                }
            }
        }
        return Optional.empty();
    }

    private boolean nearer(Recipe inputs) {
        return observed.distance(observed.results(), sample.ideal(inputs))
                < observed.distance(observed.results(), sample.ideal(mode));
    }

    private boolean isTypicalOf(Recipe narrow, double rms) {
        IntFunction<Oracle.Replayed> replay = budget.oracle.model(narrow, false).replay();
        double typical =
                observed.typical(budget, index -> replay.apply(index).noise().scale());
        return rms < (narrow.partials().isPresent() ? 1.2 : 2.5) * typical && rms > typical / 50;
    }

    private double error(int index) {
        return (result.at(index) - budget.values[index]) * budget.toUnits;
    }
}
