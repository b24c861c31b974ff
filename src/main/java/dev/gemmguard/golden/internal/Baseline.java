package dev.gemmguard.golden.internal;

import dev.gemmguard.accuracy.internal.Metrics;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.timing.internal.Timed;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Something measured that can be stored as one line, and compared with such a line. */
public abstract class Baseline {
    /** So few elements can double their error by a mere change of order. */
    private static final int FEW_ELEMENTS = 32;

    final String key;
    final String line;

    private Baseline(String mode, String name, String line) {
        this.key = key(mode, name);
        this.line = line;
    }

    static String key(String mode, String name) {
        return mode + " " + GoldenFile.word(name);
    }

    abstract Drift compare(GoldenFile file);

    public static Baseline ofError(Recipe mode, Snapshot snapshot, Metrics now, double regression) {
        String inputs = snapshot.inputs().substring(0, 8);
        String line = "rms=" + Text.sci(now.rmsRelative()) + " max=" + Text.sci(now.maxRelative()) + " bias="
                + Text.fixed(Math.rint(100 * now.bias()) / 100 + 0.0, 2) + " inputs=" + inputs;
        return new Baseline(mode.toString(), snapshot.name(), line) {
            @Override
            Drift compare(GoldenFile file) {
                double rms = file.number(key, "rms");
                double max = file.number(key, "max");
                double bias = file.number(key, "bias");
                if (!(rms >= 0 && max >= 0 && Double.isFinite(rms + max + bias))) {
                    throw file.damaged(key, "its errors must be finite and not negative");
                }
                return file.field(key, "inputs").equals(inputs)
                        ? compareErrors(mode, now, rms, max, bias, regression)
                        : Drift.failure("the baseline in " + file.path + " was recorded on other inputs");
            }
        };
    }

    private static Drift compareErrors(
            Recipe mode, Metrics now, double rms, double max, double bias, double regression) {
        // Less than a final rounding is no error worth comparing.
        double floor = mode.result().unitRoundoff() / 4;
        double noise = 1 / Math.sqrt((double) Math.max(1, now.elements()));
        double allowed = regression * (now.elements() < FEW_ELEMENTS ? 1 + 4 * noise : 1);
        double ratio = Math.max(now.rmsRelative(), floor) / Math.max(rms, floor);
        List<String> findings = new ArrayList<>();
        // The baseline has three digits, which must not save an error that has exactly doubled.
        if (ratio >= allowed * 0.995) {
            findings.add("the RMS relative error grew " + Text.factor(ratio) + " times, from " + Text.sci(rms) + " to "
                    + Text.sci(now.rmsRelative())
                    + (rms < floor ? ", counting from " + Text.sci(floor) + ", a quarter of the output's roundoff" : "")
                    + "; regression fails from " + Text.factor(allowed));
        } else if (now.maxRelative() >= 2 * allowed * Math.max(max, 4 * floor)) {
            findings.add("the largest relative error grew from " + Text.sci(max) + " to " + Text.sci(now.maxRelative())
                    + "; regression fails from " + Text.factor(2 * allowed) + " times");
        }
        boolean biasGrew =
                Math.abs(now.bias()) * now.rmsRelative() > Math.abs(bias) * rms + now.rmsRelative() * (0.3 + 4 * noise);
        if (biasGrew && now.rmsRelative() > Math.max(floor, rms / regression) && Double.isFinite(regression)) {
            findings.add("a new bias " + (now.bias() < 0 ? "toward" : "away from") + " zero: "
                    + Text.fixed(now.bias(), 2) + " of the RMS error, where the baseline has " + Text.fixed(bias, 2));
        }
        List<String> notes = ratio * Math.min(allowed, 2) <= 1
                ? List.of("improved: the RMS relative error fell from " + Text.sci(rms) + " to "
                        + Text.sci(now.rmsRelative()) + "; update the golden to keep the gain")
                : List.of();
        return new Drift(findings, List.of(), notes, Optional.empty(), ratio);
    }

    public static Baseline ofArithmetic(String mode, String name, Measured measured) {
        return new Baseline(mode, name, measured.signature()) {
            @Override
            Drift compare(GoldenFile file) {
                String recorded = file.entries.getOrDefault(key, "");
                return recorded.equals(line)
                        ? Drift.none()
                        : Drift.failure("the measured arithmetic changed from [" + recorded + "] to [" + line + "]");
            }
        };
    }

    /** The absolute time is stored and compared only under an environment label. */
    public static Baseline ofSpeed(
            Recipe mode, String name, Timed now, double regression, Optional<String> environment) {
        String line = "speedup=" + Text.sci(now.speedup())
                + environment.map(label -> " seconds=" + Text.sci(now.median())).orElse("");
        return new Baseline(mode.toString(), name, line) {
            @Override
            Drift compare(GoldenFile file) {
                double speedup = file.number(key, "speedup");
                String allows = "; time-regression allows a factor of " + Text.factor(regression);
                Map<String, Outcome> comparisons = new LinkedHashMap<>();
                comparisons.put(
                        "the speed-up over fp32 went from " + Text.factor(speedup) + " to "
                                + now.ratio().describe(Text::factor) + allows,
                        now.ratio().inverse().atMost(regression / speedup));
                if (environment.isPresent()
                        && file.entries.getOrDefault(key, "").contains("seconds=")) {
                    double seconds = file.number(key, "seconds");
                    comparisons.put(
                            "the time went from " + Text.seconds(seconds) + " to "
                                    + now.seconds().describe(Text::seconds) + allows,
                            now.seconds().atMost(regression * seconds));
                }
                Function<Outcome, List<String>> those = status -> comparisons.keySet().stream()
                        .filter(text -> comparisons.get(text) == status)
                        .toList();
                return new Drift(
                        those.apply(Outcome.FAILED),
                        those.apply(Outcome.UNDECIDED),
                        List.of(),
                        Optional.empty(),
                        speedup / now.speedup());
            }
        };
    }
}
