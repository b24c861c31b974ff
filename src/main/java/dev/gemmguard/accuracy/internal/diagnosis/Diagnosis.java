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

    public static Diagnosis of(
            Budget budget, Dense result, BadElements bad, Optional<Recognised> fingerprint, boolean withinLimits) {

        // Inside the budget, the declared mode explains much of the error too.
        Optional<CauseSearch.Found> fitted = CauseSearch.of(budget, result, bad)
                .filter(named -> !withinLimits
                        || named.mode()
                                .filter(mode -> mode.isAtLeast(budget.mode))
                                .isEmpty());
        Optional<NotFinite> notFinite = NotFinite.of(budget, result, bad);
        Optional<CauseSearch.Found> cause = fitted.filter(found -> found.topic().isPresent())
                .or(() -> notFinite.flatMap(NotFinite::cause))
                .or(() -> fitted);
        Optional<Recipe> named = cause.flatMap(CauseSearch.Found::mode);
        Optional<String> step = cause.flatMap(CauseSearch.Found::step);
        boolean otherCause = !withinLimits && cause.isPresent() && named.isEmpty();
        Optional<Recognised> headline = fingerprint
                .filter(each -> !otherCause && (withinLimits || each.ran().isPresent() || cause.isEmpty()))
                .map(each -> !(each.sign() instanceof Recognised.Leftover)
                                && each.ran().isEmpty()
                        ? each
                        : named.map(each::as).orElse(each))
                .filter(unused ->
                        withinLimits || named.filter(Recipe::quantises).isEmpty())
                .or(() -> named.filter(mode ->
                                (mode.quantises() || !budget.oracle.hasFingerprint()) && !mode.isAtLeast(budget.mode))
                        .map(mode -> new Recognised(
                                budget.mode,
                                named,
                                "",
                                "",
                                "",
                                mode.quantises() ? new Recognised.Explained() : new Recognised.Emulated(step))));
        Optional<Recipe> ran = headline.flatMap(Recognised::ran);
        Optional<Recognised> advised = headline.filter(
                each -> !each.advice().isEmpty() && (withinLimits || !(each.sign() instanceof Recognised.AllFit)));
        List<String> unexplained = advised.map(each -> List.of(
                        "It looks like " + each.fault() + ": " + each.sign().text() + ".", each.advice()))
                .orElse(
                        budget.mode.quantises() && headline.isPresent()
                                ? List.of(UNKNOWN, OTHER_SCALES)
                                : List.of(UNKNOWN));
        return new Diagnosis(
                headline,
                Stream.concat(
                                cause.map(CauseSearch.Found::lines).orElse(unexplained).stream(),
                                notFinite.map(NotFinite::inputs).orElse(List.of()).stream())
                        .toList(),
                named.or(() -> ran),
                cause.isPresent() ? cause.get().topic() : advised.map(Recognised::topic),
                cause.map(CauseSearch.Found::twins).orElse(List.of()),
                step);
    }
}
