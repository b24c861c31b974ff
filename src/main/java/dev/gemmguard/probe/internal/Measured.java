package dev.gemmguard.probe.internal;

import dev.gemmguard.internal.Names;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.Collections;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A probe's verdict. */
public final class Measured {
    /** Whether one preset fits every answer. The next two names are released values of the verdict. */
    enum Fits {
        PRESET,
        MIXED,
        UNRECOGNISED,
        QUANTISED
    }

    private final Fits fits;
    private final Optional<Recipe> preset;
    private final Optional<Recipe> floor;
    private final String summary;
    private final Map<Evidence.Property, Evidence> evidence;
    private final List<String> limits;
    private final List<Recipe> twins;

    /**
     * @param floor the weakest arithmetic in any part of the product; empty if some answer has no explanation
     * @param twins arithmetics that this shape cannot tell from the one found
     */
    Measured(
            Fits fits,
            Optional<Recipe> preset,
            Optional<Recipe> floor,
            String summary,
            Map<Evidence.Property, Evidence> evidence,
            List<String> limits,
            List<Recipe> twins) {
        this.fits = fits;
        this.preset = preset;
        this.floor = floor;
        this.summary = summary;
        this.evidence = new EnumMap<>(evidence);
        this.limits = List.copyOf(limits);
        this.twins = List.copyOf(twins);
    }

    static Measured quantising(Recipe found, List<Recipe> twins, List<String> limits) {
        Function<Input, Evidence> of = input -> input.scheme()
                .<Evidence>map(Evidence.Quantised::new)
                .orElse(new Evidence.Keeps(input.bits(), 1, Set.of()));
        return new Measured(
                Fits.QUANTISED,
                Optional.empty(),
                Optional.of(found),
                EvidenceWords.both(of.apply(found.a()), of.apply(found.b())),
                Map.of(
                        Evidence.Property.A,
                        of.apply(found.a()),
                        Evidence.Property.B,
                        of.apply(found.b()),
                        Evidence.Property.ACCUMULATOR,
                        Evidence.Plain.NOT_MEASURED),
                limits,
                twins);
    }

    public String name() {
        return (fits == Fits.QUANTISED ? floor : preset).map(Recipe::toString).orElse(Names.of(fits));
    }

    public Optional<Recipe> preset() {
        return preset;
    }

    /** The weakest parts found, with the rounding of the operands. */
    public Optional<Recipe> floor() {
        return floor.map(this::withRounding);
    }

    /** The mode to declare for this kernel, if there is one. */
    public Optional<Recipe> declaration() {
        return preset.or(() -> floor.map(Recipe::simplest)).map(this::withRounding);
    }

    private Recipe withRounding(Recipe recipe) {
        return truncatesInputs() ? recipe.withRound(Optional.of(Rounding.TRUNCATE)) : recipe;
    }

    /** Truncated inputs and promotion are the budget's to judge, and so is whatever the probe could not see. */
    public boolean isWithin(Recipe declared) {
        boolean noLoss = List.of(Evidence.Plain.NO_LOSS, Evidence.Plain.NOT_MEASURED).stream()
                .anyMatch(evidence::containsValue);
        return floor.isPresent()
                && Stream.concat(floor.stream(), twins.stream())
                        .map(found -> found.isWide() ? found : found.withInputs(widened(found.a()), widened(found.b())))
                        .anyMatch(found -> found.withSums(
                                        noLoss ? Presets.FP64.accumulator() : found.accumulator(),
                                        declared.promote(),
                                        found.partials())
                                .isAtLeast(declared));
    }

    /** Float32 operands cannot show whether more than their 24 bits would be kept. */
    private static Input widened(Input input) {
        return input.equals(Presets.FP32.a()) ? Input.EXACT : input;
    }

    public boolean truncatesInputs() {
        return evidence.values().stream().anyMatch(each -> each instanceof Evidence.Keeps keeps && keeps.truncates());
    }

    /** Whether nothing was found to be more precise than the mode says. */
    public boolean mayBe(Recipe mode) {
        return (fits == Fits.QUANTISED && mode.quantises() && isWithin(mode))
                || twins.contains(mode)
                || preset.equals(Optional.of(mode))
                || (!mode.isPreset()
                        && floor.filter(found -> found.a().equals(mode.a())
                                        && found.b().equals(mode.b())
                                        && found.result() == mode.result())
                                .isPresent());
    }

    public String summary() {
        return summary;
    }

    public List<String> limits() {
        return limits;
    }

    public Map<String, String> evidence() {
        Map<String, String> words = new LinkedHashMap<>();
        evidence.forEach((property, value) -> words.put(EvidenceWords.of(property), EvidenceWords.of(value)));
        return Collections.unmodifiableMap(words);
    }

    /** One line for a golden baseline: any change in it is a change of arithmetic. */
    public String signature() {
        return name() + ": "
                + evidence().entrySet().stream()
                        .map(fact -> fact.getKey() + " " + fact.getValue())
                        .collect(Collectors.joining("; "));
    }

    @Override
    public String toString() {
        return name() + ": " + summary;
    }
}
