package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What may happen to an operand before it is multiplied, leaving the exponent range aside.
 *
 * @param second the rounding of a second term, where the operand is split in two
 */
record InputRule(int bits, Rounding rounding, @Nullable Rounding second) {
    static final InputRule EXACT = new InputRule(24, Rounding.NEAREST_EVEN, null);

    /** The rules of the presets, the most precise first. */
    static final List<InputRule> KNOWN = Stream.concat(
                    Stream.of(EXACT),
                    Presets.ALL.stream()
                            .map(Recipe::a)
                            .filter(input -> input.bits() < EXACT.bits)
                            .sorted(Comparator.comparingInt(input -> -input.bits()))
                            .flatMap(input -> input.terms() == 1
                                    ? plain(input.bits())
                                    : split(input.format().bits())))
            .distinct()
            .toList();

    static final List<InputRule> ALL = Stream.concat(
                    KNOWN.stream(), IntStream.rangeClosed(1, 23).boxed().flatMap(InputRule::plain))
            .distinct()
            .toList();

    private static Stream<InputRule> plain(int bits) {
        return Arrays.stream(Rounding.values()).map(rounding -> new InputRule(bits, rounding, null));
    }

    private static Stream<InputRule> split(int bits) {
        return plain(bits)
                .flatMap(first ->
                        Arrays.stream(Rounding.values()).map(second -> new InputRule(bits, first.rounding, second)));
    }

    double apply(double value) {
        double high = rounding.toBits(value, bits);
        return second == null ? high : high + second.toBits(value - high, bits);
    }

    boolean explains(Answer answer) {
        return apply(answer.x()) == answer.observed();
    }

    int terms() {
        return second == null ? 1 : 2;
    }

    int keptBits() {
        return terms() * (bits + 1) - 1;
    }

    boolean hasWidthOf(InputRule other) {
        return bits == other.bits && terms() == other.terms();
    }

    Input in(FloatFormat format) {
        return new Input(format, terms());
    }

    /** The input formats with this many bits, the widest range first. */
    List<FloatFormat> formats() {
        return Arrays.stream(FloatFormat.values())
                .filter(format -> format.bits() == bits)
                .toList();
    }
}
