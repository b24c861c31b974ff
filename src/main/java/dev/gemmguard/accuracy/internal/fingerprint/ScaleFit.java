package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** Fits one factor to a whole sample, which shows a wrong scale long before any one element does. */
public final class ScaleFit {
    /** An order of addition that is not replayed may lean this many times as far as the worst one that is. */
    private static final double UNSEEN_ORDERS = 2;

    /** The default profile's. A scale is a bias, so what a profile allows beyond this widens the fit's limit too. */
    private static final double USUAL_BIAS_HEADROOM = 0.5;

    private final Budget budget;
    private final Observed observed;
    private final double[] base;
    private final List<double[]> basis;

    /** The base is the result of the rounded operands, and the losses are other directions that honest errors take. */
    ScaleFit(Budget budget, Observed observed, double[] base, List<double[]> losses) {
        this.budget = budget;
        this.observed = observed;
        this.base = base;
        basis = Slope.basis(losses);
    }

    public static Hypothesis of(double factor, double[] right) {
        boolean isNegated = Math.abs(factor + 1) < 1e-3;
        return Hypothesis.fault(
                factor == 0 ? "a result of zeros" : isNegated ? "the result negated" : "a wrong overall scale",
                factor == 0 || isNegated
                        ? ""
                        : ", of "
                                + Text.digits(
                                        factor, 3 + (int) Math.max(0, Math.min(12, -Math.log10(Math.abs(factor - 1))))),
                factor == 0
                        ? "Check that the kernel ran, and that its result was copied back."
                        : "Check alpha, and any scale that is applied twice or not at all.",
                () -> DoubleStream.of(right).map(value -> factor * value).toArray());
    }

    private Slope excess(double[] values) {
        return observed.fit(observed.difference(values, base), observed.relative(base), basis);
    }

    /** A factor that is beyond chance, and beyond what honest kernels lean by. */
    Optional<Recognised> wrong(List<double[]> ideals, Supplier<List<double[]>> runs, Predicate<Hypothesis> mayBeNamed) {
        Slope slope = excess(observed.results());
        double beyond = Math.abs(slope.value()) - slope.reachOfChance() - modelled(slope.value() < 0);
        if (!(beyond > 0)) {
            return Optional.empty();
        }
        double left = slope.residual() / Math.sqrt(observed.count());
        // Another rounding of the operands can be the kernel's only as far as errors of its size are left.
        double ofIdeals = ideals.stream()
                .mapToDouble(ideal -> Math.abs(excess(ideal).value())
                        * Math.min(1, left / (excess(ideal).residual() / Math.sqrt(observed.count()))))
                .filter(Double::isFinite)
                .max()
                .orElse(0);
        // Truncation only ever shrinks a result.
        double ofRuns = runs.get().stream()
                .mapToDouble(run -> excess(run).value())
                .map(lean -> slope.value() > 0 && budget.mode.accumulator().truncating() ? lean : Math.abs(lean))
                .filter(Double::isFinite)
                .reduce(0, Math::max);
        return beyond > UNSEEN_ORDERS * (ofIdeals + ofRuns) && mayBeNamed.test(of(1 + slope.value(), base))
                ? Optional.of(new Recognised(
                        budget.mode,
                        of(1 + slope.value(), base),
                        new Recognised.Scaled(slope.error(), observed.count())))
                : Optional.empty();
    }

    /** A factor may be rounded as a result is. Where errors are alike in all elements, the whole of a sum's error can lean one way. */
    private double modelled(boolean inward) {
        Recipe mode = budget.mode;
        double size = observed.distance(base, new double[base.length]);
        boolean hasNarrowSteps =
                mode.accumulator().format().width() == 16 || mode.scores().isPresent();
        double ofSums = observed.sample.roundsIntermediates() && !hasNarrowSteps
                ? Math.scalb(1.0, -mode.a().bits() - 2)
                : observed.typical(
                                budget,
                                index -> Math.sqrt(budget.model.noise(index).sums()))
                        / size;
        double drift =
                observed.typical(budget, index -> budget.model.noise(index).drift()) / size;
        double granted = Math.max(0, budget.tolerance.get(Limit.BIAS_HEADROOM) - USUAL_BIAS_HEADROOM)
                * observed.typical(budget, budget::scale)
                / size;
        // A kernel that quantises may keep its own scales in 16 bits.
        return granted
                + (mode.quantises() ? FloatFormat.BF16.unitRoundoff() : 0)
                + mode.result().unitRoundoff()
                + 8 * mode.storage().unitRoundoff()
                + ofSums
                + (inward ? UNSEEN_ORDERS * drift : 0);
    }
}
