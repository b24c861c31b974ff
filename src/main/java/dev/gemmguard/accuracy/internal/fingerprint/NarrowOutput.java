package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.DoublePredicate;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds a result whose values all fit a narrower format than the mode's, where honest ones would not. */
final class NarrowOutput {
    private static final List<FloatFormat> NARROWEST_FIRST = List.of(
            FloatFormat.E5M2, FloatFormat.E4M3, FloatFormat.BF16, FloatFormat.FP16, FloatFormat.TF32, FloatFormat.FP32);

    private final Budget budget;
    private final Recipe mode;
    private final Observed observed;
    private final List<double[]> ideals;
    private final Supplier<List<double[]>> honest;

    NarrowOutput(Budget budget, Observed observed, List<double[]> ideals, Supplier<List<double[]>> honest) {
        this.budget = budget;
        this.observed = observed;
        this.ideals = ideals;
        this.honest = honest;
        mode = budget.mode;
    }

    /** The formats that every result fits, and that some ideal result does not. */
    Stream<FloatFormat> suspects() {
        return NARROWEST_FIRST.stream()
                .filter(format -> format.bits() < mode.result().bits()
                        && observed.allFit(format)
                        && observed.slots().anyMatch(misfits(format)));
    }

    Optional<FloatFormat> certain() {
        return suspects()
                .filter(format -> spareBits(format, misfits(format)) >= Fitter.CONVINCING_BITS
                        && spareBits(
                                        format,
                                        misfits(format)
                                                .and(noneOf(honest.get(), value -> format.round(value) == value)))
                                >= Fitter.CONVINCING_BITS)
                .findFirst();
    }

    private IntPredicate misfits(FloatFormat format) {
        return noneOf(ideals, value -> format.round(value) == mode.result().round(value));
    }

    static IntPredicate noneOf(List<double[]> predictions, DoublePredicate test) {
        return slot -> predictions.stream().noneMatch(values -> test.test(values[slot]));
    }

    /** The bits of the chosen results that are zero, and that the mode's own sums could have filled. */
    private double spareBits(FloatFormat format, IntPredicate chosen) {
        return observed.slots()
                .filter(chosen)
                .mapToDouble(slot -> {
                    double value = observed.results()[slot];
                    int sumsEnd = Math.getExponent(budget.size(observed.sample.indices[slot]) * budget.unit)
                            - mode.accumulator().bits();
                    int resultEnd =
                            mode.result().exponentOf(value) - mode.result().bits();
                    return Math.max(0, format.exponentOf(value) - format.bits() - Math.max(sumsEnd, resultEnd));
                })
                .sum();
    }
}
