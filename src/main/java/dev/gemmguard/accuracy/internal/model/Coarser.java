package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The ways of rounding operands that a mode covers, and those that it does not. */
public final class Coarser {
    /** What an operand may be cut to, the most precise first. */
    public static final List<Input> INPUTS = Stream.concat(
                    Stream.of(FloatFormat.values())
                            .filter(format -> format != FloatFormat.FP64)
                            .map(Input::of),
                    Presets.ALL.stream().map(Recipe::a).filter(input -> input.terms() == 2))
            .sorted(Comparator.comparingInt(input -> -input.bits()))
            .toList();

    private Coarser() {}

    public static List<Rounding> roundings(Recipe mode, boolean truncation) {
        if (mode.a().format() == mode.storage() && mode.b().format() == mode.storage()) {
            return List.of(Rounding.NEAREST_EVEN);
        }
        return truncation ? List.of(Rounding.values()) : List.of(Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY);
    }

    /** The mode as it is with each allowed rounding and scale rule, with one operand or neither rounded, and in the finer formats. */
    public static List<Recipe> covered(Recipe mode, boolean truncation) {
        Stream<Recipe> own = mode.a().variants().stream()
                .flatMap(a -> mode.b().variants().stream().map(b -> mode.withInputs(a, b)))
                .flatMap(variant -> roundings(mode, truncation).stream().map(rounding -> rounded(variant, rounding)));
        Stream<Recipe> partly = Stream.of(
                mode.withInputs(Input.EXACT, Input.EXACT),
                mode.withInputs(mode.a(), Input.EXACT),
                mode.withInputs(Input.EXACT, mode.b()));
        Stream<Recipe> finer = INPUTS.stream()
                .filter(input -> input.bits() < FloatFormat.FP32.bits() - 1
                        && input.bits() >= Math.max(mode.a().bits(), mode.b().bits())
                        && (!mode.quantises() || input.format().width() > 8))
                .map(input -> mode.withInputs(input, input));
        return Stream.of(own, partly, finer).flatMap(each -> each).distinct().toList();
    }

    public static Recipe rounded(Recipe mode, Rounding rounding) {
        return mode.withRound(Optional.of(rounding).filter(how -> how != Rounding.NEAREST_EVEN));
    }

    /** Both operands, A alone and B alone in a format, as far as that is coarser than the mode. */
    public static List<Recipe> than(Recipe mode, Input input) {
        Stream<Recipe> alone = input.terms() > 1
                ? Stream.empty()
                : Stream.of(
                        mode.withInputs(input, mode.b()),
                        mode.withInputs(mode.a(), input),
                        mode.withInputs(input, Input.of(mode.storage())),
                        mode.withInputs(Input.of(mode.storage()), input));
        return Stream.concat(Stream.of(mode.withInputs(input, input)), alone)
                .filter(other -> other.a().bits() < mode.a().bits()
                        || other.b().bits() < mode.b().bits())
                .distinct()
                .toList();
    }
}
