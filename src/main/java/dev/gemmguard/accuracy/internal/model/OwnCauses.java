package dev.gemmguard.accuracy.internal.model;

import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * An operation's own causes of a failure, in rounds. A round is built only if no earlier one has reproduced the errors. Faults
 * that any kernel can have, such as a wrong scale, are tried after the likely rounds and before the last resort.
 */
public record OwnCauses(List<Supplier<Stream<Hypothesis>>> likely, Supplier<Stream<Hypothesis>> lastResort) {
    /** For an operation in which only the faults of any kernel can be predicted. */
    public static final OwnCauses NONE = new OwnCauses(List.of(), Stream::empty);
}
