package dev.gemmguard.timing.internal;

import dev.gemmguard.internal.Names;

/** Where a speed-up's interval lies against the noise band. */
public enum Pace {
    FASTER,
    SLOWER,
    SAME,
    INCONCLUSIVE;

    @Override
    public String toString() {
        return Names.of(this);
    }
}
