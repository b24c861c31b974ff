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
    ALGORITHM,
    /** A model's precision plan, or one step of it. */
    PLAN;

    @Override
    public String toString() {
        return Names.of(this);
    }
}
