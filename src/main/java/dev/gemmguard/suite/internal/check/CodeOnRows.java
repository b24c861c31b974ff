package dev.gemmguard.suite.internal.check;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.code.internal.CodeErrors;
import dev.gemmguard.code.internal.CodeRuns;
import dev.gemmguard.code.internal.Outputs;
import dev.gemmguard.code.internal.ResultPlaces;
import dev.gemmguard.code.internal.Rows;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.code.PlainCode;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.suite.internal.search.Exploration;
import dev.gemmguard.suite.internal.shrink.Literals;
import dev.gemmguard.suite.internal.shrink.Shrinker;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.BitSet;
import java.util.DoubleSummaryStatistics;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Runs two lambdas on each row of a formula test's data. With no formula, the plain code says which rows have a meaning. */
final class CodeOnRows {
    /** Its exponential is zero in every type. */
    private static final double FAR_BELOW = -1e6;

    private final CodeCheck check;
    private final Session session;
    private final StandardRows data;
    private final FormulaLayer layer;
    private final Case.Standard source;
    private final Recipe ofData;

    /** The comparisons that may yet be reported. */
    private final IdentityHashMap<Attempt, CodeComparison> kept = new IdentityHashMap<>();

    CodeOnRows(CodeCheck check, Session session, StandardRows data) {
        this.check = check;
        this.session = session;
        this.data = data;
        layer = (FormulaLayer) data.workload().computation();
        source = (Case.Standard) data.workload().source();
        boolean hasFloats = data.arrays().stream().anyMatch(float[].class::isInstance);
        ofData = check.declared().orElse(hasFloats ? Presets.FP32 : Presets.FP64);
    }

    AccuracyCheck run() {
        List<Dense> seeded = data.workload().inputs(ofData);
        if (!CodeErrors.of(CodeErrors.PLAIN, () -> new CodeRuns(data.plain(), rows(seeded), false).usesRows())) {
            throw new GemmGuardException(
                    "the plain code captures none of the arrays that the test case gave, so it would not get "
                            + "the case's data. Convert or wrap them inside the lambdas");
        }
        try {
            return source.edges().isPresent() ? explore(seeded, source.edges().get()) : judgeSeeded(seeded);
        } finally {
            kept.values().forEach(CodeComparison::close);
        }
    }

    private Rows rows(List<Dense> values) {
        return new Rows(data.arrays(), values);
    }

    private AccuracyCheck judgeSeeded(List<Dense> seeded) {
        List<Shaped> shown = IntStream.range(0, seeded.size())
                .mapToObj(input -> Shaped.of(layer.inputs().get(input).sizes(), seeded.get(input)))
                .toList();
        try (CodeComparison comparison = check.compare(data.plain(), rows(seeded))) {
            return check.judge(
                    comparison,
                    data.workload().name(),
                    problem -> problem.withExample(() -> example(attempt(shown, comparison))));
        }
    }

    private AccuracyCheck explore(List<Dense> normal, Edges edges) {
        return Exploration.run(layer, normal, ofData, layer.seededIn(ofData), input -> true, edges, this::onFitRows)
                .map(found -> check.judge(
                        Objects.requireNonNull(kept.get(found.attempt())),
                        data.workload().name(),
                        problem -> problem.foundAmongEdges(EdgeReport.of(found, ofData))
                                .withExample(() -> example(found.attempt()))))
                .orElseGet(() -> AccuracyCheck.of(
                        session,
                        check.subject(ofData)
                                .entry(Kind.BUDGET, data.workload().name())
                                .skipped(
                                        Outcome.NOT_APPLICABLE,
                                        "the plain code has no finite result on normal values of this length")
                                .build()));
    }

    /** A row on which the plain code has a result takes the place of each on which it has none. */
    private Optional<Attempt> onFitRows(List<Shaped> given) {
        Rows all = rows(given.stream().map(Shaped::values).toList());
        BitSet fit = Spread.where(all.count(), row -> hasMeaning(all.only(row)));
        if (fit.isEmpty()) {
            return Optional.empty();
        }
        // The last rows of a page are usual ones, which need no label.
        int[] chosen = IntStream.range(0, all.count())
                .map(row -> fit.get(row) ? row : fit.length() - 1)
                .toArray();
        List<Shaped> inputs = given.stream()
                .map(input -> input.values().rows() == 1
                        ? input
                        : Shaped.of(input.sizes(), input.values().selectRows(chosen)))
                .toList();
        CodeComparison comparison = check.compare(
                data.plain(), rows(inputs.stream().map(Shaped::values).toList()));
        Attempt attempt = attempt(inputs, comparison);
        if (kept.isEmpty() || attempt.outcome() != Outcome.PASSED) {
            kept.put(attempt, comparison);
        } else {
            comparison.close();
        }
        return Optional.of(attempt);
    }

    /** Its results must be finite, but for a mask that it keeps, and must leave room below the end of the type's range. */
    private boolean hasMeaning(Rows row) {
        CodeRuns runs = new CodeRuns(data.plain(), row, false);
        boolean isMasked =
                row.values().stream().anyMatch(input -> input.find(value -> value == Double.NEGATIVE_INFINITY) >= 0);
        double largest = ofData.output().max() / 4;
        try {
            Outputs after = runs.asItIs();
            List<Numbers> results = ResultPlaces.of(runs.before(), after).in(after);
            DoubleSummaryStatistics sizes = results.stream()
                    .flatMapToDouble(result -> DoubleStream.of(result.values()))
                    .filter(value -> !(isMasked && value == Double.NEGATIVE_INFINITY))
                    .map(Math::abs)
                    .summaryStatistics();
            return sizes.getMax() <= largest && !(isMasked && (sizes.getCount() == 0 || !treatsAsMask(row, results)));
        } catch (CodeRuns.Threw refused) {
            return false;
        }
    }

    /** Minus infinity is a mask to code that gives the same results with a huge negative number in its place. */
    private boolean treatsAsMask(Rows masked, List<Numbers> results) {
        Rows finite = rows(masked.values().stream()
                .map(input -> input.map(true, value -> value == Double.NEGATIVE_INFINITY ? FAR_BELOW : value))
                .toList());
        CodeRuns runs = new CodeRuns(data.plain(), finite, false);
        Outputs after = runs.asItIs();
        List<Numbers> others = ResultPlaces.of(runs.before(), after).in(after);
        return others.size() == results.size()
                && IntStream.range(0, results.size())
                        .allMatch(at -> agreeWhereFinite(
                                results.get(at).values(), others.get(at).values()));
    }

    private static boolean agreeWhereFinite(double[] masked, double[] others) {
        return masked.length == others.length
                && IntStream.range(0, masked.length)
                        .allMatch(at -> !Double.isFinite(masked[at]) || masked[at] == others[at]);
    }

    private Attempt attempt(List<Shaped> shown, CodeComparison comparison) {
        if (!comparison.faults.isEmpty()) {
            return Attempt.misbehaved(shown, comparison.faults.get(0));
        }
        PlainCode code = comparison.computation("");
        return Attempt.judged(
                shown,
                code,
                comparison.inputs(),
                comparison.results(),
                comparison::mode,
                mode -> session.tolerance(check.subject(mode), code));
    }

    private Optional<String> example(Attempt failure) {
        if (!session.needsExample(check.subject(ofData), failure)) {
            return Optional.empty();
        }
        List<Literals.Variable> variables = IntStream.range(0, data.arrays().size())
                .mapToObj(input -> new Literals.Variable(
                        layer.inputs().get(input).name(),
                        data.arrays().get(input).getClass().getComponentType().getName(),
                        false,
                        data.arrays().get(input) instanceof float[] && ofData.isWide()
                                ? FloatFormat.FP32
                                : layer.seededIn(ofData)))
                .toList();
        return Shrinker.example(failure, this::onSmallerInputs, variables, Literals.JAVA);
    }

    private Optional<Attempt> onSmallerInputs(List<Shaped> inputs) {
        Rows all = rows(inputs.stream().map(Shaped::values).toList());
        boolean isInRange = IntStream.range(0, inputs.size())
                .allMatch(input -> inputs.get(input)
                                .values()
                                .find(value ->
                                        !layer.inputNodes().get(input).allowed().contains(value))
                        < 0);
        if (!isInRange
                || !data.takesLength().test(inputs.get(0).values().columns())
                || !IntStream.range(0, all.count()).allMatch(row -> hasMeaning(all.only(row)))) {
            return Optional.empty();
        }
        try (CodeComparison comparison = check.compare(data.plain(), all)) {
            return Optional.of(attempt(inputs, comparison));
        } catch (GemmGuardException noBudget) {
            return Optional.empty();
        }
    }
}
