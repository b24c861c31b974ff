package dev.gemmguard;

import dev.gemmguard.internal.Names;

/** The outcome of one check. A skipped check says why, and is never a pass. */
public enum Status {
    PASSED,
    FAILED,
    SKIPPED;

    @Override
    public String toString() {
        return Names.of(this);
    }
}
