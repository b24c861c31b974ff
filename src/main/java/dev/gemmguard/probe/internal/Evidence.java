package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What a probe learnt of one property. {@link EvidenceWords} puts it in words. */
sealed interface Evidence {
    /** The properties, in the order in which they are shown. */
    enum Property {
        A,
        B,
        RANGE,
        SUBNORMALS,
        ACCUMULATOR,
        OUTPUT
    }

    /** An operand keeps the same bits everywhere; any of the roundings fits. */
    record Keeps(int bits, int terms, Set<Rounding> roundings) implements Evidence {
        static Keeps of(List<InputRule> fitting) {
            InputRule first = fitting.get(0);
            return new Keeps(
                    first.bits(),
                    first.terms(),
                    first.equals(InputRule.EXACT)
                            ? Set.of()
                            : fitting.stream()
                                    .filter(first::hasWidthOf)
                                    .map(InputRule::rounding)
                                    .collect(Collectors.toSet()));
        }

        boolean truncates() {
            return terms == 1 && roundings.equals(Set.of(Rounding.TRUNCATE));
        }
    }

    record Quantised(Scheme scheme) implements Evidence {}

    record KeepsInPart(int bits, String place, Keeps elsewhere) implements Evidence {}

    /** Answers that are no rounding of the exact ones. */
    record Wrong(String experiment, int correctBits, String place) implements Evidence {}

    record RangeOf(FloatFormat format) implements Evidence {}

    /** The rounding is empty where it was not seen. */
    record Width(int bits, Optional<Rounding> rounding) implements Evidence {}

    record AtLeast(int bits) implements Evidence {}

    record PartialSums(int bits) implements Evidence {}

    /** Evidence that has no figure. */
    enum Plain implements Evidence {
        WIDER_THAN_RESULT,
        KEPT,
        FLUSHED,
        NOT_TESTED,
        NOT_MEASURED,
        NO_LOSS
    }
}
