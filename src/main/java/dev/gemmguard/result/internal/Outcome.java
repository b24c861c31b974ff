package dev.gemmguard.result.internal;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Names;

/** How a check ended, from the least weighty to the most. Users see the three kinds of skip as one status. */
public enum Outcome {
    /** There was nothing to check: a missing card, a mode that a back end lacks, a part that is not claimed. */
    NOT_APPLICABLE,
    /** Figures were taken, and no limit is set on them. */
    MEASURED_ONLY,
    PASSED,
    /** The check applies and ran, but could not tell. */
    UNDECIDED,
    FAILED;

    public Status status() {
        return this == PASSED ? Status.PASSED : this == FAILED ? Status.FAILED : Status.SKIPPED;
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
