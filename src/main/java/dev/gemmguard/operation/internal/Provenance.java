package dev.gemmguard.operation.internal;

import dev.gemmguard.internal.Names;

/** What a kernel runs on, with the versions and devices that are recorded beside its results. */
public record Provenance(Source source, String details) {
    public static final Provenance OWN_CODE = new Provenance(Source.HARDWARE, "");
    public static final Provenance HANDED_IN = new Provenance(Source.UNKNOWN, "");

    /** What produced a result. */
    public enum Source {
        HARDWARE,
        EMULATED,
        STAND_IN,
        UNKNOWN;

        @Override
        public String toString() {
            return Names.of(this);
        }
    }

    public boolean isReal() {
        return source == Source.HARDWARE;
    }

    /** Whether something else stood in for the thing that the subject's name suggests. */
    public boolean isModel() {
        return source == Source.EMULATED || source == Source.STAND_IN;
    }
}
