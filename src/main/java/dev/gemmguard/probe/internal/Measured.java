package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.probe.Arithmetic;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A probe's verdict.
 *
 * @param floor the weakest arithmetic in any part of the product; null if some answer has no explanation
 * @param twins modes that this shape cannot tell from the named one
 */
public record Measured(
        String name,
        @Nullable Recipe floor,
        String summary,
        Map<String, String> evidence,
        List<String> limits,
        List<PrecisionMode> twins)
        implements Arithmetic {
    static final String MIXED = "mixed";
    static final String UNRECOGNISED = "unrecognised";

    @Override
    public Optional<PrecisionMode> mode() {
        return Arrays.stream(PrecisionMode.values())
                .filter(mode -> mode.toString().equals(name))
                .findFirst();
    }

    @Override
    public boolean isWithin(PrecisionMode declared) {
        Recipe ceiling = Recipe.of(declared);
        return floor != null
                && floor.inputBits() >= ceiling.inputBits()
                && floor.input().minExponent() <= ceiling.input().minExponent()
                && Math.getExponent(floor.input().max())
                        >= Math.getExponent(ceiling.input().max())
                && floor.output().bits() >= ceiling.output().bits()
                && floor.accumulatorBits() >= ceiling.accumulatorBits()
                && (!floor.truncating() || ceiling.truncating() || floor.accumulatorBits() > ceiling.accumulatorBits());
    }

    public boolean truncatesInputs() {
        return Stream.of("A", "B")
                .anyMatch(operand -> evidence.getOrDefault(operand, "").endsWith(Rounding.TRUNCATE.description()));
    }

    public boolean isUnrecognised() {
        return name.equals(UNRECOGNISED);
    }

    public boolean mayBe(PrecisionMode mode) {
        return name.equals(mode.toString()) || twins.contains(mode);
    }

    /** One line for a golden baseline: any change in it is a change of arithmetic, so the evidence's wording is part of that format. */
    public String signature() {
        return name + ": "
                + evidence.entrySet().stream()
                        .map(fact -> fact.getKey() + " " + fact.getValue())
                        .collect(Collectors.joining("; "));
    }

    @Override
    public String toString() {
        return name + ": " + summary;
    }
}
