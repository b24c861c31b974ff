package dev.gemmguard;

import java.util.Locale;

/** The outcome of one check. A skipped check says why, and is never a pass. */
public enum Status {
    PASSED,
    FAILED,
    SKIPPED;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
