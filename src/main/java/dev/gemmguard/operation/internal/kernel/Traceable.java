package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.operation.internal.Computation;
import java.util.Optional;

/** A kernel that knows what it computes and what it runs on. Every wrapper passes that on. */
public interface Traceable {
    Provenance provenance();

    /** The one operation that it computes; empty for a plain product of any shape. */
    default Optional<Computation> boundTo() {
        return Optional.empty();
    }

    /** A kernel that is not traceable counts as the user's own code. */
    static Provenance provenanceOf(Object kernel) {
        return kernel instanceof Traceable known ? known.provenance() : Provenance.OWN_CODE;
    }
}
