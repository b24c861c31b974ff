package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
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

    /** The rules of the named modes, the most precise first. */
    static final List<InputRule> KNOWN = Stream.of(
                    Stream.of(EXACT),
                    split(11),
                    split(8),
                    IntStream.of(11, 8, 4, 3).boxed().flatMap(InputRule::plain))
            .flatMap(rules -> rules)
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

    boolean isNearestEven() {
        return rounding == Rounding.NEAREST_EVEN && (second == null || second == rounding);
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

    /** The input formats with this many bits, the widest range first. */
    List<FloatFormat> formats() {
        return Arrays.stream(FloatFormat.values())
                .filter(format -> format.bits() == bits)
                .toList();
    }

    /** The first of some rules in words, with as much of the rounding as they agree on. */
    static String describe(List<InputRule> fitting) {
        InputRule rule = fitting.get(0);
        if (rule.equals(EXACT)) {
            return "all 24 bits";
        }
        Set<Rounding> roundings = fitting.stream()
                .filter(rule::hasWidthOf)
                .map(InputRule::rounding)
                .collect(Collectors.toSet());
        String how = roundings.size() == 1
                ? ", " + rule.rounding.description()
                : roundings.contains(Rounding.TRUNCATE) ? "" : ", rounded to nearest";
        return rule.terms() == 1
                ? rule.bits + " of 24 bits" + how
                : "about " + rule.keptBits() + " of 24 bits, as two terms of " + rule.bits;
    }
}
