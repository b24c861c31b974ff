package dev.gemmguard.golden.internal;

import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.commons.statistics.distribution.FDistribution;

/** A result's errors, which may be compared on the same inputs or on ones that have moved a little. */
final class ErrorBaseline extends Baseline {
    /** The sums are stored with eight digits. */
    private static final double SAME = 1e-6;

    /** Room for inputs that moved by a rounding of the coarsest activations. */
    private static final double NEARLY_THE_SAME = 0.25;

    private static final double CHANCE = 1e-4;

    /** One rounding costs an RMS relative error of about 0.42 unit roundoffs, so sums that cost less than this were wider. */
    private static final double ONE_ROUNDING = 0.5;

    private static final String RMS_GREW = "the RMS relative error grew";
    private static final String LARGEST_GREW = "the largest relative error grew";

    private final Recipe mode;
    private final Snapshot snapshot;
    private final Metrics now;
    private final int depth;
    private final double regression;

    ErrorBaseline(Recipe mode, String name, Snapshot snapshot, Metrics now, int depth, double regression) {
        super(
                mode.toString(),
                name,
                "rms=" + Text.sci(now.rmsRelative()) + " max=" + Text.sci(now.maxRelative()) + " bias="
                        + Text.fixed(Math.rint(100 * now.bias()) / 100 + 0.0, 2) + " inputs=" + snapshot.inputs()
                        + " scales=" + Text.digits(now.scales(), 3) + " reference="
                        + Snapshot.text(snapshot.reference()));
        this.mode = mode;
        this.snapshot = snapshot;
        this.now = now;
        this.depth = depth;
        this.regression = regression;
    }

    @Override
    boolean isNear(GoldenLine recorded) {
        // Where sums cancel, the terms set how far a rounding of the inputs moves them.
        double terms = now.rmsRelative() > 0 ? now.rms() / now.rmsRelative() : 0;
        return distanceFrom(recorded) <= NEARLY_THE_SAME * Math.max(snapshot.size(), terms);
    }

    private boolean hasInputsOf(GoldenLine recorded) {
        return recorded.required("inputs").equals(snapshot.inputs());
    }

    @Override
    double distanceFrom(GoldenLine recorded) {
        return snapshot.distanceFrom(recorded).orElse(Double.POSITIVE_INFINITY);
    }

    @Override
    Drift compare(GoldenLine recorded) {
        double rms = recorded.number("rms");
        double max = recorded.number("max");
        double bias = recorded.number("bias");
        if (!(rms >= 0 && max >= 0 && Double.isFinite(rms + max + bias))) {
            throw recorded.damaged("its errors must be finite and not negative");
        }
        if (hasInputsOf(recorded)) {
            return snapshot.distanceFrom(recorded).orElse(0) <= SAME * snapshot.size()
                    ? compareErrors(rms, max, bias)
                    : Drift.failure("the reference of these inputs is not the one recorded", " in " + recorded.path());
        }
        if (!isNear(recorded)) {
            return Drift.failure("the inputs are not the ones recorded", " in " + recorded.path() + ", nor near them");
        }
        double scale = now.scales() > 0 ? now.rmsRelative() / now.scales() : 0;
        if (rms == 0 && !compareErrors(rms, max, bias).findings().isEmpty()) {
            return Drift.undecided(
                    "the recorded result had no error, as sums of whole numbers may, and these inputs have moved; record it again");
        }
        // These inputs may be harder than the recorded ones were, and their scales say by how much.
        double harder = recorded.field("scales").isPresent() && rms > 0
                ? Math.max(1, scale * recorded.number("scales") / rms)
                : 1;
        return compareErrors(rms * harder, max * harder, bias);
    }

    @Override
    boolean mayBeReordered(GoldenLine recorded) {
        List<Finding> findings = compare(recorded).findings();
        boolean hasOnlyGrown = !findings.isEmpty()
                && findings.stream()
                        .flatMap(finding -> finding.about().stream())
                        .allMatch(List.of(RMS_GREW, LARGEST_GREW)::contains);
        int bits = mode.accumulator().bits();
        double roundoff = Math.scalb(1.0, -bits);
        // A mode that may round elsewhere more coarsely hides such roundings in its budget, but they cost more than
        // sums do.
        boolean comesFromSums = (mode.a().bits() >= bits
                        && mode.b().bits() >= bits
                        && mode.result().bits() >= bits
                        && mode.stepFormat().bits() >= bits)
                || now.rmsRelative() <= roundoff * Math.sqrt(depth);
        return hasOnlyGrown && depth > 2 && comesFromSums && recorded.number("rms") > ONE_ROUNDING * roundoff;
    }

    /** The growth from which a result fails: the profile's, unless chance alone could give as much. */
    private double allowed() {
        double degrees = Math.min(1e4, Math.max(1, (double) now.elements()));
        double chance = Math.sqrt(FDistribution.of(degrees, degrees).inverseSurvivalProbability(CHANCE));
        // An error that has truly doubled measures a little less half the time.
        return Math.max(Math.pow(regression, 0.85), chance);
    }

    /** Less than a final rounding is no error worth comparing. */
    private double floor() {
        return mode.result().unitRoundoff() / 4;
    }

    private Drift compareErrors(double rms, double max, double bias) {
        double floor = floor();
        double noise = 1 / Math.sqrt((double) Math.max(1, now.elements()));
        double allowed = allowed();
        double ratio = Math.max(now.rmsRelative(), floor) / Math.max(rms, floor);
        double allowedLargest = 2 * Math.max(allowed, regression);
        List<Finding> findings = new ArrayList<>();
        if (ratio >= allowed) {
            findings.add(Drift.finding(
                    RMS_GREW,
                    " " + Text.times(ratio) + ", from " + Text.sci(rms) + " to "
                            + Text.sci(now.rmsRelative())
                            + (rms < floor
                                    ? ", counting from " + Text.sci(floor) + ", a quarter of the output's roundoff"
                                    : "")
                            + "; regression fails from " + Text.factor(allowed)));
        } else if (now.maxRelative() >= allowedLargest * Math.max(max, 4 * floor)) {
            findings.add(Drift.finding(
                    LARGEST_GREW,
                    " from " + Text.sci(max) + " to " + Text.sci(now.maxRelative()) + "; regression fails from "
                            + Text.factor(allowedLargest) + " times"));
        }
        boolean biasGrew =
                Math.abs(now.bias()) * now.rmsRelative() > Math.abs(bias) * rms + now.rmsRelative() * (0.3 + 4 * noise);
        if (biasGrew
                && now.rmsRelative() > Math.max(floor, rms / Math.sqrt(regression))
                && Double.isFinite(regression)) {
            findings.add(Drift.finding(
                    "a new bias",
                    " " + (now.bias() < 0 ? "toward" : "away from") + " zero: " + Text.fixed(now.bias(), 2)
                            + " of the RMS error, where the baseline has " + Text.fixed(bias, 2)));
        }
        if (findings.isEmpty() && ratio >= regression * regression) {
            return Drift.undecided("the RMS relative error grew " + Text.times(ratio) + ", which chance can do to "
                    + Text.count(now.elements(), "element") + "; a larger result would tell");
        }
        List<String> notes = ratio * (Double.isFinite(allowed) ? allowed : 2) <= 1
                ? List.of("improved: the RMS relative error fell from " + Text.sci(rms) + " to "
                        + Text.sci(now.rmsRelative()) + "; update the golden to keep the gain")
                : List.of();
        return new Drift(findings, List.of(), notes, Optional.empty(), ratio);
    }
}
