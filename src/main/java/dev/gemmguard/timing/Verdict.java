package dev.gemmguard.timing;

import dev.gemmguard.internal.Names;

/** How the first of two subjects compares with the second, given a noise band. */
public enum Verdict {
    /** The whole confidence interval lies above the band. */
    FASTER,
    /** The whole confidence interval lies below the band. */
    SLOWER,
    /** The whole confidence interval lies within the band. */
    SAME,
    /** Time ran out with the interval across an edge of the band. */
    INCONCLUSIVE;

    @Override
    public String toString() {
        return Names.of(this);
    }
}
