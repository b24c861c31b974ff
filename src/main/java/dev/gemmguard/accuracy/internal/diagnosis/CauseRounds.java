package dev.gemmguard.accuracy.internal.diagnosis;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.fingerprint.FactorFit;
import dev.gemmguard.accuracy.internal.fingerprint.Fitter;
import dev.gemmguard.accuracy.internal.fingerprint.Observed;
import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.OwnCauses;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.SchemeSearch;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The hypotheses that are tried on a failure, in rounds. The plain and cheap ones come first. */
final class CauseRounds {
    /** No quantised format costs a smaller relative error. */
    private static final double FINEST_QUANTISING = 1e-5;

    /** A format or a factor that is fitted needs more elements than a prediction does. */
    private static final int FEWEST_TO_FIT = 4;

    private final Budget budget;
    private final Recipe mode;
    private final Dense result;
    private final Observed observed;
    private final Sample sample;

    CauseRounds(Budget budget, Dense result, Observed observed) {
        this.budget = budget;
        this.result = result;
        this.observed = observed;
        mode = budget.mode;
        sample = observed.sample;
    }

    List<Supplier<Stream<Hypothesis>>> inOrder() {
        return sample.causes(mode, observed.results()).map(this::roundsOf).orElseGet(this::usualRounds);
    }

    private List<Supplier<Stream<Hypothesis>>> roundsOf(OwnCauses own) {
        List<Supplier<Stream<Hypothesis>>> rounds = new ArrayList<>(own.likely());
        rounds.add(() -> commonFaults(mode));
        rounds.add(own.lastResort());
        return rounds;
    }

    private List<Supplier<Stream<Hypothesis>>> usualRounds() {
        List<Supplier<Stream<Hypothesis>>> rounds = new ArrayList<>();
        rounds.add(this::quantisationFaults);
        rounds.add(() -> roundings(presetsWithWideSums()));
        rounds.add(() -> roundings(mixedFormats()));
        if (mode.quantises()) {
            // On data of one sign, a wrong scale fits miscast codes nearly as well as they do, so they share a round.
            rounds.add(() -> Stream.concat(commonFaults(), slowFaults()));
        } else {
            rounds.add(this::commonFaults);
            rounds.add(this::slowFaults);
        }
        rounds.add(this::undeclaredQuantising);
        return rounds;
    }

    private Stream<Hypothesis> quantisationFaults() {
        return underEachScaleRule().stream().flatMap(variant -> promising(of -> of.quantisationFaults(variant)));
    }

    private Stream<Hypothesis> slowFaults() {
        return promising(of -> of.faults(mode));
    }

    /** Tries each of some slow hypotheses on two elements, and keeps those that fit there. */
    private Stream<Hypothesis> promising(Function<Sample, List<Hypothesis>> hypotheses) {
        List<Hypothesis> all = hypotheses.apply(sample);
        if (all.isEmpty()) {
            return Stream.empty();
        }
        Sample two = budget.oracle.sample(new int[] {sample.indices[0], sample.indices[sample.indices.length / 2]});
        Fitter fitter = Fitter.againstReference(new Observed(budget, result, two));
        List<Hypothesis> onTwo = hypotheses.apply(two);
        return IntStream.range(0, all.size())
                .filter(index -> fitter.fit(onTwo.get(index)).isPromising())
                .mapToObj(all::get);
    }

    /** The mode under each scale rule, the same for both operands. */
    private List<Recipe> underEachScaleRule() {
        List<Input> ofA = mode.a().variants();
        List<Input> ofB = mode.b().variants();
        return IntStream.range(0, Math.max(ofA.size(), ofB.size()))
                .mapToObj(rule -> mode.withInputs(ofA.get(rule % ofA.size()), ofB.get(rule % ofB.size())))
                .toList();
    }

    /** Presets that differ only in how they round operands and results. BF16x9 loses nothing there. */
    private static Stream<Recipe> presetsWithWideSums() {
        return Presets.ALL.stream()
                .filter(preset -> preset.accumulator().format() == FloatFormat.FP32 && !preset.equals(Presets.BF16X9));
    }

    /** Any operand or output in any common format. */
    private Stream<Recipe> mixedFormats() {
        Recipe plain = mode.isWide() ? Presets.FP64 : Presets.FP32;
        List<Recipe> inputs = new ArrayList<>(List.of(plain, mode));
        for (Input input : Coarser.INPUTS) {
            if (input.terms() == 1
                    && input.bits() < plain.a().bits()
                    && input.format().hasInfinity()) {
                inputs.addAll(Coarser.than(plain, input));
            }
        }
        for (Input input : Coarser.INPUTS) {
            Coarser.than(mode, input).stream().findFirst().ifPresent(inputs::add);
        }
        return Stream.of(plain.output(), FloatFormat.FP32, FloatFormat.FP16, FloatFormat.BF16)
                .distinct()
                .flatMap(output -> inputs.stream().map(each -> each.withOutput(output)));
    }

    /** Each mode as it is, and truncating. */
    private Stream<Hypothesis> roundings(Stream<Recipe> modes) {
        return modes.distinct()
                .flatMap(each -> Stream.of(each, Coarser.rounded(each, Rounding.TRUNCATE)))
                .map(each -> Hypothesis.arithmetic(each, "", () -> ideal(each, each.result())));
    }

    private double[] ideal(Recipe rounding, FloatFormat storedIn) {
        return DoubleStream.of(sample.ideal(rounding)).map(storedIn::round).toArray();
    }

    /** In a kernel that rounds its operands as declared, or not at all. */
    private Stream<Hypothesis> commonFaults() {
        return Stream.concat(underEachScaleRule().stream(), Stream.of(mode.withInputs(Input.EXACT, Input.EXACT)))
                .flatMap(this::commonFaults);
    }

    /** Flushed subnormals, the operation's subtle faults and a wrong scale, in a kernel that rounds its operands in the given way. */
    private Stream<Hypothesis> commonFaults(Recipe rounding) {
        List<Hypothesis> faults = new ArrayList<>();
        faults.add(Hypothesis.fault(
                "subnormal values flushed to zero",
                "Turn flush-to-zero off, or scale the data into the normal range.",
                () -> sample.flushed(mode)));
        faults.addAll(sample.subtleFaults(rounding));
        double[] ideal = sample.ideal(rounding);
        double[] right = observed.relative(ideal);
        double factor = RowSums.dot(observed.relative(observed.results()), right) / RowSums.dot(right, right);
        if (observed.count() >= FEWEST_TO_FIT || factor == 0) {
            faults.add(FactorFit.of(factor, ideal));
        }
        return faults.stream();
    }

    /** The quantised formats that fit best, where the error is of a size that one of them could cause. */
    private Stream<Hypothesis> undeclaredQuantising() {
        double error = observed.distanceTo(observed.references());
        if (!sample.canBeQuantised() || observed.count() < FEWEST_TO_FIT || !(error > FINEST_QUANTISING && error < 1)) {
            return Stream.empty();
        }
        Recipe unquantised =
                mode.quantises() ? mode.withInputs(mode.base().a(), mode.base().b()) : mode;
        Recipe best = SchemeSearch.best(unquantised, recipe -> observed.distanceTo(sample.ideal(recipe)) / error);
        return Stream.of(best, Coarser.rounded(best, Rounding.NEAREST_AWAY))
                .filter(Recipe::quantises)
                .map(each -> Hypothesis.arithmetic(best, "", () -> ideal(each, mode.result())));
    }
}
