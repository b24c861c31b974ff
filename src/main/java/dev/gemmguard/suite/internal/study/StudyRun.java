package dev.gemmguard.suite.internal.study;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.StudyTable;
import dev.gemmguard.suite.internal.check.Subject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.DoubleStream;

/** Runs a study when constructed, and answers questions about it. */
public final class StudyRun {

    private final StudyPlan plan;
    private final Backend backend;
    private final Trial reference;
    private final Map<Recipe, Trial> outcomes = new TreeMap<>(Presets.ORDER);

    /** Modes that the back end accepted but did not use, with what it did. */
    private final Map<Recipe, String> idle = new TreeMap<>(Presets.ORDER);

    /** The metrics by seed, the share of time in the kernel and the shapes that it was given; or what the algorithm threw. */
    private record Trial(Map<String, double[]> metrics, double gemmShare, Set<Shape> shapes, Optional<String> thrown) {}

    public StudyRun(StudyPlan plan, Backend backend, List<Recipe> modes) {
        if (plan.limits().isEmpty()) {
            throw new GemmGuardException(
                    "the study " + Text.quote(plan.name()) + " has no limit, so it would check nothing");
        }

        this.plan = plan;
        this.backend = backend;
        reference = run(Backends.gemm("ejml", PrecisionMode.FP64));
        plan.limits().forEach(limit -> values(reference, limit.metric()));
        for (Recipe mode : modes) {
            Gemm gemm = Backends.gemm(backend, Handles.wrap(DeclaredMode.class, mode));
            try {
                outcomes.put(mode, Subjects.guarded(() -> run(gemm)));
                Engagement.whyIdle(backend, mode, outcome(mode).shapes()).ifPresent(why -> idle.put(mode, why));
            } catch (Subjects.Misbehaved e) {
                outcomes.put(
                        mode,
                        new Trial(Map.of(), Double.NaN, Set.of(), Optional.of("the algorithm threw " + e.getCause())));
            }
        }
        Ledger.of(Scope.current()).add(studyTable());
    }

    private Trial run(Gemm gemm) {
        AtomicLong inGemm = new AtomicLong();
        Set<Shape> shapes = ConcurrentHashMap.newKeySet();
        Gemm timed = (a, b) -> {
            if (a.rows() > 0 && a.columns() > 0 && b.columns() > 0) {
                shapes.add(Shape.of(a.rows(), b.columns(), a.columns()));
            }
            long start = System.nanoTime();
            Matrix product = gemm.multiply(a, b);
            inGemm.addAndGet(System.nanoTime() - start);
            return product;
        };
        Map<String, double[]> metrics = new TreeMap<>();
        double[] shares = new double[plan.seeds()];
        for (int seed = 0; seed < plan.seeds(); seed++) {
            long start = System.nanoTime();
            for (Map.Entry<String, Double> metric :
                    plan.algorithm().apply(timed, (long) seed).entrySet()) {
                metrics.computeIfAbsent(metric.getKey(), name -> missing())[seed] = metric.getValue();
            }
            long spent = inGemm.getAndSet(0);
            if (spent == 0) {
                throw new GemmGuardException(
                        "the algorithm of " + Text.quote(plan.name()) + " never called the Gemm that it was given");
            }
            shares[seed] = Math.min(1, (double) spent / (double) (System.nanoTime() - start));
        }
        // The median leaves out the first seeds, which run on a cold JVM.
        Arrays.sort(shares);
        return new Trial(metrics, shares[shares.length / 2], shapes, Optional.empty());
    }

    private double[] missing() {
        return DoubleStream.generate(() -> Double.NaN).limit(plan.seeds()).toArray();
    }

    private double[] values(Trial outcome, String metric) {
        if (!reference.metrics().containsKey(metric)) {
            throw new GemmGuardException(
                    Names.unknown("metric", metric, reference.metrics().keySet()));
        }
        return outcome.metrics().getOrDefault(metric, missing());
    }

    private Trial outcome(Recipe mode) {
        return Optional.ofNullable(outcomes.get(mode))
                .orElseThrow(() ->
                        new GemmGuardException("the study did not run " + mode + "; it ran " + outcomes.keySet()));
    }

    private List<String> findings(Recipe mode) {
        return outcome(mode)
                .thrown()
                .map(List::of)
                .orElseGet(() -> plan.limits().stream()
                        .flatMap(
                                limit -> limit
                                        .violation(
                                                values(outcome(mode), limit.metric()),
                                                values(reference, limit.metric()))
                                        .stream())
                        .toList());
    }

    public Entry in(Recipe mode) {
        Entry.Builder entry = new Entry.Builder(Kind.ALGORITHM, backend.name(), mode.toString(), plan.name())
                .from(Subject.provenance(backend))
                .findings(findings(mode).stream()
                        .map(Finding.Cause.ALGORITHM::says)
                        .toList())
                .notes(conclusions())
                .figure(Figure.GEMM_SHARE, gemmShare());
        Optional.ofNullable(idle.get(mode)).ifPresent(why -> entry.skipped(Outcome.UNDECIDED, why));
        reference.metrics().keySet().forEach(metric -> entry.mean(metric, mean(mode, metric)));
        return entry.diagnosis(
                        findings(mode).isEmpty() ? List.of() : table().lines().toList())
                .build();
    }

    public double mean(Recipe mode, String metric) {
        return MetricLimit.mean(values(outcome(mode), metric));
    }

    public boolean hasEffect(Recipe mode, String metric) {
        return MetricLimit.hasEffect(values(outcome(mode), metric), values(reference, metric));
    }

    public Optional<Recipe> cheapest(Predicate<Recipe> among) {
        return outcomes.keySet().stream()
                .sorted(Presets.CHEAPEST_FIRST)
                .filter(mode -> among.test(mode)
                        && !idle.containsKey(mode)
                        && findings(mode).isEmpty())
                .findFirst();
    }

    private boolean hasRealFp32() {
        return backend.origin() == Origin.HARDWARE
                && outcomes.containsKey(Presets.FP32)
                && outcome(Presets.FP32).thrown().isEmpty();
    }

    public double gemmShare() {
        return hasRealFp32() ? outcome(Presets.FP32).gemmShare() : reference.gemmShare();
    }

    private List<String> conclusions() {
        return List.of(
                cheapest(mode -> true)
                        .map(mode -> "the cheapest mode that meets the limits is " + mode)
                        .orElse("no mode that was run meets the limits"),
                Text.percent(gemmShare()) + " of the time is in GEMM (with "
                        + (hasRealFp32() ? backend.name() + " fp32" : "ejml fp64") + "), which caps any speed-up at "
                        + Text.factor(1 / (1 - gemmShare())));
    }

    private String table() {
        return Text.table(studyTable().rows(), Set.of(2, 3, 4));
    }

    public StudyTable studyTable() {
        List<List<String>> rows =
                new ArrayList<>(List.of(List.of("mode", "metric", "mean", "fp64", "seed noise", "effect", "limits")));
        for (Recipe mode : outcomes.keySet()) {
            reference
                    .metrics()
                    .forEach((metric, fp64) -> rows.add(List.of(
                            mode.toString(),
                            metric,
                            Text.digits(mean(mode, metric), 4),
                            Text.digits(MetricLimit.mean(fp64), 4),
                            Text.sci(MetricLimit.deviation(fp64)),
                            hasEffect(mode, metric) ? "beyond noise" : "within noise",
                            !findings(mode).isEmpty()
                                    ? "NOT MET"
                                    : idle.containsKey(mode) ? "did not engage" : "met")));
        }
        return new StudyTable(
                plan.name() + " on " + backend.name() + " (" + backend.origin() + "), " + plan.seeds() + " seeds",
                rows);
    }

    @Override
    public String toString() {
        return studyTable().title() + "\n" + table() + String.join("\n", conclusions());
    }
}
