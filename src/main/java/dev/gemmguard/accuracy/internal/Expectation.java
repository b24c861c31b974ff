package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.accuracy.internal.verdict.Judge;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Judges any number of results of one case, sharing the reference work between them. */
public interface Expectation {
    /** Products with more multiply-adds than this, 2048 cubed, are screened. */
    double LARGEST_FULL_CHECK = 0x1p33;

    Judgement judge(Dense result, Recipe mode, Tolerance tolerance);

    static Expectation of(Computation computation, List<Dense> inputs, boolean forceFull) {
        return screens(computation, forceFull) ? screening(computation, inputs) : full(computation, inputs);
    }

    /** One for each result, sharing their work. */
    static List<Expectation> ofEach(Computation computation, List<Dense> inputs, boolean forceFull) {
        return screens(computation, forceFull)
                ? List.of(screening(computation, inputs))
                : Oracles.ofEach(computation, inputs).stream()
                        .map(Expectation::of)
                        .toList();
    }

    static Expectation full(Computation computation, List<Dense> inputs) {
        return of(Oracles.of(inputs, Window.all(computation)));
    }

    private static Expectation of(Oracle oracle) {
        return (result, mode, tolerance) -> {
            Function<Oracle, Judgement> judge =
                    reading -> Judge.judge(reading, result, mode, reading.limits(tolerance));
            Judgement first = judge.apply(oracle);
            return first.verdict() instanceof Judgement.Undecided
                    ? oracle.secondReading()
                            .map(second -> judge.apply(second.oracle()).noting(second.note()))
                            .orElse(first)
                    : first;
        };
    }

    /** Measures results of a plain product, and judges none. The budget used is infinite if a result has a NaN or an infinity that it should not. */
    static Function<Dense, Metrics> measuring(Dense a, Dense b) {
        Oracle oracle = Oracles.of(List.of(a, b), Window.all(Lowering.plain(a.rows(), b.columns(), a.columns())));
        return result -> Judge.measure(oracle, result, Presets.FP64, new Tolerance("", Map.of(), List.of()));
    }

    static Expectation screening(Computation computation, List<Dense> inputs) {
        return new Screen(computation, inputs);
    }

    /** The heap needed besides the inputs and the result. */
    static long heapBytes(Computation computation, boolean forceFull) {
        Size part = computation.partSize();
        long lowered = Lowering.inside(computation)
                        .filter(product -> !(product.isPlain() && product.equals(computation)))
                        .isEmpty()
                ? 0
                : 8 * computation.elements();
        return lowered
                + computation.parts()
                        * (screens(computation, forceFull)
                                ? 1024L * ((long) part.rows() + part.columns() + computation.depth())
                                : (computation instanceof FormulaLayer ? 33L : 41L) * part.elements());
    }

    private static boolean screens(Computation computation, boolean forceFull) {
        return !forceFull
                && Lowering.inside(computation).isPresent()
                && computation.multiplyAdds() / computation.parts() > LARGEST_FULL_CHECK;
    }
}
