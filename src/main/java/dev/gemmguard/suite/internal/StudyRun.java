package dev.gemmguard.suite.internal;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.BF16X3;
import static dev.gemmguard.precision.PrecisionMode.BF16X9;
import static dev.gemmguard.precision.PrecisionMode.BF16_OUT16;
import static dev.gemmguard.precision.PrecisionMode.FP16;
import static dev.gemmguard.precision.PrecisionMode.FP16_ACC16;
import static dev.gemmguard.precision.PrecisionMode.FP16_OUT16;
import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.FP64;
import static dev.gemmguard.precision.PrecisionMode.FP8_E4M3;
import static dev.gemmguard.precision.PrecisionMode.FP8_E5M2;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static dev.gemmguard.precision.PrecisionMode.TF32X3;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.backend.internal.Availability;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.StudyResult;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.DoubleStream;

/** Runs a study when constructed, and answers questions about it. */
public final class StudyRun implements StudyResult {
    /** By the usual throughput of tensor cores, and then by the memory that the result takes. */
    private static final List<PrecisionMode> CHEAPEST_FIRST = List.of(
            FP8_E4M3,
            FP8_E5M2,
            FP16_ACC16,
            BF16_OUT16,
            FP16_OUT16,
            BF16,
            FP16,
            TF32,
            BF16X3,
            TF32X3,
            BF16X9,
            FP32,
            FP64);

    private final StudyPlan plan;
    private final Backend backend;
    private final Outcome reference;
    private final Map<PrecisionMode, Outcome> outcomes = new EnumMap<>(PrecisionMode.class);

    /** Modes that the back end accepted but did not use, with what it did. */
    private final Map<PrecisionMode, String> idle = new EnumMap<>(PrecisionMode.class);

    /** The metrics by seed, the share of time in the kernel and the shapes that it was given; or what the algorithm threw. */
    private record Outcome(
            Map<String, double[]> metrics, double gemmShare, Set<Shape> shapes, Optional<String> thrown) {}

    public StudyRun(StudyPlan plan, Backend backend, List<PrecisionMode> modes) {
        if (plan.limits().isEmpty()) {
            throw new GemmGuardException(
                    "the study " + Text.quote(plan.name()) + " has no limit, so it would check nothing");
        }
        Availability.require(backend);
        this.plan = plan;
        this.backend = backend;
        reference = run(Backends.gemm("ejml", FP64));
        plan.limits().forEach(limit -> values(reference, limit.metric()));
        for (PrecisionMode mode : modes.isEmpty() ? backend.modes() : modes) {
            Availability.require(backend, mode);
            try {
                outcomes.put(mode, Subjects.guarded(() -> run(backend.gemm(mode))));
                Engagement.whyIdle(backend, mode, outcome(mode).shapes()).ifPresent(why -> idle.put(mode, why));
            } catch (Subjects.Misbehaved e) {
                outcomes.put(
                        mode,
                        new Outcome(
                                Map.of(), Double.NaN, Set.of(), Optional.of("the algorithm threw " + e.getCause())));
            }
        }
    }

    private Outcome run(Gemm gemm) {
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
                    plan.algorithm().run(timed, seed).entrySet()) {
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
        return new Outcome(metrics, shares[shares.length / 2], shapes, Optional.empty());
    }

    private double[] missing() {
        return DoubleStream.generate(() -> Double.NaN).limit(plan.seeds()).toArray();
    }

    private double[] values(Outcome outcome, String metric) {
        if (!reference.metrics().containsKey(metric)) {
            throw new GemmGuardException(
                    Names.unknown("metric", metric, reference.metrics().keySet()));
        }
        return outcome.metrics().getOrDefault(metric, missing());
    }

    private Outcome outcome(PrecisionMode mode) {
        return Optional.ofNullable(outcomes.get(mode))
                .orElseThrow(() ->
                        new GemmGuardException("the study did not run " + mode + "; it ran " + outcomes.keySet()));
    }

    private List<String> findings(PrecisionMode mode) {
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

    @Override
    public Entry in(PrecisionMode mode) {
        Entry.Builder entry = new Entry.Builder(Kind.ALGORITHM, backend.name(), mode.toString(), plan.name())
                .from(backend.origin(), backend.details())
                .findings(findings(mode))
                .notes(conclusions())
                .figure("gemmShare", gemmShare());
        Optional.ofNullable(idle.get(mode)).ifPresent(entry::skipped);
        reference.metrics().keySet().forEach(metric -> entry.figure("mean:" + metric, mean(mode, metric)));
        return entry.diagnosis(
                        findings(mode).isEmpty() ? List.of() : table().lines().toList())
                .build();
    }

    @Override
    public double mean(PrecisionMode mode, String metric) {
        return MetricLimit.mean(values(outcome(mode), metric));
    }

    @Override
    public boolean hasEffect(PrecisionMode mode, String metric) {
        return MetricLimit.hasEffect(values(outcome(mode), metric), values(reference, metric));
    }

    @Override
    public Optional<PrecisionMode> cheapestMode() {
        return CHEAPEST_FIRST.stream()
                .filter(mode -> outcomes.containsKey(mode)
                        && !idle.containsKey(mode)
                        && findings(mode).isEmpty())
                .findFirst();
    }

    private boolean hasRealFp32() {
        return backend.origin() == Origin.HARDWARE
                && outcomes.containsKey(FP32)
                && outcome(FP32).thrown().isEmpty();
    }

    @Override
    public double gemmShare() {
        return hasRealFp32() ? outcome(FP32).gemmShare() : reference.gemmShare();
    }

    private List<String> conclusions() {
        return List.of(
                cheapestMode()
                        .map(mode -> "the cheapest mode that meets the limits is " + mode)
                        .orElse("no mode that was run meets the limits"),
                Text.percent(gemmShare()) + " of the time is in GEMM (with "
                        + (hasRealFp32() ? backend.name() + " fp32" : "ejml fp64") + "), which caps any speed-up at "
                        + Text.factor(1 / (1 - gemmShare())));
    }

    private String table() {
        List<List<String>> rows =
                new ArrayList<>(List.of(List.of("mode", "metric", "mean", "fp64", "seed noise", "effect", "limits")));
        for (PrecisionMode mode : outcomes.keySet()) {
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
        return Text.table(rows, Set.of(2, 3, 4));
    }

    @Override
    public String toString() {
        return plan.name() + " on " + backend.name() + " (" + backend.origin() + "), " + plan.seeds() + " seeds\n"
                + table() + String.join("\n", conclusions());
    }
}
