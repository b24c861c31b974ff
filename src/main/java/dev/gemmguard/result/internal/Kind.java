package dev.gemmguard.result.internal;

import dev.gemmguard.internal.Names;

/** The instrument behind an entry. */
public enum Kind {
    /** A back end, mode or test that could not be checked. */
    AVAILABILITY,
    BUDGET,
    GOLDEN,
    PROBE,
    TIMING,
    CONTRACT,
    ALGORITHM;

    @Override
    public String toString() {
        return Names.of(this);
    }
}
