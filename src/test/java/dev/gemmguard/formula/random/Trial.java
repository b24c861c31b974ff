package dev.gemmguard.formula.random;

import dev.gemmguard.accuracy.internal.Oracles;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.accuracy.internal.verdict.Judge;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** One random graph's verdicts: on a real run, and on each kind of garbage that is not the right answer. */
final class Trial {
    static final String REAL = "a real run";

    /** Garbage that is nearer than this to the reference or to a real run has a correct bit, and is no garbage. */
    private static final double WRONG = 0.5;

    private static final double NOISE = 1e-6;

    private static final double STEADY = 0.25;

    private static final Profile PROFILE = Profile.packaged("default");

    final RandomGraph graph;
    final Map<String, Judgement> verdicts = new LinkedHashMap<>();

    private final Oracle oracle;
    private final Dense real;
    private final List<Dense> right;
    private final double typical;

    Trial(long seed) {
        graph = new RandomGraph(seed);
        FormulaLayer layer = FormulaLayer.of("random", graph.inputNodes, List.of(graph.root));
        oracle = Undiagnosed.of(Oracles.ofEach(layer, graph.inputs).get(0));
        Dense exact =
                Graph.of(Step.evaluate(List.of(graph.root), Map.of(), graph.inputs, Float64Product::ejml), graph.root);
        SplittableRandom random = new SplittableRandom(seed);
        real = new RealRun(graph, seed, random.nextBoolean() ? 1 : 0.7, random.nextInt(4) == 0).result();
        right = List.of(
                exact,
                real,
                new RealRun(graph, seed, 1, false).result(),
                new RealRun(graph, seed, 1, true).result(),
                new RealRun(graph, seed, 0, true).result());
        // Where the right result is zero, a real run is rounding noise, and any other such noise is as right.
        double ofExact = rms(exact::at, 0, real.size());
        typical = ofExact < NOISE * rms(real::at, 0, real.size())
                ? Math.max(1, rms(real::at, 0, real.size()))
                : Math.max(rms(real::at, 0, real.size()), ofExact);
        verdicts.put(REAL, judge(real));

        int all = real.size();
        int length = graph.root.length();
        int start = random.nextInt(all / length) * length;
        spoil("zeros", 0, all, at -> 0);
        spoil("a constant", 0, all, at -> typical);
        spoil("NaN", 0, all, at -> Double.NaN);
        spoil("the negated result", 0, all, at -> -real.at(at));
        spoil("a row of noise", start, start + length, at -> typical * random.nextGaussian());
        spoil("a row of zeros", start, start + length, at -> 0);
        spoil("a row of NaN", start, start + length, at -> Double.NaN);

        int quiet = IntStream.range(0, all / length)
                .map(row -> row * length)
                .boxed()
                .min(Comparator.comparingDouble(first -> rms(exact::at, first, first + length)))
                .orElseThrow();
        double ofQuiet = rms(exact::at, quiet, quiet + length);
        // A row that cancels is rounding noise in every run, and any other such noise is as right.
        if (right.stream()
                .allMatch(run -> rms(at -> run.at(at) - exact.at(at), quiet, quiet + length) < STEADY * ofQuiet)) {
            spoil("noise in the quietest row", quiet, quiet + length, ofQuiet, at -> ofQuiet * random.nextGaussian());
        }
    }

    private Judgement judge(Dense result) {
        Dense shaped =
                result.stored(graph.mode.isWide()).reshaped(result.size() / graph.root.length(), graph.root.length());
        return Judge.judge(oracle, shaped, graph.mode, PROFILE.tolerance(graph.mode, "", 1));
    }

    private void spoil(String name, int from, int to, IntToDoubleFunction garbage) {
        spoil(name, from, to, typical, garbage);
    }

    private void spoil(String name, int from, int to, double least, IntToDoubleFunction garbage) {
        Dense spoiled = Dense.generate(
                1,
                real.size(),
                true,
                (row, at) ->
                        at >= from && at < to ? graph.mode.output().round(garbage.applyAsDouble(at)) : real.at(at));
        if (right.stream().allMatch(answer -> isFar(spoiled, answer, from, to, least))) {
            verdicts.put(name, judge(spoiled));
        }
    }

    private boolean isFar(Dense spoiled, Dense answer, int from, int to, double least) {
        boolean differsInKind = IntStream.range(from, to)
                .anyMatch(at -> Double.isFinite(spoiled.at(at)) != Double.isFinite(answer.at(at)));
        double size = Math.max(least, rms(answer::at, from, to));
        return differsInKind || rms(at -> spoiled.at(at) - answer.at(at), from, to) > WRONG * size;
    }

    /** Of the finite values. */
    private static double rms(IntToDoubleFunction value, int from, int to) {
        double[] finite = IntStream.range(from, to)
                .mapToDouble(value)
                .filter(Double::isFinite)
                .toArray();
        return DoubleStream.of(finite).reduce(0, Math::hypot) / Math.sqrt(Math.max(1, finite.length));
    }

    static String outcome(Judgement judgement) {
        return judgement.verdict() instanceof Judgement.Passed
                ? "passed"
                : judgement.hasNoFinding() ? "undecided" : "failed";
    }

    /** A real run that failed, and garbage that passed. */
    List<String> wrongVerdicts() {
        return verdicts.entrySet().stream()
                .filter(each -> outcome(each.getValue()).equals(each.getKey().equals(REAL) ? "failed" : "passed"))
                .map(each -> each.getKey() + " " + outcome(each.getValue()) + ": "
                        + each.getValue().findings().stream()
                                .map(finding -> finding.text())
                                .toList()
                        + each.getValue().notes() + " in " + graph)
                .toList();
    }
}
