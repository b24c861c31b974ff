package dev.gemmguard.accuracy.internal.diagnosis;

import dev.gemmguard.accuracy.internal.budget.BadElements;
import dev.gemmguard.accuracy.internal.budget.Budget;
import dev.gemmguard.accuracy.internal.fingerprint.Recognised;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a failed result is put down to, where the fingerprint and the diagnosis may each have named something.
 *
 * @param headline the arithmetic that leads the findings
 * @param looksLike the mode that seems to have run
 * @param topic what was named, in words that all cases with this cause share
 * @param twins other presets that would give the same on this data
 * @param step the step of a formula that was named
 */
public record Diagnosis(
        Optional<Recognised> headline,
        List<String> lines,
        Optional<Recipe> looksLike,
        Optional<String> topic,
        List<Recipe> twins,
        Optional<String> step) {
    private static final String OTHER_SCALES =
            "The kernel may round its scales in another way: q8_0 has them in float16, and int8/1x32 in float32. Declare no quantising, and the failure will name the one that ran.";
    private static final String UNKNOWN =
            "No cause was found: no known arithmetic or fault reproduces these errors on enough elements.";

    public static final Diagnosis RANGE = new Diagnosis(
            Optional.empty(),
            List.of("Scale the data into range, or use a mode with a wider one."),
            Optional.empty(),
            Optional.empty(),
            List.of(),
            Optional.empty());

    public Diagnosis after(String line) {
        return new Diagnosis(
                headline, Stream.concat(Stream.of(line), lines.stream()).toList(), looksLike, topic, twins, step);
    }

    /** Joins what the fingerprint found on its sample with what a search finds on the bad elements. */
    public static Diagnosis of(
            Budget budget, Dense result, BadElements bad, Optional<Recognised> fingerprint, boolean withinLimits) {
        // Inside the budget, the declared mode explains much of the error too, and is no cause.
        Optional<FoundCause> fitted = CauseSearch.of(budget, result, bad)
                .filter(found -> !(withinLimits && namesNothingCoarser(found, budget.mode)));
        Optional<NotFinite> notFinite = NotFinite.of(budget, result, bad);
        // A fitted hypothesis says more than the places of NaNs do, and those say more than a remark.
        Optional<FoundCause> cause = fitted.filter(found -> found.topic().isPresent())
                .or(() -> notFinite.flatMap(NotFinite::cause))
                .or(() -> fitted);
        Diagnosis diagnosis = cause.isPresent()
                ? withCause(budget, cause.get(), fingerprint, withinLimits)
                : withoutCause(budget.mode, fingerprint, withinLimits);
        return diagnosis.followedBy(notFinite.map(NotFinite::inputs).orElse(List.of()));
    }

    private static boolean namesNothingCoarser(FoundCause found, Recipe declared) {
        return found.mode().isPresent() && found.mode().get().isAtLeast(declared);
    }

    private static Diagnosis withCause(
            Budget budget, FoundCause cause, Optional<Recognised> fingerprint, boolean withinLimits) {
        Optional<Recognised> headline = fingerprint
                .filter(found -> withinLimits || bothNameUnquantisedModes(found, cause))
                .map(found -> withModeOf(cause, found))
                .or(() -> headlineOf(cause, budget));
        Optional<Recipe> looksLike = cause.mode().or(() -> headline.flatMap(Recognised::ran));
        return new Diagnosis(headline, cause.lines(), looksLike, cause.topic(), cause.twins(), cause.step());
    }

    /** Over the limits, the search overrules the fingerprint unless this holds. */
    private static boolean bothNameUnquantisedModes(Recognised found, FoundCause cause) {
        return found.ran().isPresent()
                && cause.mode().isPresent()
                && !cause.mode().get().quantises();
    }

    /** The search tries more modes than the fingerprint does, so its mode replaces another, and explains a leftover. */
    private static Recognised withModeOf(FoundCause cause, Recognised found) {
        boolean takesMode = found.ran().isPresent() || found.sign() instanceof Recognised.Leftover;
        return takesMode && cause.mode().isPresent() ? found.as(cause.mode().get()) : found;
    }

    /** A coarser mode that no fingerprint could have found leads the findings by itself. */
    private static Optional<Recognised> headlineOf(FoundCause cause, Budget budget) {
        if (cause.mode().isEmpty() || namesNothingCoarser(cause, budget.mode)) {
            return Optional.empty();
        }
        Recipe ran = cause.mode().get();
        if (!ran.quantises() && budget.oracle.hasFingerprint()) {
            return Optional.empty();
        }
        Recognised.Sign sign = ran.quantises() ? new Recognised.Explained() : new Recognised.Emulated(cause.step());
        return Optional.of(new Recognised(budget.mode, Optional.of(ran), "", "", "", sign));
    }

    private static Diagnosis withoutCause(Recipe declared, Optional<Recognised> fingerprint, boolean withinLimits) {
        Optional<Recipe> ran = fingerprint.flatMap(Recognised::ran);
        if (fingerprint.isEmpty() || !explainsFailure(fingerprint.get(), withinLimits)) {
            List<String> lines =
                    declared.quantises() && fingerprint.isPresent() ? List.of(UNKNOWN, OTHER_SCALES) : List.of(UNKNOWN);
            return new Diagnosis(fingerprint, lines, ran, Optional.empty(), List.of(), Optional.empty());
        }
        Recognised found = fingerprint.get();
        List<String> lines =
                List.of("It looks like " + found.fault() + ": " + found.sign().text() + ".", found.advice());
        return new Diagnosis(fingerprint, lines, ran, Optional.of(found.topic()), List.of(), Optional.empty());
    }

    /** A leftover has no advice. A narrow output that the search did not confirm is not what took a result over its limits. */
    private static boolean explainsFailure(Recognised found, boolean withinLimits) {
        return !found.advice().isEmpty() && (withinLimits || !(found.sign() instanceof Recognised.AllFit));
    }

    private Diagnosis followedBy(List<String> more) {
        return new Diagnosis(
                headline, Stream.concat(lines.stream(), more.stream()).toList(), looksLike, topic, twins, step);
    }
}
