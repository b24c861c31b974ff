package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.backend.Origin;

/** What a kernel runs on, with the versions and devices that are recorded beside its results. */
public record Provenance(Origin origin, String details) {
    public static final Provenance OWN_CODE = new Provenance(Origin.HARDWARE, "");
    public static final Provenance HANDED_IN = new Provenance(Origin.UNKNOWN, "");

    public boolean isReal() {
        return origin == Origin.HARDWARE;
    }

    /** Whether something else stood in for the thing that the subject's name suggests. */
    public boolean isModel() {
        return origin == Origin.EMULATED || origin == Origin.STAND_IN;
    }
}
