package dev.gemmguard.operation.internal;

import java.util.Optional;

/** A kernel that knows what it computes and what it runs on. Every wrapper passes that on. */
public interface Traceable {
    Provenance provenance();

    /** The one operation that it computes; empty for a plain product of any shape. */
    default Optional<Computation> boundTo() {
        return Optional.empty();
    }

    /** Anyone else's kernel is real code that nothing more is known about. */
    static Provenance provenanceOf(Object kernel) {
        return kernel instanceof Traceable known ? known.provenance() : Provenance.OWN_CODE;
    }

    /** Whether it is known to work on {@code double[]}. */
    default boolean takesDoubles() {
        return false;
    }

    static boolean takesDoubles(Object kernel) {
        return kernel instanceof Traceable known && known.takesDoubles();
    }
}
