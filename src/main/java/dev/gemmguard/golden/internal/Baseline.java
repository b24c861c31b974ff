package dev.gemmguard.golden.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.timing.internal.Timed;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Something measured that can be stored as one line, and compared with such a line. */
public abstract class Baseline {

    final String key;
    final String line;

    Baseline(String mode, String name, String line) {
        this.key = key(mode, name);
        this.line = line;
    }

    static String key(String mode, String name) {
        if (name.indexOf('\uFFFD') >= 0) {
            throw new GemmGuardException(Text.quote(name)
                    + " lost characters on its way here, so it cannot name a golden; use a UTF-8 locale");
        }
        return mode + " " + GoldenLine.escape(name);
    }

    abstract Drift compare(GoldenLine recorded);

    public boolean isOfSpeed() {
        return false;
    }

    /** Whether its inputs are the recorded ones, or have only moved a little. */
    boolean isNear(GoldenLine recorded) {
        return true;
    }

    /** Whether the same arithmetic, with its sums in another order, could have made it fail against the recorded line. */
    boolean mayBeReordered(GoldenLine recorded) {
        return false;
    }

    /** How far its inputs are from the recorded ones. */
    double distanceFrom(GoldenLine recorded) {
        return 0;
    }

    /** The depth is the number of terms in the longest sum. */
    public static Baseline ofError(
            Recipe mode, String name, Snapshot snapshot, Metrics now, int depth, double regression) {
        return new ErrorBaseline(mode, name, snapshot, now, depth, regression);
    }

    public static Baseline ofArithmetic(String mode, String name, Measured measured) {
        return new Baseline(mode, name, measured.signature()) {
            @Override
            Drift compare(GoldenLine recorded) {
                return recorded.value().equals(line)
                        ? Drift.none()
                        : Drift.failure(
                                "the measured arithmetic changed",
                                " from [" + recorded.value() + "] to [" + line + "]");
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
            public boolean isOfSpeed() {
                return true;
            }

            @Override
            Drift compare(GoldenLine recorded) {
                double speedup = recorded.number("speedup");
                String allows = "; time-regression allows a factor of " + Text.factor(regression);
                Map<String, Outcome> comparisons = new LinkedHashMap<>();
                comparisons.put(
                        "the speed-up over fp32 went from " + Text.factor(speedup) + " to "
                                + now.ratio().describe(Text::factor) + allows,
                        now.ratio().inverse().atMost(regression / speedup));
                if (environment.isPresent() && recorded.field("seconds").isPresent()) {
                    double seconds = recorded.number("seconds");
                    comparisons.put(
                            "the time went from " + Text.seconds(seconds) + " to "
                                    + now.seconds().describe(Text::seconds) + allows,
                            now.seconds().atMost(regression * seconds));
                }
                Function<Outcome, List<String>> those = status -> comparisons.keySet().stream()
                        .filter(text -> comparisons.get(text) == status)
                        .toList();
                return new Drift(
                        those.apply(Outcome.FAILED).stream()
                                .map(text -> Finding.Cause.GOLDEN.about("it got slower", text))
                                .toList(),
                        those.apply(Outcome.UNDECIDED),
                        List.of(),
                        Optional.empty(),
                        speedup / now.speedup());
            }
        };
    }
}
