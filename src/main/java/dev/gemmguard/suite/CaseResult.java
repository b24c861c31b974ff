package dev.gemmguard.suite;

import dev.gemmguard.accuracy.Accuracy;
import java.util.Optional;

/**
 * One kernel's result on one workload, held to its budget. For the case of an annotated test, {@link #assertPassed} also
 * holds it to its golden, once the project has recorded any.
 */
public interface CaseResult extends Result {
    /** The error figures; empty if the kernel threw, or returned a matrix of the wrong size. */
    Optional<Accuracy> accuracy();

    /** Compares this result with its golden, once. When goldens are being updated, it records the result. */
    Result golden();
}
